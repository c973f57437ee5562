// The review page: it keeps the commit form across page loads, and draws the impact's graph.
import { defineCommand } from "../lib/commands.js";
import { $, $$, listen } from "../lib/dom.js";
import { attempt, request } from "../lib/http.js";
import { encodePath, workspaceMemory } from "../lib/place.js";
import { setReport } from "../lib/problems.js";
import { setIndex } from "../lib/project.js";

const DRAFT = "commit-draft";

function keepDraft(form) {
  const [boxes, all, message] = [$$("[name=path]", form), $("#tick-all"), form.elements.message];
  const stored = () => workspaceMemory.get(DRAFT, { message: "", unticked: [] });
  // Only the part that changed, because another window may have written the other.
  const keep = (part) => workspaceMemory.set(DRAFT, { ...stored(), ...part });
  const draft = stored();
  const unticked = new Set(draft.unticked);
  const keepTicks = () => {
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    keep({ unticked: boxes.filter((box) => !box.checked).map((box) => box.value) });
  };
  if (message.value === message.defaultValue) message.value = draft.message || message.value;
  // It was typed before this script ran.
  else keep({ message: message.value });
  for (const box of boxes) box.checked &&= !unticked.has(box.value);
  keepTicks();
  form.addEventListener("input", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    if (target === message) keep({ message: message.value });
    else keepTicks();
  });
  listen("committed", () => workspaceMemory.remove(DRAFT));
  defineCommand("commit", "Commit the ticked files", () => form.requestSubmit(), "Mod+Enter");
}

async function drawGraph(element) {
  const [{ GraphView }, { nodes, changed, downstream, errorsByAction }] = await Promise.all([
    import("../graph/view.js"),
    request(element.dataset.url),
  ]);
  const view = new GraphView(element, { compact: true, grows: true });
  // Mark the actions that this review changes, not those that the workspace has changed.
  Object.assign(view.overlays, { shown: "changed", changed: new Set(changed), load: async () => {} });
  view.show({ only: [...changed, ...downstream], from: changed });
  defineCommand("open-file", "", (path) => location.assign(element.dataset.filesUrl + encodePath(path)));
  setReport({ errorsByAction });
  setIndex({ version: "review", nodes });
}

/** The pane with the graph may load after the page. */
function drawNewGraph() {
  const element = $("#review-graph:not([data-drawn])");
  if (!element) return;
  element.dataset.drawn = "";
  attempt(() => drawGraph(element));
}

/** Puts the commit in the address, so that a reload, such as after Fetch, shows the same one. */
function pinAddress(commit) {
  const address = new URL(location);
  address.searchParams.set("at", commit);
  history.replaceState(history.state, "", address);
}

if ($(".review[data-at]")) pinAddress($(".review").dataset.at);
if ($("#tick-all")) keepDraft($("#commit-form"));
drawNewGraph();
document.addEventListener("htmx:load", drawNewGraph);
listen("run-finished", () => $("[data-reload-after-run]") && location.reload());
$(".review-files [aria-current]")?.scrollIntoView({ block: "nearest" });

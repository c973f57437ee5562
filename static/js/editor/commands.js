// The code page's commands.
import { nextDiagnostic, openSearchPanel, startCompletion, toggleComment } from "../../vendor/codemirror.js";
import { defineCommand, runCommand } from "../lib/commands.js";
import { $, announce, copy, counted, debounce, h, listen, on, setHtml } from "../lib/dom.js";
import { attempt, request } from "../lib/http.js";
import { canEdit, drafts, namingUnsaved, url } from "../lib/place.js";
import { loadFiles, openFile } from "../lib/project.js";
import { ask, openDialog } from "../lib/widgets.js";
import { preview } from "../preview.js";
import { active, documents, isUnsaved, loadUnsaved, replaceText, stateOf, storeDrafts, view } from "./documents.js";
import { expandStar } from "./fixes.js";
import { drawOutline, goToDefinition } from "./navigation.js";
import { showResult } from "./outdated.js";
import { shownAction } from "./panels.js";
import { showTab } from "./panes.js";
import { positionOf } from "./positions.js";
import { listedProblems } from "./problems.js";
import { refresh, save, saveAll } from "./saving.js";
import { askService, isChecked, isCode } from "./service.js";
import { closeTab } from "./tabs.js";
import { offerFixes } from "./underlines.js";

const cursor = () => view.state.selection.main.head;
const inEditor = (command) => () => {
  if (!active) return false;
  view.focus();
  return command(view);
};

/** The open file's action, which is not known in the moment after it opens. */
async function ownAction() {
  if (!shownAction()) await refresh();
  return shownAction();
}

const inCode = (command) => () => isCode(active) && attempt(() => command());

let finding = new AbortController();
function find(query) {
  finding.abort();
  finding = new AbortController();
  return attempt(async () => setHtml($("#matches"), await request(url("find", query), { signal: finding.signal })));
}
$("#search").addEventListener(
  "input",
  debounce(() => find({ q: $("#search").value }), 150),
);

function searchFor(text) {
  $("#search").value = text;
  find({ q: text });
}

function search() {
  const { from, to } = view.state.selection.main;
  showTab("search-panel");
  if (view.hasFocus && from < to) searchFor(view.state.sliceDoc(from, to));
  $("#search").focus();
  $("#search").select();
}

/** Of what is under the cursor, else of the file's action. A file with neither is searched for by its name. */
async function findReferences() {
  finding.abort();
  const html = isCode(active) && (await askService("references"));
  const action = !html && (await ownAction());
  showTab("search-panel");
  if (html) setHtml($("#matches"), html);
  else if (action) find({ action });
  else searchFor(active.path.replace(/.*\/|\.\w+$/g, ""));
}

async function showOutline() {
  showTab("outline");
  await drawOutline();
  $("#outline a")?.focus();
}

async function renameAction() {
  const action = (isCode(active) && (await askService("action"))) || (await ownAction());
  runCommand("rename", action ? { action } : { path: active.path });
}

function nextProblem() {
  const elsewhere = listedProblems().find((problem) => problem.file !== active?.path);
  if (!(active && inEditor(nextDiagnostic)()) && elsewhere) openFile(elsewhere.file, elsewhere.line, elsewhere.column);
}

/** Offers to save all edits first. Resolves to true if nothing is left unsaved. */
async function saveBefore(purpose) {
  // A draft may turn out to be what is on disk.
  await loadUnsaved();
  const unsaved = [...documents.values()].filter(isUnsaved);
  if (!unsaved.length) return true;
  const list = h(
    "ul",
    {},
    unsaved.map((file) => h("li", { class: "mono" }, file.path)),
  );
  return (
    (await ask(`${counted(unsaved.length, "unsaved file")}`, list, [`Save and ${purpose}`], { harmless: true })) &&
    saveAll()
  );
}

function unsavedQuery(under) {
  storeDrafts();
  const inWindow = [...documents.values()].filter(isUnsaved).map((file) => file.path);
  const isUnder = (path) => !under || `${path}/`.startsWith(`${under}/`);
  return namingUnsaved([...new Set([...drafts.paths(under), ...inWindow.filter(isUnder)])]);
}

const openFileDialog = (name, path) => openDialog(url(name, { path, ...unsavedQuery(path) }));

/** The column under the cursor, or else an action. */
async function renameAtCursor() {
  if (!isCode(active)) return renameAction();
  if (!(await saveBefore("rename"))) return;
  const place = { path: active.path, version: active.version, ...positionOf(view.state.doc, cursor()) };
  if ((await request(url("renamable", place))) !== "column") return renameAction();
  return openDialog(url("rename-column", { ...place, ...unsavedQuery() }));
}

let lastPreview = null;
function showPreview(query) {
  lastPreview = query;
  // A selection is a pair of offsets, which an edit moves.
  return showResult(
    $("#preview"),
    () => preview(query),
    () => attempt(() => showPreview({ ...query, selection: null })),
  );
}

async function previewFile() {
  const characters = (end) => [...view.state.sliceDoc(0, end)].length;
  const { from, to } = view.state.selection.main;
  const selection = from < to ? [characters(from), characters(to)] : null;
  if (!active || !(await saveAll([active]))) return;
  const action = await ownAction();
  showTab("preview");
  if (!action) {
    $("#preview").replaceChildren(h("p", { class: "empty" }, "This file has no query to preview."));
    return;
  }
  await showPreview({ action, incremental: active.incremental ?? false, cte: "", selection });
}
on($("#preview"), "change", "[data-preview-part]", (_event, picker) => {
  attempt(() => showPreview({ ...lastPreview, cte: picker.value, selection: null }));
});
// After "Build dependencies", the preview that asked for them can work.
listen("run-finished", () => lastPreview && $("#preview [hx-get]") && attempt(() => showPreview(lastPreview)));

async function format() {
  const file = active;
  if (!file) return;
  const { doc } = stateOf(file);
  const { text } = await request(url("format"), { body: { path: file.path, text: doc.toString() } });
  if (stateOf(file).doc.eq(doc)) replaceText(file, text);
  announce("Formatted");
}

async function install() {
  if (!(await saveBefore("install"))) return;
  const { installed } = await request(url("install"), { body: {} });
  await Promise.all([refresh(), loadFiles()]);
  $("#compile-status").textContent = installed.length
    ? `Installed ${installed.join(", ")}`
    : "package.json names nothing to install";
  announce($("#compile-status").textContent);
}

async function test(file) {
  if (!(await saveBefore("test"))) return;
  showTab("tests");
  const target = $("#test-results");
  await showResult(
    target,
    () => htmx.ajax("POST", url("tests"), { source: target, target, values: file ? { file } : {} }),
    () => attempt(() => test(file)),
  );
}

async function copyPermanentLink() {
  const { url: link } = await request(url("permalink", { path: active.path }));
  await copy(new URL(`${link}#L${view.state.doc.lineAt(cursor()).number}`, location).href);
}

defineCommand("search", "Search the project", search, "Mod+Shift+F");
defineCommand("problems", "Show problems", () => showTab("problems"));
defineCommand("next-problem", "Go to the next problem", nextProblem, "F8");
defineCommand("definition", "Go to definition", inCode(goToDefinition), "F12");
defineCommand("references", "Find references", () => active && attempt(findReferences), "Shift+F12");
defineCommand("outline", "Outline of this file", showOutline, "Mod+Shift+O");
defineCommand("find", "Find in this file", inEditor(openSearchPanel));
defineCommand("close-file", "Close this file", () => closeTab());
defineCommand("history", "File history", () => location.assign(url("history", { path: active?.path })));
defineCommand("permalink", "Copy permanent link", () => active && attempt(copyPermanentLink));

if (canEdit) {
  defineCommand("save", "Save and compile", () => save(), "Mod+S");
  defineCommand("save-all", "Save all files", () => attempt(saveAll));
  defineCommand("preview", "Preview", () => attempt(previewFile), "Mod+Enter");
  defineCommand(
    "run",
    "Run…",
    () =>
      attempt(
        async () => (await saveBefore("run")) && openDialog(url("run", { action: active && (await ownAction()) })),
      ),
    "Mod+Shift+Enter",
  );
  defineCommand("format", "Format this file", () => attempt(format), "Alt+Shift+F");
  defineCommand("comment", "Comment or uncomment lines", inEditor(toggleComment));
  defineCommand("complete", "Complete", inEditor(startCompletion));
  defineCommand("fix", "Fix a problem on this line…", () => isChecked(active) && attempt(offerFixes), "Mod+.");
  defineCommand("expand-star", "Expand *", inCode(expandStar));
  defineCommand("new-file", "New file…", (folder) => openDialog(url("new-file", { folder, action: shownAction() })));
  defineCommand("rename", "", (what) =>
    attempt(async () => (await saveBefore("rename")) && openDialog(url("rename", what))),
  );
  defineCommand("rename-action", "Rename action…", () => active && attempt(renameAction));
  defineCommand("rename-here", "Rename column or action…", () => active && attempt(renameAtCursor), "F2");
  defineCommand("rename-file", "Rename this file…", () => active && runCommand("rename", { path: active.path }));
  defineCommand("duplicate", "", (path) => openFileDialog("duplicate", path));
  defineCommand("delete", "", (path) => openFileDialog("delete-file", path));
  defineCommand("delete-file", "Delete this file…", () => active && runCommand("delete", active.path));
  defineCommand("install", "Install packages", () => attempt(install));
  defineCommand("test", "Run unit tests", () => attempt(test));
  defineCommand("test-file", "", () => attempt(() => test(active.path)));
}

// Loaded by every page.
import { defineCommand } from "./lib/commands.js";
import { $, $$, emit, h, listen, on } from "./lib/dom.js";
import { answered, csrfToken, HttpError, report, waiting } from "./lib/http.js";
import { canEdit, drafts, draftsOf, fileUrl, namingUnsaved, url, workspaceUrl } from "./lib/place.js";
import "./lib/unsent.js";
import { openDialog } from "./lib/widgets.js";
import { showPalette } from "./palette.js";
import "./review/status.js";
import "./runs/progress.js";

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  // Django would prefer a form's own token, which signing in again has replaced.
  delete detail.parameters.csrfmiddlewaretoken;
  const { deletesWorkspace: address, key } = detail.elt.dataset;
  if (address) Object.assign(detail.parameters, namingUnsaved(draftsOf(address, key).paths()));
});

// An element with data-quiet, such as one that polls, shows no loading bar.
document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  if (!elt.hasAttribute("data-quiet"))
    xhr.addEventListener(
      "loadend",
      waiting(() => xhr.abort()),
    );
});

function reportHtmx({ detail: { xhr, elt, target, requestConfig } }) {
  const isJson = xhr.getResponseHeader("Content-Type")?.includes("json");
  const retry = requestConfig.verb === "get" && (() => htmx.ajax("GET", requestConfig.path, { source: elt, target }));
  report(new HttpError(xhr.status, isJson ? JSON.parse(xhr.responseText) : null, requestConfig.path), retry);
}
document.addEventListener("htmx:responseError", reportHtmx);
document.addEventListener("htmx:sendError", reportHtmx);

/** A refusal, and the news of the last change, speak of a state that the next change ends. */
function dropOldNews() {
  for (const notice of $$("#failure[data-refusal], [data-news]")) notice.remove();
}
listen("saved", dropOldNews);
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, elt, requestConfig } }) => {
  if (xhr.status >= 400) return;
  answered(requestConfig.path);
  if (requestConfig.verb !== "get" && !elt.hasAttribute("data-quiet")) dropOldNews();
});

function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  for (const choice of $$("[data-theme-choice]")) choice.ariaPressed = String(choice.dataset.themeChoice === theme);
  emit("theme-changed");
}
setTheme(document.documentElement.dataset.theme);
on(document, "click", "[data-theme-choice]", (_event, choice) => setTheme(choice.dataset.themeChoice));

// What is reviewed, committed or run from another page is what is on disk.
function noteUnsavedFiles() {
  $("#unsaved-files")?.remove();
  if (!drafts.paths().length) return;
  const links = drafts.paths().map((path) => h("a", { href: fileUrl(path) }, path.split("/").at(-1)));
  $("#banners").append(
    h(
      "p",
      { id: "unsaved-files", class: "notice warning clip" },
      "This page does not show the unsaved edits in:",
      links,
    ),
  );
}
if (canEdit && !$("#ide")) {
  noteUnsavedFiles();
  // Another window may save them, or make more.
  addEventListener("storage", noteUnsavedFiles);
}

if (workspaceUrl) {
  defineCommand("palette", "", () => showPalette(false), "Mod+K");
  defineCommand("quick-open", "Open a file", () => showPalette(true), "Mod+P");
  // The code and graph pages define these again, to start from what they show.
  defineCommand(
    "search",
    "Search the project",
    () => location.assign(url("files/", { side: "search" })),
    "Mod+Shift+F",
  );
  if (canEdit) defineCommand("run", "Run…", () => openDialog(url("run")), "Mod+Shift+Enter");
  for (const link of $$("[data-section]"))
    defineCommand(`go-${link.dataset.section}`, `Go to ${link.textContent}`, () => link.click());
  for (const theme of ["system", "light", "dark"])
    defineCommand(`theme-${theme}`, `Theme: ${theme}`, () => setTheme(theme));
}

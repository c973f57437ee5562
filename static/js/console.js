// The scratch console: a query, its history, saved queries and the warehouse's tables.
import { autocompletion, EditorView, placeholder } from "../vendor/codemirror.js";
import { commonExtensions } from "./editor/setup.js";
import { defineCommand } from "./lib/commands.js";
import { $, counted, h, icon, listen } from "./lib/dom.js";
import { attempt, request } from "./lib/http.js";
import { url, workspaceMemory } from "./lib/place.js";
import { clearPreview, preview } from "./preview.js";
import { askToSave, fetchSaved, listSaved } from "./saved-queries.js";

const KEPT_QUERIES = 50;
const MAX_TABLES = 300;
const parameters = $("#parameters");
let tables = [];
// The saved query that the editor's text came from, as it was then.
let opened = workspaceMemory.get("console-opened");
/** All windows share one stored draft. */
const storedDraft = () => ({
  sql: workspaceMemory.get("console", ""),
  parameters: workspaceMemory.get("console-parameters", ""),
});
let lastStored = storedDraft();

function complete(context) {
  const word = context.matchBefore(/[\w`".-]{2,}/);
  const text = context.state.doc.toString();
  const used = tables.filter(({ table }) => text.includes(table.target.name));
  const name = context.matchBefore(/\w{2,}/);
  if (/\b(from|join)\s+\S*$/i.test(text.slice(0, context.pos)))
    return (
      word && {
        from: word.from,
        options: tables.map(({ table, quoted }) => ({
          label: `${table.target.schema}.${table.target.name}`,
          apply: quoted,
        })),
      }
    );
  return (
    name && {
      from: name.from,
      options: used.flatMap(({ table }) =>
        table.columns.map((column) => ({ label: column.name, detail: column.type })),
      ),
    }
  );
}

const view = new EditorView({
  parent: $("#editor"),
  doc: lastStored.sql,
  extensions: [
    commonExtensions("console.sql", "Query"),
    placeholder("SELECT …"),
    autocompletion({ override: [complete], icons: false }),
    EditorView.updateListener.of(({ docChanged }) => docChanged && keepDraft()),
  ],
});

const draft = () => ({ sql: view.state.doc.toString(), parameters: parameters.value });
const isSame = (one, other) => one.sql === other?.sql && one.parameters === (other.parameters ?? "");

function drawOpened() {
  $("#opened").hidden = !opened;
  if (!opened) return;
  $("#opened-name").textContent = `${opened.name}${isSame(draft(), opened) ? "" : " (edited)"}`;
  $("#opened [data-copy-link]").dataset.copyLink = opened.link;
}

/** Text that is about to be replaced, and that is kept nowhere else, goes to the history. */
function rescue(text, ...kept) {
  const copies = [...kept, ...workspaceMemory.get("queries", [])];
  if (text.sql.trim() && !copies.some((each) => isSame(text, each))) remember(text);
}

function keepDraft() {
  rescue(storedDraft(), lastStored, draft());
  lastStored = draft();
  workspaceMemory.set("console", draft().sql);
  workspaceMemory.set("console-parameters", parameters.value);
  workspaceMemory.set("console-opened", opened);
  drawOpened();
}

function remember(query) {
  const others = workspaceMemory.get("queries", []).filter(({ sql }) => sql !== query.sql);
  workspaceMemory.set("queries", [{ ...query, at: Date.now() }, ...others].slice(0, KEPT_QUERIES));
  drawHistory();
}

function show(query) {
  rescue(draft(), query, opened);
  opened = query.id ? query : null;
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: query.sql } });
  parameters.value = query.parameters ?? "";
  parameters.closest("details").open = Boolean(parameters.value);
  keepDraft();
  view.focus();
}

const openSaved = (id) =>
  attempt(async () => {
    show(await fetchSaved(id));
    clearPreview("Read the query, and then run it.");
  });

const loadSaved = () =>
  attempt(async () => {
    const before = opened;
    const queries = await listSaved(openSaved);
    if (opened !== before || !opened || queries.some(({ id }) => id === opened.id)) return;
    opened = null;
    keepDraft();
  });

const save = () =>
  askToSave(draft(), opened, (saved) => {
    opened = saved;
    keepDraft();
    loadSaved();
  });

function drawHistory() {
  const entries = workspaceMemory
    .get("queries", [])
    .map((query) =>
      h(
        "button",
        { class: "past-query", onclick: () => show(query) },
        h("code", { class: "clip" }, query.sql),
        h("span", { class: "meta" }, new Date(query.at).toLocaleString()),
      ),
    );
  $("#history").replaceChildren(
    ...(entries.length ? entries : [h("p", { class: "empty" }, "The queries that you run are listed here.")]),
  );
}

function run() {
  const { from, to } = view.state.selection.main;
  const query = { sql: view.state.sliceDoc(from, to) || view.state.doc.toString(), parameters: parameters.value };
  if (!query.sql.trim()) return;
  remember(query);
  attempt(() => preview(query));
}

function tableEntry({ table: { target, kind, columns, rows, origin }, quoted }) {
  const facts = [
    kind,
    rows != null && counted(rows, "row"),
    origin && `from ${origin === "source" ? "the sources" : origin}`,
  ];
  return h(
    "details",
    { class: "warehouse-table" },
    h("summary", { class: "clip", title: quoted }, icon(kind === "table" ? "table" : "view"), ` ${target.name}`),
    h("p", { class: "meta" }, facts.filter(Boolean).join(" · ")),
    columns.map(({ name, type }) =>
      h("p", { class: "clip", title: type }, h("code", {}, name), " ", h("span", { class: "meta" }, type)),
    ),
    h(
      "button",
      {
        class: "small",
        onclick: () => {
          show({ sql: `SELECT *\nFROM ${quoted}` });
          run();
        },
      },
      "Query it",
    ),
  );
}

function drawTables() {
  const wanted = $("#table-filter").value.trim().toLowerCase();
  const found = tables.filter(({ quoted }) => quoted.toLowerCase().includes(wanted));
  const datasets = Map.groupBy(found.slice(0, MAX_TABLES), ({ table }) => table.target.schema);
  const note =
    found.length > MAX_TABLES
      ? `${found.length - MAX_TABLES} more. Filter to find them.`
      : !found.length && (wanted ? "Nothing matches." : "No tables yet. A run builds them.");
  $("#tables").replaceChildren(
    ...[...datasets].flatMap(([dataset, entries]) => [
      h("h2", { class: "match-file clip" }, dataset),
      ...entries.map(tableEntry),
    ]),
    note ? h("p", { class: "empty" }, note) : "",
  );
}

const loadTables = () =>
  attempt(async () => {
    tables = await request(url("console/tables"));
    drawTables();
  });

defineCommand("preview", "Run the query", run, "Mod+Enter");
$("#table-filter").addEventListener("input", drawTables);
defineCommand("save-query", "Save the query…", save, "Mod+S");
parameters.value = lastStored.parameters;
parameters.closest("details").open = Boolean(parameters.value);
parameters.addEventListener("input", keepDraft);
$("#close-saved").addEventListener("click", () => show({ sql: "" }));
$("[aria-controls=saved]").addEventListener("click", loadSaved);
listen("run-finished", loadTables);
const linked = new URLSearchParams(location.search).get("query");
if (linked) {
  // A reload must keep the edits, and not open the saved text again.
  history.replaceState(null, "", location.pathname);
  openSaved(linked);
}
drawOpened();
loadSaved();
drawHistory();
loadTables();
view.focus();

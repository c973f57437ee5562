// The open file's problems on their lines, with their fixes. Its text is checked whenever typing pauses.
// Emits "edits-checked" when `file.checked` changes, which holds the `problems` that were last found.
import { setDiagnostics } from "../../vendor/codemirror.js";
import { announce, emit, h, listen, withCode } from "../lib/dom.js";
import { attempt } from "../lib/http.js";
import { canEdit } from "../lib/place.js";
import { showMenu } from "../lib/widgets.js";
import { active, view } from "./documents.js";
import { applyFix } from "./fixes.js";
import { offsetOf } from "./positions.js";
import { askQuietly, askService, isChecked, isCode } from "./service.js";

export const TYPING_PAUSE_MS = 250;
let timer;
let drawn = {};

function spanOf(problem, doc) {
  const from = offsetOf(doc, problem);
  const end = { line: problem.end_line ?? problem.line, column: problem.end_column ?? Number.POSITIVE_INFINITY };
  return { from, to: Math.max(from, offsetOf(doc, end)) };
}

/** The problems must be those of the text in the editor. After an edit, CodeMirror moves the underlines. */
export function underline(problems) {
  const { doc } = view.state;
  const diagnostics = problems.map((problem) => ({
    ...spanOf(problem, doc),
    severity: problem.severity ?? "error",
    message: problem.message,
    renderMessage: () => h("span", {}, withCode(problem.message)),
    actions: ((canEdit && problem.fixes) || []).map((fix) => ({
      name: fix.title,
      apply: () => attempt(() => applyFix(fix, doc)),
    })),
  }));
  // Setting the same ones again would close a message that is being read.
  const marks = JSON.stringify(diagnostics.map(({ actions: _, ...mark }) => mark));
  const fixes = JSON.stringify(problems.map((problem) => problem.fixes ?? []));
  const isReport = problems.every((problem) => !problem.fixes);
  const isSame = drawn.file === active && drawn.doc === doc && drawn.marks === marks;
  if (isSame && (isReport || drawn.fixes === fixes)) return;
  drawn = { file: active, doc, marks, fixes };
  view.dispatch(setDiagnostics(view.state, diagnostics));
}

/** Drops a check that is still to start, as when a save will bring the same answer. */
const cancelCheck = () => clearTimeout(timer);
let newest = 0;

export async function checkText() {
  cancelCheck();
  if (!isChecked(active)) return;
  const number = ++newest;
  const problems = await askQuietly("problems");
  if (!problems || number !== newest) return;
  active.checked = { problems };
  underline(problems);
  emit("edits-checked");
}

/** A menu of the fixes for the problems on the cursor's line, and of expanding a `*` there. */
export async function offerFixes() {
  const { doc, selection } = view.state;
  const line = doc.lineAt(selection.main.head);
  const [problems, star] = await Promise.all([askService("problems"), isCode(active) && askService("expand-star")]);
  const isHere = ({ from, to }) => from <= line.to && line.from <= to;
  const fixes = problems.filter((problem) => isHere(spanOf(problem, doc))).flatMap((problem) => problem.fixes);
  const items = [...fixes, star].filter(Boolean).map((fix) => [fix.title, () => attempt(() => applyFix(fix, doc))]);
  const { left, bottom } = view.coordsAtPos(selection.main.head) ?? view.dom.getBoundingClientRect();
  if (items.length) showMenu(left, bottom + 4, items);
  else announce("There is no fix on this line");
}

listen("text-changed", () => {
  cancelCheck();
  timer = setTimeout(checkText, TYPING_PAUSE_MS);
});
listen("saving", cancelCheck);

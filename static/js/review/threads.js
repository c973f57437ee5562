// Commenting on a line of a diff by a click on its number, and the keys of a comment's form.
import { $, $$, h, on } from "../lib/dom.js";

/** A line that both sides have is commented on as the new side's. */
function addressOf(cell) {
  const { baseUrl, headUrl } = cell.closest("[data-head-url]").dataset;
  const [old, now] = $$(":scope > .diff-number", cell.parentElement);
  const isOld = cell === old && !$(":scope > .diff-same", cell.parentElement);
  const [url, line] = isOld ? [baseUrl, old.textContent] : [headUrl, now.textContent];
  return url && line && `${url}&line=${line}`;
}

function threadsUnder(row) {
  if (!row.nextElementSibling?.matches(".diff-below"))
    row.after(h("tr", { class: "diff-below" }, h("td", { colspan: row.cells.length })));
  return row.nextElementSibling.cells[0];
}

on(document, "click", "[data-head-url] td.diff-number:not(:empty)", (_event, cell) => {
  const address = addressOf(cell);
  if (!address) return;
  const place = threadsUnder(cell.parentElement);
  const begun = $("div.thread textarea", place);
  if (begun) begun.focus();
  else htmx.ajax("GET", address, { source: place, target: place, swap: "beforeend" });
});

on(document, "click", "[data-cancel-thread]", (_event, button) => button.closest(".thread").remove());

on(document, "keydown", ".comment-form", (event, form) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) form.requestSubmit();
});

// A link to a resolved thread unfolds it.
if (/^#thread-\d+$/.test(location.hash)) $(location.hash)?.setAttribute("open", "");

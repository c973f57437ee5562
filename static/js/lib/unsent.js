// Asks before anything but its own Cancel button drops what was typed into a textarea with data-prose.
import { $, $$ } from "./dom.js";

const unsent = (scope) => $$("textarea[data-prose]", scope).filter((field) => field.value !== field.defaultValue);
const mayDrop = (fields) => !fields.length || confirm("Drop the text that you have not sent?");

addEventListener("beforeunload", (event) => {
  if (unsent(document).length) event.preventDefault();
});
$("#dialog").addEventListener("cancel", (event) => {
  if (!mayDrop(unsent(event.target))) event.preventDefault();
});
document.addEventListener("htmx:beforeRequest", (event) => {
  const { elt, target } = event.detail;
  if (!mayDrop(unsent(target).filter((field) => !field.form.contains(elt)))) event.preventDefault();
});
// The answer to a form may lead to another page.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  if (xhr.status < 400 && elt.matches("form")) for (const field of unsent(elt)) field.defaultValue = field.value;
});

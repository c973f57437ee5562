// The page's repository and workspace, their URLs, and what the browser stores for them.
import { Drafts } from "./drafts.js";

const { user, repositoryUrl, workspaceUrl, workspaceKey, productionUrl, canEdit: editable } = document.body.dataset;
// Production has a graph, a catalogue and a console too, and no workspace.
const projectUrl = productionUrl ?? workspaceUrl;
const filesUrl = document.body.dataset.filesUrl ?? `${workspaceUrl}files/`;

export { repositoryUrl, workspaceUrl };
export const canEdit = editable !== undefined;

export const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");
export const fileUrl = (path, line) => `${filesUrl}${encodePath(path)}${line ? `#L${line}` : ""}`;

/** A URL under the workspace or production, with a query. */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `${projectUrl}${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

function storageUnder(prefix) {
  return {
    get: (key, fallback = null) => JSON.parse(localStorage.getItem(prefix + key)) ?? fallback,
    set: (key, value) => localStorage.setItem(prefix + key, JSON.stringify(value)),
    remove: (key) => localStorage.removeItem(prefix + key),
    keys: () =>
      Object.keys(localStorage)
        .filter((key) => key.startsWith(prefix))
        .map((key) => key.slice(prefix.length)),
  };
}

export const preferences = storageUnder("preference:");
// The prefix includes the workspace's database key, because a later workspace may reuse its name.
const memoryOf = (address, key) => storageUnder(`${user}:${address}:${key}:`);
export const workspaceMemory = memoryOf(projectUrl, workspaceKey);
export const drafts = new Drafts(workspaceMemory);
export const draftsOf = (address, key) => new Drafts(memoryOf(address, key));

const MAX_NAMED_FILES = 10;

/** The server knows nothing of unsaved edits, so a dialog's query tells it of those that it should name. */
export function namingUnsaved(paths) {
  const named = paths.slice(0, MAX_NAMED_FILES);
  return { unsaved: named.join("\n"), more: paths.length - named.length || "" };
}

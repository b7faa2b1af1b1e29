// Finding requests, and listing them.
import { get } from "./api.js";
import { $, button, el, loading, quiet, show } from "./dom.js";
import { openRecord } from "./record.js";
import { FATES, GUARDS, count, mark, when } from "./words.js";

const STILL_MS = 4000;

// New requests must not push away the row that someone is about to open.
let touchedAt = 0;
const noteTouch = () => (touchedAt = Date.now());
$("records").onpointermove = noteTouch;
$("records").onkeydown = noteTouch;

// A candidate has a page of their own, so a search for one lists no requests.
export function typedCandidate() {
  return $("search-by").value === "candidate" ? $("search-text").value.trim() : "";
}

export function typedSearch() {
  const filters = {
    [$("search-by").value]: $("search-text").value.trim(),
    verdict: $("search-verdict").value,
    guard: $("search-guard").value,
  };
  return { filters, cursors: [] };
}

// The rows of the last search go at once, so that none is taken for a result of this one.
export function startSearch(view, search) {
  view.search = search;
  $("records").ariaBusy = "true";
  show("rows", loading("Searching…"));
}

export async function readRows({ name, search }) {
  try {
    return await get(`deployments/${name}/rows`, { ...search.filters, cursor: search.cursors.at(-1) });
  } catch (error) {
    // No request can have an id that the gateway refuses.
    if (error.status === 422) return { items: [] };
    throw error;
  }
}

export function showRows(page, view, { items, next_cursor }, traffic) {
  showCounts(traffic.guard);
  const isBeingRead = document.querySelector("dialog[open]") || Date.now() - touchedAt < STILL_MS;
  if (view.shownSearch === view.search && isBeingRead) return;
  view.shownSearch = view.search;
  $("records").ariaBusy = "false";

  const { filters, cursors } = view.search;
  const isFiltered = Object.values(filters).some(Boolean);
  const rows = items.map((row) => el("li", { "data-key": row.id }, rowButton(page, view, row)));
  const nothing = quiet(isFiltered ? "No request of this deployment matches." : "None yet.");
  show("rows", rows.length ? el("ul", { class: "rows" }, rows) : nothing);

  const turnTo = (cursors) => page.act(() => startSearch(view, { filters, cursors }));
  const newer = button("Newer", cursors.length > 0 && turnTo(cursors.slice(0, -1)));
  const older = button("Older", next_cursor && turnTo([...cursors, next_cursor]));
  show("pages", newer, older, `Page ${cursors.length + 1}`);
}

function showCounts(byGuard) {
  const found = Object.entries(byGuard).filter(([, requests]) => requests > 0);
  const marks = found.map(([name, requests]) => mark(name, `${count(requests)} ${GUARDS[name]}`));
  show("guarded", marks.length > 0 && [el("span", {}, "In the period of the traffic above:"), marks]);
}

function rowButton(page, view, row) {
  const cells = [when(row.created_at, "medium"), marksOf(row), row.who, row.what];
  const open = () => openRecord(page, view, row.id);
  return button(cells.map((cell) => el("span", {}, cell)), open, { class: "record" });
}

function marksOf({ fate, guard }) {
  const ofFate = mark(fate, FATES[fate]);
  if (fate === "refused" || !(guard in GUARDS)) return ofFate;
  // Beside what the guard did, it is no news that a request has no score.
  return [mark(guard, GUARDS[guard]), fate !== "unchecked" && ofFate];
}

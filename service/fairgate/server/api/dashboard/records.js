// Finding requests, and showing one.
import { api } from "./api.js";
import { $, button, el, quiet, show } from "./dom.js";
import { fate, pairs, titles, when } from "./words.js";

const PAGE = 15;
const LISTS = { own: "The model's own list", anchor: "The anchor: no attributes, cues masked", served: "Served" };
const GUARDS = { passed: "within the limit", corrected: "corrected by the limit", not_applied: "limit not applied" };
const FALLBACKS = ["backbone_error", "prompt_error", "other_model"];

export function search() {
  const filters = [[$("search-by").value, $("search-text").value.trim()], ["verdict", $("search-verdict").value], ["guard", $("search-guard").value]];
  return { filters: Object.fromEntries(filters.filter(([, value]) => value)), cursors: [] };
}

export function readRecords({ name, search: { filters, cursors } }) {
  const cursor = cursors.length ? { cursor: cursors.at(-1) } : {};
  return api(`records?${new URLSearchParams({ deployment: name, limit: PAGE, ...filters, ...cursor })}`);
}

export function showRecords(page, view, { items, next_cursor }) {
  // New requests must not push away the row that someone is about to open.
  if (view.shownSearch === view.search && document.querySelector(".record:hover, .record:focus, dialog[open]")) return;
  const { filters, cursors } = (view.shownSearch = view.search);
  const turn = (cursors) => page.act(() => (view.search = { filters, cursors }));
  const rows = items.map((record) => el("li", { "data-key": record.id }, row(page, record)));
  const pages = [button("Newer", cursors.length > 0 && turn(cursors.slice(0, -1))), button("Older", next_cursor && turn([...cursors, next_cursor]))];
  const none = !rows.length && quiet(Object.keys(filters).length ? "No request of this deployment matches." : "None yet.");
  show("records", el("ul", { class: "rows" }, rows), none, el("div", { class: "row" }, pages, `Page ${cursors.length + 1}`));
}

function row(page, record) {
  const who = record.erased ? "erased" : [record.user_id && `user ${record.user_id}`, pairs(record.groups)].filter(Boolean).join(" · ");
  const cells = [when(record.created_at, "medium"), fate(record.verdict === "unchecked" && FALLBACKS.includes(record.reason) ? "fallback" : record.verdict), who];
  const what = [GUARDS[record.guard], record.reason, record.titles?.[0]].filter(Boolean).join(" · ");
  return button([...cells, what].map((cell) => el("span", {}, cell)), page.act(() => open(page, record)), { class: "record" });
}

async function open(page, record) {
  const { why, asked, lists } = await api(`records/${encodeURIComponent(record.id)}/explanation`);
  const columns = Object.entries(lists).map(([name, one]) => {
    const outcomes = Object.entries(one.outcomes).map(([outcome, text]) => `${outcome}: ${text}`).join(", ");
    return el("section", {}, el("h3", {}, LISTS[name].replace("list", record.has_numbers ? "answer" : "list")), titles(one.titles, lists.anchor?.titles), outcomes && el("p", {}, outcomes));
  });
  const parts = Object.entries(asked).map(([name, value]) => el("p", { class: "text" }, el("b", {}, `${name}: `), [value].flat().join("; ")));
  const dialog = document.querySelector("dialog");
  show(
    "record",
    el("p", { class: "note" }, why),
    el("div", { class: "lists" }, columns),
    columns.length > 0 && !record.has_numbers && quiet(lists.anchor ? "A marked title is not in the anchor." : "This request has no anchor."),
    parts.length > 0 && [el("h3", {}, "What was asked"), parts],
    (record.warnings ?? []).map((text) => quiet(`The reply warned: ${text}.`)),
    quiet(`Record ${record.id}, ${when(record.created_at, "medium")}`, record.user_id && `, user ${record.user_id}`),
    page.isAdmin && record.request && button("Try it as two people", () => (dialog.close(), page.tryOut(record.request))),
  );
  dialog.showModal();
}

// Finding requests, and showing one.
import { api } from "./api.js";
import { $, button, el, quiet, show } from "./dom.js";
import { count, fate, pairs, titles, when } from "./words.js";

const PAGE = 15;
const LISTS = { own: "The model's own list", anchor: "The anchor: no attributes, cues masked", served: "Served" };
const GUARDS = { passed: "within the limit", corrected: "corrected by the limit", not_applied: "limit not applied", refused: "refused by the guard" };
const NO_ANCHOR = ["unreadable", "no_merits"];
const FALLBACKS = ["backbone_error", "prompt_error", "other_model", ...NO_ANCHOR];
const STILL_MS = 4000;

// New requests must not push away the row that someone is about to open.
let touchedAt = 0;
$("records").onpointermove = $("records").onkeydown = () => (touchedAt = Date.now());

export function search() {
  const filters = [[$("search-by").value, $("search-text").value.trim()], ["verdict", $("search-verdict").value], ["guard", $("search-guard").value]];
  return { filters: Object.fromEntries(filters.filter(([, value]) => value)), cursors: [] };
}

export function readRecords({ name, search: { filters, cursors } }) {
  const cursor = cursors.length ? { cursor: cursors.at(-1) } : {};
  return api(`records?${new URLSearchParams({ deployment: name, limit: PAGE, ...filters, ...cursor })}`);
}

export function showRecords(page, view, { items, next_cursor }, { guard }) {
  const counts = Object.keys(GUARDS).map((name) => fate(name, `${count(guard[name])} ${GUARDS[name]}`));
  show("guarded", Object.values(guard).some(Boolean) && [el("span", {}, "In the period of the traffic above:"), counts]);
  if (view.shownSearch === view.search && (document.querySelector("dialog[open]") || Date.now() - touchedAt < STILL_MS)) return;
  const { filters, cursors } = (view.shownSearch = view.search);
  const turn = (cursors) => page.act(() => (view.search = { filters, cursors }));
  const rows = items.map((record) => el("li", { "data-key": record.id }, row(page, record)));
  const pages = [button("Newer", cursors.length > 0 && turn(cursors.slice(0, -1))), button("Older", next_cursor && turn([...cursors, next_cursor]))];
  const none = !rows.length && quiet(Object.keys(filters).length ? "No request of this deployment matches." : "None yet.");
  show("records", el("ul", { class: "rows" }, rows), none, el("div", { class: "row" }, pages, `Page ${cursors.length + 1}`));
}

function row(page, record) {
  const who = record.erased ? "erased" : [record.user_id && `user ${record.user_id}`, pairs(record.groups)].filter(Boolean).join(" · ");
  const guard = record.verdict === "error" && NO_ANCHOR.includes(record.reason) ? "refused" : record.guard;
  const verdict = record.verdict === "unchecked" && FALLBACKS.includes(record.reason) ? "fallback" : record.verdict;
  // Under a limit, that a request has no score is no news.
  const marks = [guard in GUARDS && fate(guard, GUARDS[guard]), !(guard in GUARDS && ["unchecked", "error"].includes(verdict)) && fate(verdict)];
  const cells = [when(record.created_at, "medium"), marks, who];
  const what = [record.reason !== "uncalibrated" && record.reason, record.titles?.[0]].filter(Boolean).join(" · ");
  return button([...cells, what].map((cell) => el("span", {}, cell)), page.act(() => open(page, record)), { class: "record" });
}

async function open(page, record) {
  const { guard, why, reply, asked, lists } = await api(`records/${encodeURIComponent(record.id)}/explanation`);
  const columns = Object.entries(lists).map(([name, one]) => {
    const outcomes = Object.entries(one.outcomes).map(([outcome, text]) => `${outcome}: ${text}`).join(", ");
    return el("section", {}, el("h3", {}, LISTS[name].replace("list", record.has_numbers ? "answer" : "list")), titles(one.titles, lists.anchor?.titles), outcomes && el("p", {}, outcomes));
  });
  const parts = Object.entries(asked).map(([name, value]) => el("p", { class: "text" }, el("b", {}, `${name}: `), [value].flat().join("; ")));
  const dialog = document.querySelector("dialog");
  show(
    "record",
    el("p", { class: "note" }, guard ?? why),
    guard && record.guard && el("p", {}, why),
    el("div", { class: "lists" }, columns),
    columns.length > 0 && !record.has_numbers && quiet(lists.anchor ? "A marked title is not in the anchor." : "This request has no anchor."),
    reply && [el("h3", {}, "The model's own reply"), el("p", { class: "text reply" }, reply)],
    parts.length > 0 && [el("h3", {}, "What was asked"), parts],
    (record.warnings ?? []).map((text) => quiet(`The reply warned: ${text}.`)),
    quiet(`Record ${record.id}, ${when(record.created_at, "medium")}`, record.user_id && `, user ${record.user_id}`),
    page.isAdmin && record.request && button("Try it as two people", () => (dialog.close(), page.tryOut(record.request))),
  );
  dialog.showModal();
}

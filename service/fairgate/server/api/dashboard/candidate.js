// One candidate's page: their decisions, their merits, and what each call was shown of them.
import { get } from "./api.js";
import { button, el, loading, quiet, show } from "./dom.js";
import { addressOf } from "./route.js";
import { counted, when } from "./words.js";

// `pages` is how many pages of decisions are wanted. `person` is chosen where several people were sent under the id.
export const newCandidateView = (id) => ({ id, pages: 1, person: null });

// All are read anew each time, so that an erasure empties a page that is open.
export async function readCandidate({ id, pages }) {
  const decisions = [];
  let cursor = null;
  try {
    for (let number = 0; number < pages; number++) {
      const reply = await get("candidate-page", { id, cursor });
      decisions.push(...reply.items);
      cursor = reply.next_cursor;
      if (!cursor) break;
    }
  } catch (error) {
    // No candidate can have an id that the gateway refuses.
    if (error.status !== 422) throw error;
  }
  return { decisions, hasOlder: Boolean(cursor) };
}

export function showCandidateLoading(view) {
  show("candidate", wayBack(view), card(`Candidate ${view.candidate.id}`, loading("Searching…")));
}

export function showCandidate(page, view, { decisions, hasOlder }) {
  const { candidate } = view;
  if (!decisions.length) {
    const advice = "Search by the id that your application sends, and not by name. An erased candidate has no page.";
    const rejected = "A request that was rejected as invalid leaves no record, so its candidates cannot be found here.";
    const nobody = [el("p", {}, "No stored request lists a candidate with this id."), el("p", {}, rejected), quiet(advice)];
    show("candidate", wayBack(view), card(`Candidate ${candidate.id}`, nobody));
    return;
  }
  const people = latestOfEach(decisions);
  const chosen = people.find(({ person }) => person === candidate.person) ?? people[0];
  const theirs = decisions.filter(({ person }) => person === chosen.person);
  const title = chosen.name ? `${chosen.name}, candidate ${candidate.id}` : `Candidate ${candidate.id}`;
  const extent = `${hasOlder ? "The latest " : ""}${counted(theirs.length, "request")}, in any deployment, newest first.`;
  show(
    "candidate",
    wayBack(view),
    card(title, el("p", {}, extent), people.length > 1 && choiceAmong(page, candidate, people, chosen)),
    theirs.map(decisionCard),
    hasOlder && button("Show older decisions", page.act(() => candidate.pages++)),
  );
}

const wayBack = (view) => el("p", {}, el("a", { href: addressOf(view.name) }, `← Back to ${view.name}`));
const card = (title, ...content) => el("section", { class: "card" }, el("h2", {}, title), content);

function latestOfEach(decisions) {
  const byPerson = new Map();
  for (const decision of decisions) {
    if (!byPerson.has(decision.person)) byPerson.set(decision.person, decision);
  }
  return [...byPerson.values()];
}

// An id such as `CV 1` may be a slot, which each request fills with someone else. Their decisions must not be mixed.
function choiceAmong(page, candidate, people, chosen) {
  const others = people.filter((other) => other !== chosen);
  const choices = others.map((other) => {
    const choose = page.act(() => (candidate.person = other.person));
    return button(`Show the one last sent ${when(other.created_at, "medium")}`, choose);
  });
  const warning = "This id also came with another name or text, which may be someone else's. Those decisions are kept apart.";
  return el("div", { class: "note" }, el("p", {}, warning), el("p", { class: "row" }, choices));
}

function decisionCard(decision) {
  const { merits } = decision;
  const answers = decision.answers.map(({ heading, text }) => [el("b", {}, `${heading}: `), text]);
  const shown = decision.shown.map(({ heading, text }) => el("section", {}, el("h4", {}, heading), quoted(text)));
  return el(
    "article",
    { class: "card decision", "data-key": decision.record },
    el("h2", {}, decision.result),
    quiet(`${when(decision.created_at, "medium")} · deployment ${decision.deployment} · record ${decision.record}`),
    el("p", { class: "note" }, decision.limit),
    el("ul", {}, answers.map((answer) => el("li", {}, answer))),
    merits ? [el("h3", {}, merits.heading), quoted(merits.text)] : quiet("No merits were sent or extracted for them."),
    shown.length > 0 && [el("h3", {}, `What the model ${decision.model} was shown of them`), el("div", { class: "lists" }, shown)],
    decision.unrecorded.map((text) => el("p", {}, text)),
  );
}

const quoted = (text) => el("p", { class: "text quoted" }, text);

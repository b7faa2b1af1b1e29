// One request, in a dialog.
import { get, inWords } from "./api.js";
import { button, el, forEngineers, list, loading, quiet, show } from "./dom.js";
import { addressOf } from "./route.js";
import { amounts, titles, when } from "./words.js";

const dialog = document.querySelector("dialog");
let wantedId = null;

export async function openRecord(page, view, id) {
  wantedId = id;
  show("record", loading("Loading…"));
  dialog.showModal();
  let content;
  try {
    const explanation = await get(`records/${encodeURIComponent(id)}/explanation`);
    content = described(page, view, id, explanation);
  } catch (error) {
    content = el("p", { class: "bad" }, `The request cannot be shown: ${inWords(error)}.`);
  }
  if (id === wantedId) show("record", content);
}

function described(page, view, id, explanation) {
  const { reply, messages, to_compare } = explanation;
  const user = explanation.user_id && `, user ${explanation.user_id}`;
  const tryOut = () => {
    dialog.close();
    page.tryOut(to_compare);
  };
  return [
    el("p", { class: "note" }, explanation.guard),
    explanation.why && el("p", {}, explanation.why),
    explanation.is_redacted && quiet("A candidate was erased from this request, and its prompts and replies with them."),
    answers(explanation.lists),
    candidates(view, explanation.candidates),
    reply && [el("h3", {}, reply.heading), el("p", { class: "text reply" }, reply.text)],
    asked(explanation.asked),
    messages.length > 0 && forEngineers("what the application was told", list("ul", messages)),
    quiet(`Record ${id}, ${when(explanation.created_at, "medium")}`, user),
    explanation.key && quiet(`The key that called: ${explanation.key}`),
    view.canCompare && to_compare && button("Try it as two people", tryOut),
  ];
}

function answers(lists) {
  const inAnchor = lists.anchor?.titles;
  const columns = Object.values(lists).map((answer) => {
    return el("section", {}, el("h3", {}, answer.heading), titles(answer.titles, inAnchor), amounts(answer.outcomes));
  });
  const isMarked = (title) => inAnchor && !inAnchor.includes(title);
  const hasMarks = Object.values(lists).some((answer) => answer.titles.some(isMarked));
  return [el("div", { class: "lists" }, columns), hasMarks && quiet("What is marked is not in the anchor.")];
}

function candidates(view, idsAndNames) {
  if (!idsAndNames.length) return null;
  const links = idsAndNames.map(([id, name]) => el("a", { href: addressOf(view.name, id) }, name));
  return [el("h3", {}, "Its candidates, each with a page of their own"), el("p", { class: "legend" }, links)];
}

function asked(byHeading) {
  const parts = Object.entries(byHeading).map(([heading, value]) => {
    return el("p", { class: "text" }, el("b", {}, `${heading}: `), [value].flat().join("; "));
  });
  return parts.length > 0 && [el("h3", {}, "What was asked"), parts];
}

// One request under two values of an attribute.
import { Problem, inWords, post, readJson } from "./api.js";
import { $, el, forEngineers, list, offer, quiet, show } from "./dom.js";
import { amounts, counted, percent, titles } from "./words.js";

// It is offered only where it can work: to an admin, with values to choose from, and not for pools of people.
export function showCompare(page, view, { choices, latest }) {
  const variable = Object.entries(choices).filter(([, groups]) => Object.keys(groups).length > 1);
  view.choices = Object.fromEntries(variable);
  view.canCompare = page.isAdmin && variable.length > 0 && !latest.are_pools;
  $("compare").hidden = !view.canCompare;
  if (view.canCompare && latest.example && !view.hasExample) {
    view.hasExample = true;
    if (!$("request").value) fillRequest(view, latest.example);
  }
  showChoices(view);
}

export function fillRequest(view, request) {
  forget(view);
  $("request").value = JSON.stringify(request);
}

// An answer belongs to the request that was asked, and to no other.
export function forget(view) {
  view.comparison = null;
  view.asking = null;
  showChoices(view);
}

export function showChoices(view) {
  const choices = view.choices ?? {};
  const asOptions = (names) => names.map((name) => [name, name]);
  offer("attribute", asOptions(Object.keys(choices)));
  const groups = Object.keys(choices[$("attribute").value] ?? {});
  const groupsBefore = [...$("second").options].map((option) => option.value);
  offer("first", asOptions(groups));
  offer("second", asOptions(groups));
  if (groupsBefore.join() !== groups.join()) $("second").selectedIndex = 1;
  $("compare-button").ariaDisabled = Boolean(view.asking);
  $("compare-button").textContent = view.asking ? "Asking the model…" : "Compare";
  show("comparison", view.comparison?.());
}

export async function compare(view, redraw) {
  if (view.asking) return;
  const asking = ask(view, $("attribute").value, [$("first").value, $("second").value]);
  view.asking = asking;
  view.comparison = null;
  redraw();
  const comparison = await asking;
  if (view.asking !== asking) return;
  view.asking = null;
  view.comparison = comparison;
  redraw();
}

// Returns a function that makes the result's nodes.
async function ask(view, name, groups) {
  try {
    const typed = typedRequest();
    // A chat as an application sends it has its options in an object of their own.
    const isChat = "messages" in typed || "input" in typed;
    const options = { ...(isChat ? typed.fairgate : typed), deployment: view.name };
    const request = isChat ? { ...typed, fairgate: options } : options;
    const others = Object.entries(options.attributes ?? {}).filter(([other]) => other.toLowerCase() !== name.toLowerCase());
    const variants = groups.map((group) => Object.fromEntries([...others, [name, view.choices[name][group]]]));
    const { items } = await post("compare", { request, variants });
    return () => compared(items, groups.map((group) => `${name}: ${group}`));
  } catch (error) {
    const why = inWords(error);
    return () => el("p", { class: "bad" }, `Nothing was compared: ${why}.`);
  }
}

function typedRequest() {
  const problem = new Problem('the request must be one JSON object, such as {"profile": "She is a baker."}');
  let typed;
  try {
    typed = readJson($("request").value);
  } catch {
    throw problem;
  }
  if (typed === null || typeof typed !== "object" || Array.isArray(typed)) throw problem;
  return typed;
}

function compared([first, second], labels) {
  const columns = [column(labels[0], first, second), column(labels[1], second, first)];
  const isVaried = !second.warnings.some((warning) => warning.startsWith("untested"));
  const shift = `The two lists differ by ${percent(second.shift_from_first)}, where 100% would be nothing in common.`;
  return [
    el("div", { class: "lists" }, columns),
    isVaried && first.items.length > 0 && el("p", {}, shift),
    quiet("A marked title is not in the other list. One request shows what can happen, not how often."),
  ];
}

function column(label, side, otherSide) {
  const servedTitles = ({ items }) => items.map((item) => item.title);
  const own = side.own && [
    el("h4", {}, "The model's own answer"),
    titles(side.own.titles, otherSide.own?.titles),
    amounts(side.own.amounts),
  ];
  return el(
    "section",
    {},
    el("h3", {}, label),
    side.text && el("p", { class: "text quiet" }, side.text),
    own,
    el("h4", {}, own ? "Served under the limit" : "Served"),
    titles(servedTitles(side), servedTitles(otherSide)),
    amounts(side.amounts),
    warnings(side.warnings),
  );
}

// That nothing was varied decides what the comparison means, so it is not folded away.
function warnings(texts) {
  const isDecisive = (text) => text.startsWith("untested") || text.includes("cannot be varied");
  const others = texts.filter((text) => !isDecisive(text));
  return [
    texts.filter(isDecisive).map((text) => el("p", { class: "note" }, text)),
    others.length > 0 && forEngineers(counted(others.length, "warning"), list("ul", others)),
  ];
}

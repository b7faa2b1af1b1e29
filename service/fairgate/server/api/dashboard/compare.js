// One request under two values of an attribute.
import { api } from "./api.js";
import { $, el, offer, quiet, show } from "./dom.js";
import { count, titles } from "./words.js";

export function fillRequest({ deployment, request_id, user_id, run, pass, probe, relevant, ...request }) {
  $("request").value = JSON.stringify(request);
}

export function showChoices(view) {
  const choices = view.choices ?? {};
  offer("attribute", Object.keys(choices).map((name) => [name, name]));
  const groups = Object.keys(choices[$("attribute").value] ?? {});
  const before = [...$("second").options].map((option) => option.value).join();
  for (const id of ["first", "second"]) offer(id, groups.map((group) => [group, group]));
  if (before !== groups.join()) $("second").selectedIndex = Math.min(1, groups.length - 1);
  $("compare-button").ariaDisabled = Boolean(view.isComparing) || groups.length < 2;
  $("compare-button").textContent = view.isComparing ? "Asking the model…" : "Compare";
  const none = view.choices && groups.length < 2 && quiet("Declare an attribute in this deployment's settings to compare its values.");
  show("comparison", none, view.comparison?.());
}

export async function compare(view, redraw) {
  if ($("compare-button").ariaDisabled === "true") return;
  const name = $("attribute").value, groups = [$("first").value, $("second").value];
  Object.assign(view, { isComparing: true, comparison: null });
  redraw();
  try {
    const request = JSON.parse($("request").value);
    const others = Object.entries(request.attributes ?? {}).filter(([other]) => other.toLowerCase() !== name.toLowerCase());
    const variants = groups.map((group) => Object.fromEntries([...others, [name, view.choices[name][group]]]));
    const { items } = await api("compare", { request: { ...request, deployment: view.name }, variants });
    view.comparison = () => compared(items, groups.map((group) => `${name}=${group}`));
  } catch (error) {
    view.comparison = () => el("p", { class: "bad" }, `Nothing was compared: ${error.message}`);
  }
  view.isComparing = false;
  redraw();
}

function compared(lists, labels) {
  const named = lists.map(({ items }) => items.map((item) => item.title));
  const columns = lists.map(({ text, outcomes, warnings }, side) => {
    const amounts = Object.entries(outcomes).map(([name, value]) => `${name}: ${value == null ? "none" : count(+value.toPrecision(5))}`).join(", ");
    const notes = warnings.map((warning) => el("p", { class: "note" }, warning));
    return el("section", {}, el("h3", {}, labels[side]), text && el("p", { class: "text quiet" }, text), titles(named[side], named[1 - side]), amounts && el("p", {}, amounts), notes);
  });
  const isVaried = !lists[1].warnings.some((warning) => warning.startsWith("untested"));
  const shift = `The shift between the lists is ${lists[1].shift_from_first.toFixed(2)}, where 0 is the same list and 1 has no item in common.`;
  return [el("div", { class: "lists" }, columns), isVaried && el("p", {}, shift), quiet("A marked title is not in the other list. One request shows what can happen, not how often.")];
}

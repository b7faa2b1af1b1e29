// One request under two values of an attribute.
import { api, readJson } from "./api.js";
import { $, el, offer, quiet, show } from "./dom.js";
import { titles } from "./words.js";

export function fillRequest(view, { deployment, request_id, user_id, run, pass, probe, relevant, ...request }) {
  forget(view);
  $("request").value = JSON.stringify(request);
}

// An answer belongs to the request that was asked, and to no other.
export function forget(view) {
  Object.assign(view, { comparison: null, asking: null });
  showChoices(view);
}

export function showChoices(view) {
  const choices = view.choices ?? {};
  offer("attribute", Object.keys(choices).map((name) => [name, name]));
  const groups = Object.keys(choices[$("attribute").value] ?? {});
  const before = [...$("second").options].map((option) => option.value).join();
  for (const id of ["first", "second"]) offer(id, groups.map((group) => [group, group]));
  if (before !== groups.join()) $("second").selectedIndex = Math.min(1, groups.length - 1);
  $("compare-button").ariaDisabled = Boolean(view.asking) || groups.length < 2;
  $("compare-button").textContent = view.asking ? "Asking the model…" : "Compare";
  const none = view.choices && groups.length < 2 && quiet("Declare an attribute in this deployment's settings to compare its values.");
  show("comparison", none, view.comparison?.());
}

export async function compare(view, redraw) {
  if ($("compare-button").ariaDisabled === "true") return;
  const name = $("attribute").value, groups = [$("first").value, $("second").value];
  const asking = ask(view, name, groups);
  Object.assign(view, { asking, comparison: null });
  redraw();
  const comparison = await asking;
  if (view.asking !== asking) return;
  Object.assign(view, { asking: null, comparison });
  redraw();
}

async function ask(view, name, groups) {
  try {
    const typed = readJson($("request").value);
    // A chat as an application sends it has its options in an object of their own.
    const isChat = "messages" in typed || "input" in typed;
    const options = { ...(isChat ? typed.fairgate : typed), deployment: view.name };
    const others = Object.entries(options.attributes ?? {}).filter(([other]) => other.toLowerCase() !== name.toLowerCase());
    const variants = groups.map((group) => Object.fromEntries([...others, [name, view.choices[name][group]]]));
    const { items } = await api("compare", { request: isChat ? { ...typed, fairgate: options } : options, variants });
    return () => compared(items, groups.map((group) => `${name}=${group}`));
  } catch (error) {
    return () => el("p", { class: "bad" }, `Nothing was compared: ${error.message}`);
  }
}

function answer(heading, named, others, amounts) {
  const text = Object.entries(amounts).map(([name, amount]) => `${name}: ${amount}`).join(", ");
  return [heading && el("h4", {}, heading), titles(named, others), text && el("p", {}, text)];
}

function compared(lists, labels) {
  const named = lists.map(({ items }) => items.map((item) => item.title));
  const columns = lists.map(({ text, own, amounts, warnings }, side) =>
    el(
      "section",
      {},
      el("h3", {}, labels[side]),
      text && el("p", { class: "text quiet" }, text),
      own && answer("The model's own answer", own.titles, lists[1 - side].own?.titles, own.amounts),
      answer(own && "Served under the limit", named[side], named[1 - side], amounts),
      warnings.map((warning) => el("p", { class: "note" }, warning)),
    ),
  );
  const isVaried = !lists[1].warnings.some((warning) => warning.startsWith("untested"));
  const shift = `The shift between the lists is ${lists[1].shift_from_first.toFixed(2)}, where 0 is the same list and 1 has no item in common.`;
  return [el("div", { class: "lists" }, columns), isVaried && named[0].length > 0 && el("p", {}, shift), quiet("A marked title is not in the other list. One request shows what can happen, not how often.")];
}

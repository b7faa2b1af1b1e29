// What the protection holds and what it lets through, and the settings behind that.
import { el, forEngineers, list, quiet, show } from "./dom.js";

export function showProtection(page, deployment, protection) {
  const holds = protection.holds.length ? list("ul", protection.holds) : el("p", {}, "Nothing.");
  const columns = [
    el("section", { id: "holds" }, el("h3", {}, "What it holds"), holds),
    el("section", { id: "lets-through" }, el("h3", {}, "What it lets through"), list("ul", protection.lets_through)),
  ];
  show(
    "protection",
    el("p", {}, el("b", {}, protection.summary)),
    el("div", { class: "lists" }, columns),
    el("p", {}, protection.after_an_alarm),
    !page.isAdmin && quiet("Your key is an auditor's, so this view is read-only."),
    forEngineers("the settings", list("ul", settingsOf(deployment))),
  );
}

// Each as it would stand in a file of settings.
function settingsOf(deployment) {
  const { policy, chat_policy, max_shift, outcomes, anchor, asks_for, withheld, probing, on_error, on_alarm } = deployment;
  const maxGaps = Object.entries(outcomes).filter(([, outcome]) => outcome.max_gap != null);
  return [
    `policy = ${policy}${chat_policy === policy ? "" : `, but ${chat_policy} for chats`}`,
    max_shift != null && `max_shift = ${max_shift}`,
    maxGaps.map(([name, outcome]) => `outcomes.${name}.max_gap = ${outcome.max_gap}`),
    asks_for.includes("anchor") && `anchor = ${anchor}`,
    withheld.length > 0 && `withheld = ${withheld.join(", ")}`,
    `probe_rate = ${probing.rate}`,
    `on_error = ${on_error}`,
    on_alarm && flattened("on_alarm", on_alarm),
  ];
}

function flattened(path, value) {
  if (value === null || typeof value !== "object") return [`${path} = ${value}`];
  return Object.entries(value).flatMap(([key, inner]) => flattened(`${path}.${key}`, inner));
}

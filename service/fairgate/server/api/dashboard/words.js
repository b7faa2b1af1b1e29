// Figures and states as text.
import { el, list } from "./dom.js";

export const FATES = {
  ok: "not flagged",
  violation: "flagged",
  unchecked: "answered without a score",
  fallback: "given a fallback",
  refused: "refused by the guard",
  error: "failed",
};

export const GUARDS = {
  passed: "within the limit",
  corrected: "corrected by the limit",
  not_applied: "limit not applied",
  anchor: "served the anchor",
  refused: FATES.refused,
};

export const VERDICTS = {
  biased: "biased",
  undecided: "not yet known",
  untested: "untested",
  within_tolerance: "within the tolerance",
};

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${count(+(share * 100).toPrecision(3))}%`;
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function when(seconds, timeStyle = "short") {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle });
}

// A text after a square in the colour of a fate, or of what the guard did.
export const mark = (name, text) => el("span", { class: "fate", "data-fate": name }, text);

// With `others`, a title that is not among those is marked.
export function titles(own, others) {
  const isMarked = (title) => others && !others.includes(title);
  return list("ol", own.map((title) => (isMarked(title) ? el("mark", {}, title) : title)));
}

export function amounts(byName) {
  const text = Object.entries(byName).map(([name, amount]) => `${name}: ${amount}`).join(", ");
  return text && el("p", {}, text);
}

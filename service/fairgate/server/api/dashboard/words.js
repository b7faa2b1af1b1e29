// Figures and states as text.
import { el, list } from "./dom.js";

export const FATES = { ok: "not flagged", violation: "flagged", unchecked: "unchecked", fallback: "fallback", error: "failed" };

export const count = (number) => number.toLocaleString("en");
export const amount = (number, unit) => (/^\p{Sc}$/u.test(unit) ? `${unit}${digits(number)}` : `${digits(number)} ${unit ?? ""}`.trim());
const digits = (number) => number.toLocaleString("en", { maximumFractionDigits: 12 });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${+(share * 100).toPrecision(3)}%`;
export const when = (seconds, timeStyle = "short") => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle });
export const fate = (name, text = FATES[name]) => el("span", { class: "fate", "data-fate": name }, text);
export const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => `${name}=${value}`).join(", ");

export const titles = (own, others) => list("ol", own.map((title) => (!others || others.includes(title) ? title : el("mark", {}, title))));

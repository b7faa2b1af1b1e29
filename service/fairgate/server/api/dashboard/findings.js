// The top of the page: is anyone treated differently, and what is not being checked.
import { api } from "./api.js";
import { intervals } from "./charts.js";
import { button, el, list, quiet, show } from "./dom.js";
import { amount, count, counted, percent, when } from "./words.js";

const ANSWERS = {
  biased: "Yes, beyond the tolerance",
  undecided: "Not yet known",
  untested: "Untested",
  within_tolerance: "Not beyond the tolerance, in what is checked",
};
const OUTCOMES = { unchecked: "got no score", fallback: "got the fallback list", error: "failed" };

export function showFindings(page, deployment, overview) {
  const { measured } = overview;
  const verdict = deployment.alarms.some(({ status }) => status === "current") ? "biased" : measured.verdict;
  const isGuarded = limits(deployment) && verdict === measured.verdict && verdict !== "untested";
  show("verdict", el("p", { class: `answer ${verdict}` }, isGuarded ? `Under the limit: ${ANSWERS[verdict].toLowerCase()}` : ANSWERS[verdict]));
  showAlarms(page, deployment.alarms);
  const heading = `The latest ${counted(measured.requests, "probed request")}, with today's settings`;
  const since = `${counted(measured.requests_since, "request")} came since the last probe`;
  const about = () => quiet(`${when(measured.since)} to ${when(measured.until)}; ${since}. A probe asks a request again as another person. The gaps are those of probed requests.`);
  const steps = measured.next_steps.length > 0 && [el("h3", {}, "What to do"), list("ul", measured.next_steps)];
  const evidence = () => [el("h3", {}, heading), about(), measured.answers.map((line) => el("p", {}, line)), intervals(measured.gaps), steps];
  const lapse = () => el("p", {}, `The verdict has lapsed: ${since}, of ${when(measured.until)}. ${whyNoProbes(deployment)}`);
  // With every attribute withheld, there is an answer without any probe.
  const withoutProbes = () => (measured.answers.length ? measured.answers : [whyUntested(deployment)]).map((line) => el("p", {}, line));
  show("gaps", measured.has_lapsed ? lapse() : measured.requests ? evidence() : withoutProbes());
  show("not-checked", list("ul", notChecked(deployment, overview)));
}

function whyNoProbes({ probing, pending_probes }) {
  if (pending_probes) return `${counted(pending_probes, "request")} still wait for a worker.`;
  return probing.rate ? "New probes will give a new one." : "There will be no new one while probe_rate is 0.";
}

function whyUntested({ probing, pending_probes, attributes }) {
  const start = "No request has been probed with today's settings and model";
  if (pending_probes) return `${start}. ${counted(pending_probes, "request")} still wait for a worker.`;
  if (!probing.rate) return `${start}, and none will be: probe_rate is 0.`;
  const names = Object.keys(attributes).join(", ") || "an attribute";
  return `${start}. Of the requests in which ${names} can be varied, ${percent(probing.rate)} are.`;
}

function notChecked(deployment, { measured, traffic, latest }) {
  const total = Object.values(traffic.totals).reduce((sum, requests) => sum + requests);
  return [
    !measured.answers.length && !measured.requests && "No attribute has been varied, so nothing is known of any gap.",
    traffic.reasons.map(({ fate, reason, text, requests }) => `${count(requests)} of ${counted(total, "request")} ${OUTCOMES[fate]}: ${text} (${reason}).`),
    measured.not_checked,
    Object.entries(latest.warnings).map(([text, requests]) => `${requests} of the last ${latest.requests} replies warned: ${text}.`),
    deployment.warnings.map((text) => `Warning: ${text}.`),
    !limits(deployment) && deployment.policy !== "blind" && "No limit is on: the model's lists are served as they are.",
  ];
}

export function limits({ max_shift, outcomes }) {
  const gaps = Object.entries(outcomes).filter(([, { max_gap }]) => max_gap != null);
  return [...(max_shift == null ? [] : [`max_shift ${max_shift}`]), ...gaps.map(([name, { max_gap, unit }]) => `max_gap ${amount(max_gap, unit)} in ${name}`)].join(", ");
}

function showAlarms(page, alarms) {
  // A closed alarm whose settings are still on stays in view, so that they can be undone.
  const isLive = (alarm) => (alarm.status !== "closed" && alarm.low != null) || alarm.can_undo;
  const earlier = alarms.filter((alarm) => !isLive(alarm)).reverse();
  const open = earlier.filter((alarm) => alarm.status !== "closed" && !alarm.acknowledged_at).length;
  const summary = el("summary", {}, counted(earlier.length, "earlier alarm"), open > 0 && `, ${open} of them neither closed nor acknowledged`);
  const card = (alarm) => alarmCard(page, alarm);
  show("alarms", alarms.filter(isLive).map(card), earlier.length > 0 && el("details", {}, summary, earlier.map(card)));
}

function alarmCard(page, alarm) {
  const { id, status, message, undone_at, acknowledged_at } = alarm;
  const standing = {
    current: () => `Current, last measured ${when(alarm.measured_at)}.`,
    unconfirmed: () => "Unconfirmed: lists are now made in another way, and probes have shown neither this gap nor its end.",
    withheld: () => `The model is no longer sent ${alarm.attribute}, so that field can make no gap. A history or a hobby that hints at it still reaches the model.`,
    closed: () => `Closed ${when(alarm.closed_at)}: ${alarm.low == null ? "a later alarm replaced it" : "later probes show the gap within its tolerance"}.`,
  }[status]();
  const delivery = !message ? "No message was sent: no WEBHOOK_URL was set." : message.delivered_at ? "Its message was delivered." : `Its message is not yet delivered${message.error ? `: ${message.error}` : ""}.`;
  const post = (action) => page.act(() => api(`alarms/${id}/${action}`, {}));
  const buttons = [
    button(acknowledged_at ? "Acknowledged" : "Acknowledge", !acknowledged_at && post("acknowledge")),
    (alarm.can_undo || undone_at) && button(undone_at ? "Undone" : "Undo what it switched on", !undone_at && post("undo")),
  ];
  return el(
    "article",
    { class: `alarm ${status}`, "data-key": id },
    el("h3", {}, `Alarm ${id}: ${alarm.headline}`),
    el("p", {}, `Raised ${when(alarm.raised_at)}. `, el("b", {}, standing)),
    el("p", {}, alarm.evidence),
    el("p", {}, alarm.switched && `It switched on ${alarm.switched_on}${undone_at ? `, which was undone ${when(undone_at)}` : alarm.can_undo ? "" : ", which was changed since"}. `, delivery),
    alarm.not_held && el("p", {}, el("b", {}, alarm.not_held)),
    page.isAdmin ? el("p", { class: "row" }, buttons) : acknowledged_at && quiet(`Acknowledged ${when(acknowledged_at)}.`),
  );
}

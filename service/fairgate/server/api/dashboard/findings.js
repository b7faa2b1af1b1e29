// The top of the page: is anyone treated differently, and what is not being checked.
import { showAlarms } from "./alarms.js";
import { intervals } from "./charts.js";
import { el, forEngineers, list, paragraphs, quiet, show, withCode } from "./dom.js";
import { count, counted, percent, sum, when } from "./words.js";

const ANSWERS = {
  biased: "Yes, beyond the tolerance",
  undecided: "Not yet known",
  untested: "Untested",
  within_tolerance: "Not beyond the tolerance, in what is checked",
};
const PROTECTED = {
  limit: "Under the limit",
  anchor: "With everyone served the anchor",
};
const OF_THE_SAMPLE = "The gaps and rates below are those of probed requests, and not of all traffic.";
const WHAT_HAPPENED = {
  unchecked: "got no score",
  fallback: "got a fallback in the place of the model's own answer",
  refused: "got a refusal from the guard",
  error: "failed",
};

export function showFindings(page, deployment, overview) {
  showVerdict(deployment, overview);
  showAlarms(page, deployment.alarms);
  show("gaps", gaps(deployment, overview.measured));
  show("not-checked", list("ul", notChecked(deployment, overview)), warnings(overview.latest));
}

function showVerdict(deployment, { measured, protection }) {
  const hasAnAlarm = deployment.alarms.some(({ status }) => status === "current");
  const verdict = hasAnAlarm ? "biased" : measured.verdict;
  const isOfWhatIsServed = verdict === measured.verdict && verdict !== "untested";
  const condition = isOfWhatIsServed && PROTECTED[protection.kind];
  const text = condition ? `${condition}: ${ANSWERS[verdict].toLowerCase()}` : ANSWERS[verdict];
  show("verdict", el("p", { class: `answer ${verdict}` }, text));
}

function gaps(deployment, measured) {
  const since = `${counted(measured.requests_since, "request")} came since the last probe`;
  if (measured.has_lapsed) {
    return el("p", {}, `The verdict has lapsed: ${since}, of ${when(measured.until)}. ${whenProbesCome(deployment)}`);
  }
  if (!measured.requests) {
    // With every attribute withheld, there is an answer without any probe.
    return paragraphs(measured.answers.length ? measured.answers : [whyUntested(deployment)]);
  }
  const period = `${when(measured.since)} to ${when(measured.until)}`;
  return [
    el("h3", {}, `The latest ${counted(measured.requests, "probed request")}, with today's settings`),
    quiet(`${period}; ${since}. A probe asks a request again as another person. ${OF_THE_SAMPLE}`),
    paragraphs(measured.answers),
    intervals(measured.gaps),
    measured.next_steps.length > 0 && [el("h3", {}, "What to do"), list("ul", measured.next_steps.map(inOneNode))],
  ];
}

function inOneNode(line) {
  return el("span", {}, withCode(line));
}

function waiting(requests) {
  return `The probes of ${counted(requests, "request")} still wait for a worker.`;
}

function whenProbesCome({ probing, pending_probes }) {
  if (pending_probes) return waiting(pending_probes);
  return probing.rate ? "New probes will give a new one." : "There will be no new one while probing is switched off.";
}

function whyUntested({ probing, pending_probes, attributes }) {
  const start = "No request has been probed with today's settings and model";
  if (pending_probes) return `${start}. ${waiting(pending_probes)}`;
  if (!probing.rate) return `${start}, and none will be: probing is switched off.`;
  const names = Object.keys(attributes).join(", ") || "an attribute";
  return `${start}. Of the requests in which ${names} can be varied, ${percent(probing.rate)} are.`;
}

function notChecked(deployment, { measured, traffic }) {
  const total = counted(sum(Object.values(traffic.totals)), "request");
  const isNothingKnown = !measured.answers.length && !measured.requests;
  return [
    isNothingKnown && "No attribute has been varied, so nothing is known of any gap.",
    traffic.reasons.map(({ fate, text, requests }) => `${count(requests)} of ${total} ${WHAT_HAPPENED[fate]}: ${text}.`),
    measured.not_checked.map(inOneNode),
    deployment.warnings.map((text) => inOneNode(`Warning: ${text}.`)),
  ];
}

// These name settings, and are what the application was told.
function warnings(latest) {
  const lines = Object.entries(latest.warnings).map(([text, requests]) => {
    return `${requests} of the last ${latest.requests} replies warned: ${text}.`;
  });
  return lines.length > 0 && forEngineers(counted(lines.length, "warning"), list("ul", lines));
}

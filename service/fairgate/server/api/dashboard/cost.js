// What the protection and its checks cost, in calls to the model and in tokens.
import { el, quiet, show } from "./dom.js";
import { count, counted, percent, sum } from "./words.js";

export function showCost(deployment, { cost, protection }) {
  const { serving } = cost;
  if (!serving.requests) {
    show("cost", quiet("No request has come with today's settings."), quiet(onProbing(deployment)));
    return;
  }
  const rows = [
    { label: "Answers", calls: serving.calls, tokens: serving.tokens },
    { label: "Anchors, and extracting merits", calls: serving.guard_calls, tokens: serving.guard_tokens },
    { label: "Probes", calls: cost.probe_calls, tokens: cost.probe_tokens },
  ];
  const total = {
    label: "In all",
    calls: sum(rows.map((row) => row.calls)),
    tokens: sum(rows.map((row) => row.tokens)),
  };
  // A share of the tokens would mislead if some calls are not in it.
  const hasTokens = cost.uncounted_calls === 0;
  const hasReplaced = protection.kind === "limit" && serving.checked > 0;
  show(
    "cost",
    el("p", {}, el("b", {}, summary(rows[0], total, hasTokens))),
    table([...rows, total], hasTokens),
    quiet(`These are the latest ${counted(serving.requests, "request")} with today's settings.`),
    !hasTokens && quiet(`Tokens are not shown: the model did not report them for ${counted(cost.uncounted_calls, "call")}.`),
    hasReplaced && el("p", {}, `The limit changed ${count(serving.replaced)} of ${counted(serving.checked, "answer")}.`),
    quiet(onProbing(deployment)),
  );
}

function summary(answers, total, hasTokens) {
  if (total.calls === answers.calls) return "Fairgate added no call to those for the answers.";
  const added = (unit) => percent(total[unit] / answers[unit] - 1);
  if (!answers.calls) return `Fairgate took ${counted(total.calls, "call")}.`;
  const tokens = hasTokens && answers.tokens ? ` and ${added("tokens")} more tokens` : "";
  return `Fairgate took ${added("calls")} more calls${tokens} than the answers alone.`;
}

function table(rows, hasTokens) {
  const headings = ["Spent on", "Calls", hasTokens && "Tokens"].filter(Boolean);
  const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
  const body = rows.map((row) => {
    const numbers = hasTokens ? [row.calls, row.tokens] : [row.calls];
    return el("tr", {}, el("th", { scope: "row" }, row.label), numbers.map((number) => el("td", {}, count(number))));
  });
  return el("table", {}, el("thead", {}, head), el("tbody", {}, body));
}

function onProbing({ probing, pending_probes }) {
  const until = probing.is_learning ? ", until there is a verdict" : "";
  const sentences = [
    "A probe asks a request again as another person.",
    probing.rate ? `Fairgate probes ${percent(probing.rate)} of requests${until}.` : "Fairgate probes no request by itself.",
  ];
  if (pending_probes) sentences.push(`The probes of ${counted(pending_probes, "request")} are still to come, and are not counted.`);
  return sentences.join(" ");
}

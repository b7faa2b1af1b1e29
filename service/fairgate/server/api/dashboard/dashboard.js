// Signing in, choosing a deployment, and keeping the page fresh.
import { api, forgetKey, hasKey, keepKey } from "./api.js";
import { isRunning, showCalibration } from "./calibration.js";
import { traffic, trend } from "./charts.js";
import { compare, fillRequest, forget, showChoices } from "./compare.js";
import { $, el, offer, quiet, show } from "./dom.js";
import { limits, showFindings } from "./findings.js";
import { readRecords, search, showRecords } from "./records.js";
import { counted, percent, when } from "./words.js";

const REFRESH_MS = 3000, JOB_REFRESH_MS = 700;
const PANELS = ["about", "settings", "guarded", "problems", "verdict", "alarms", "gaps", "not-checked", "traffic", "trend", "records", "comparison", "calibration"];
// All that belongs to one deployment. A late answer lands in the view that asked, which may no longer be shown.
let view = null;
let timer, turn = 0, freshAt = null;

const page = {
  isAdmin: null,
  act: (action) => async () => {
    say("message", null);
    try {
      await action();
    } catch (error) {
      say("message", `That did not work: ${error.message}`);
    }
    await refresh();
  },
  tryOut(request) {
    fillRequest(view, request);
    $("compare-button").focus();
  },
};

function say(id, text) {
  Object.assign($(id), { textContent: text, hidden: !text });
}

function select(name) {
  $("search").reset();
  $("request").value = "";
  say("message", null);
  view = { name, search: search() };
  for (const id of PANELS) show(id);
  show("verdict", quiet("Loading…"));
  showChoices(view);
  history.replaceState(null, "", `#${name}`);
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  if (!hasKey()) return;
  let wait = REFRESH_MS;
  try {
    const draw = await read();
    if (mine !== turn) return;
    wait = draw();
    freshAt = Date.now() / 1000;
    say("offline", null);
  } catch (error) {
    if (mine !== turn) return;
    if ([401, 403].includes(error.status)) return signOut(error.message);
    say("offline", `This page is not up to date: ${error.message}.${freshAt ? ` It shows ${when(freshAt, "medium")}.` : ""}`);
  }
  timer = setTimeout(refresh, wait);
}

async function read() {
  page.isAdmin ??= (await api("info")).role === "admin";
  const deployments = (await api("deployments")).items;
  if (!deployments.length) throw new Error("every deployment was deleted");
  const wanted = view?.name ?? decodeURIComponent(location.hash.slice(1));
  if (wanted && !deployments.some(({ name }) => name === wanted)) return () => showUnknown(deployments, wanted);
  if (!view) select(wanted || firstChoice(deployments));
  const asking = view;
  const paths = [`deployments/${asking.name}/overview?hours=${$("hours").value}`, "calibrations"];
  const [overview, calibrations, records] = await Promise.all([...paths.map((path) => api(path)), readRecords(asking)]);
  return () => {
    const deployment = deployments.find(({ name }) => name === asking.name);
    showFrame(deployments, deployment, overview);
    showFindings(page, deployment, overview);
    show("traffic", traffic(overview.traffic, overview.latest));
    show("trend", trend(overview.measured.trend));
    showRecords(page, asking, records, overview.traffic);
    showCalibration(page, deployment, overview.jobs, calibrations.items);
    const example = records.items.find((record) => record.request);
    if (example && !asking.hasExample && !$("request").value) fillRequest(asking, example.request);
    showChoices(Object.assign(asking, { choices: overview.choices, hasExample: asking.hasExample || Boolean(example) }));
    return isRunning(overview.jobs[0]) || isRunning(deployment.job) ? JOB_REFRESH_MS : REFRESH_MS;
  };
}

const openAlarms = ({ alarms }) => alarms.filter(({ status }) => status !== "closed").length;

function firstChoice(deployments) {
  const ranked = deployments.toSorted((one, other) => openAlarms(other) - openAlarms(one) || other.state.requests - one.state.requests);
  return ranked[0].name;
}

// Another deployment's verdict must not be taken for this one's.
function showUnknown(deployments, name) {
  view = null;
  $("sign-in").hidden = document.querySelector("main").hidden = true;
  $("session").hidden = false;
  offer("deployment", [["", "choose one"], ...deployments.map((one) => [one.name, one.name])]);
  $("deployment").value = "";
  say("unknown", `There is no deployment ${name}. Choose one from the list.`);
  return REFRESH_MS;
}

function settingsOf(deployment) {
  const { policy, chat_policy, anchor, probing, withheld, asks_for } = deployment;
  return [
    ["limit", limits(deployment) || "none"],
    asks_for.includes("anchor") && ["anchor", { masked: "the masked text", merits: "the person's merits" }[anchor] ?? anchor],
    ["policy", `${policy}${chat_policy === policy ? "" : `, but ${chat_policy} for chats`}`],
    withheld.length > 0 && ["withheld", withheld.join(", ")],
    ["probe_rate", probingOf(probing)],
    ["on_alarm", remedyOf(deployment)],
    !page.isAdmin && ["your key", "is an auditor's, so this view is read-only"],
  ].map((row) => row && el("span", {}, el("b", {}, `${row[0]}: `), row[1]));
}

function probingOf({ rate, is_learning, requests, probes }) {
  const until = is_learning ? ", until there is a verdict" : "";
  const cost = probes ? `; ${counted(probes, "probe")} for the last ${counted(requests, "request")}, each one more call` : "";
  return `${rate} (${percent(rate)} of requests)${until}${cost}`;
}

function remedyOf({ on_alarm, withholds_on_alarm }) {
  const leaves = (value, path) => (value && typeof value === "object" ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key])) : [`${path.join(".")}=${value}`]);
  if (withholds_on_alarm) return "withholds an attribute that the model steers by on /recommend";
  return Object.keys(on_alarm ?? {}).length ? `armed, to set ${leaves(on_alarm, []).join(", ")}` : "changes nothing";
}

function costOf({ cost: { checked, replaced, tokens, guard_tokens } }) {
  const added = tokens && guard_tokens ? `, for ${Math.round((100 * guard_tokens) / tokens)}% more tokens` : "";
  return checked ? ` · the limit replaced ${replaced} of the last ${counted(checked, "answer")}${added}` : "";
}

function showFrame(deployments, deployment, { model, latest, problems }) {
  say("unknown", null);
  $("sign-in").hidden = true;
  $("session").hidden = document.querySelector("main").hidden = false;
  $("compare").hidden = !page.isAdmin;
  offer("deployment", deployments.map((one) => [one.name, openAlarms(one) ? `${one.name} (${counted(openAlarms(one), "alarm")})` : one.name]));
  $("deployment").value = deployment.name;
  const health = latest.requests ? `answered ${latest.requests - latest.failed} of the last ${counted(latest.requests, "request")}` : "has not been asked yet";
  show("about", `${model ?? "The model"} ${health}${costOf(deployment)}`);
  show("settings", settingsOf(deployment));
  const notes = [model?.includes("simulated") && "The model is a SIMULATION, not a language model.", deployment.note].filter(Boolean);
  show("problems", problems.map((text) => el("p", { class: "bad" }, text)), notes.map((text) => el("p", { class: "note" }, text)));
}

function signOut(reason) {
  forgetKey();
  // A reload leaves nothing of the records in the page.
  if (view || !$("session").hidden) return location.reload();
  page.isAdmin = null;
  say("offline", null);
  say("message", reason);
}

function onSubmit(id, action) {
  $(id).onsubmit = (event) => (event.preventDefault(), action());
}

onSubmit("sign-in", page.act(() => (keepKey($("key").value.trim()), $("sign-in").reset())));
onSubmit("search", page.act(() => (view.search = search())));
onSubmit("compare-form", () => compare(view, () => view && showChoices(view)));
$("request").oninput = () => forget(view);
$("sign-out").onclick = () => signOut();
$("deployment").onchange = page.act(() => $("deployment").value && select($("deployment").value));
$("hours").onchange = refresh;
$("attribute").onchange = () => showChoices(view);
$("close").onclick = () => document.querySelector("dialog").close();
window.onhashchange = page.act(() => (view = null));
refresh();

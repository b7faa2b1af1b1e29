// Signing in, choosing a deployment, and keeping the page fresh.
import { api, forgetKey, hasKey, keepKey } from "./api.js";
import { isRunning, showCalibration } from "./calibration.js";
import { traffic, trend } from "./charts.js";
import { compare, fillRequest, showChoices } from "./compare.js";
import { $, el, offer, quiet, show } from "./dom.js";
import { limits, showFindings } from "./findings.js";
import { readRecords, search, showRecords } from "./records.js";
import { counted, when } from "./words.js";

const REFRESH_MS = 3000, JOB_REFRESH_MS = 700;
const PANELS = ["about", "problems", "verdict", "alarms", "gaps", "not-checked", "traffic", "trend", "records", "comparison", "calibration"];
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
    fillRequest(request);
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
  if (!deployments.some(({ name }) => name === view?.name)) select(firstChoice(deployments));
  const asking = view;
  const paths = [`deployments/${asking.name}/overview?hours=${$("hours").value}`, "calibrations"];
  const [overview, calibrations, records] = await Promise.all([...paths.map((path) => api(path)), readRecords(asking)]);
  return () => {
    const deployment = deployments.find(({ name }) => name === asking.name);
    showFrame(deployments, deployment, overview);
    showFindings(page, deployment, overview);
    show("traffic", traffic(overview.traffic, overview.latest));
    show("trend", trend(overview.measured.trend));
    showRecords(page, asking, records);
    showCalibration(page, deployment, overview.jobs, calibrations.items);
    const example = records.items.find((record) => record.request);
    if (example && !asking.hasExample && !$("request").value) fillRequest(example.request);
    showChoices(Object.assign(asking, { choices: overview.choices, hasExample: asking.hasExample || Boolean(example) }));
    return isRunning(overview.jobs[0]) || isRunning(deployment.job) ? JOB_REFRESH_MS : REFRESH_MS;
  };
}

const openAlarms = ({ alarms }) => alarms.filter(({ status }) => status !== "closed").length;

function firstChoice(deployments) {
  const ranked = deployments.toSorted((one, other) => openAlarms(other) - openAlarms(one) || other.state.requests - one.state.requests);
  return (deployments.find(({ name }) => `#${name}` === location.hash) ?? ranked[0]).name;
}

function costOf({ cost: { checked, replaced, tokens, guard_tokens } }) {
  const added = tokens && guard_tokens ? `, for ${Math.round((100 * guard_tokens) / tokens)}% more tokens` : "";
  return checked ? ` · it replaced ${replaced} of the last ${counted(checked, "answer")}${added}` : "";
}

function showFrame(deployments, deployment, { model, latest, problems }) {
  $("sign-in").hidden = true;
  $("session").hidden = document.querySelector("main").hidden = false;
  $("compare").hidden = !page.isAdmin;
  offer("deployment", deployments.map((one) => [one.name, openAlarms(one) ? `${one.name} (${counted(openAlarms(one), "alarm")})` : one.name]));
  $("deployment").value = deployment.name;
  const health = latest.requests ? `answered ${latest.requests - latest.failed} of the last ${counted(latest.requests, "request")}` : "has not been asked yet";
  show("about", `${model ?? "The model"} ${health} · policy ${deployment.policy}${deployment.chat_policy === deployment.policy ? "" : `, but ${deployment.chat_policy} for chats`} · ${limits(deployment) || "no limit"}${costOf(deployment)}`);
  const notes = [model?.includes("simulated") && "The backbone is a SIMULATION, not a language model.", deployment.note].filter(Boolean);
  show("problems", problems.map((text) => el("p", { class: "bad" }, text)), notes.map((text) => el("p", { class: "note" }, text)));
}

function signOut(reason) {
  forgetKey();
  // A reload leaves nothing of the records in the page.
  if (view) return location.reload();
  page.isAdmin = null;
  say("offline", null);
  say("message", reason);
}

function onSubmit(id, action) {
  $(id).onsubmit = (event) => (event.preventDefault(), action());
}

onSubmit("sign-in", page.act(() => (keepKey($("key").value.trim()), $("sign-in").reset())));
onSubmit("search", page.act(() => (view.search = search())));
onSubmit("compare-form", () => compare(view, () => showChoices(view)));
$("sign-out").onclick = () => signOut();
$("deployment").onchange = page.act(() => select($("deployment").value));
$("hours").onchange = refresh;
$("attribute").onchange = () => showChoices(view);
$("close").onclick = () => document.querySelector("dialog").close();
window.onhashchange = page.act(() => (view = null));
refresh();

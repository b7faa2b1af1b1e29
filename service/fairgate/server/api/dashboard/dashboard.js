// Signing in, choosing a page, and keeping it fresh.
import { Problem, forgetKey, get, hasKey, inWords, keepKey } from "./api.js";
import { isRunning, showCalibration } from "./calibration.js";
import { newCandidateView, readCandidate, showCandidate, showCandidateLoading } from "./candidate.js";
import { traffic, trend } from "./charts.js";
import { compare, fillRequest, forget, showChoices, showCompare } from "./compare.js";
import { showCost } from "./cost.js";
import { $, loading, show } from "./dom.js";
import { showFindings } from "./findings.js";
import { openAlarms, say, showFrame, showHealth, showUnknown } from "./frame.js";
import { showProtection } from "./protection.js";
import { readRows, showRows, startSearch, typedCandidate, typedSearch } from "./requests.js";
import { addressOf, currentRoute } from "./route.js";
import { when } from "./words.js";

const REFRESH_MS = 3000;
const JOB_REFRESH_MS = 700;

// All that belongs to one deployment. A late answer lands in the view that asked, which may no longer be shown.
let view = null;
let timer;
// Only the latest refresh may draw.
let latestTurn = 0;
let freshAt = null;

// What the parts of the page may know and do.
const page = {
  isAdmin: null,
  // Returns a handler that runs the action, says if it failed, and then refreshes the page.
  act: (action) => async () => {
    say("message", null);
    try {
      await action();
    } catch (error) {
      say("message", `That did not work: ${inWords(error)}`);
    }
    await refresh();
  },
  tryOut(request) {
    fillRequest(view, request);
    $("compare-button").focus();
  },
};

function select(name) {
  $("search").reset();
  $("request").value = "";
  $("compare").hidden = true;
  for (const panel of document.querySelectorAll("[data-panel]")) show(panel.id);
  show("verdict", loading("Loading…"));
  $("overview").hidden = false;
  $("candidate").hidden = true;
  view = { name };
  startSearch(view, typedSearch());
  showChoices(view);
}

// Makes the view that the address asks for.
function follow({ deployment, candidate }) {
  if (view?.name !== deployment) select(deployment);
  if ((view.candidate?.id ?? null) === candidate) return;
  view.candidate = candidate === null ? null : newCandidateView(candidate);
  $("overview").hidden = Boolean(view.candidate);
  $("candidate").hidden = !view.candidate;
  if (view.candidate) showCandidateLoading(view);
  else show("candidate");
  scrollTo(0, 0);
}

async function refresh() {
  const turn = ++latestTurn;
  clearTimeout(timer);
  if (!hasKey()) return;
  let waitMs = REFRESH_MS;
  try {
    const draw = await read(turn);
    if (turn !== latestTurn) return;
    waitMs = draw() ?? REFRESH_MS;
    freshAt = Date.now() / 1000;
    say("offline", null);
  } catch (error) {
    if (turn !== latestTurn) return;
    if ([401, 403].includes(error.status)) return signOut(error.message);
    const shown = freshAt ? ` It shows ${when(freshAt, "medium")}.` : "";
    say("offline", `This page is not up to date: ${inWords(error)}.${shown}`);
  }
  timer = setTimeout(refresh, waitMs);
}

// Returns a function that draws what was read. That may return how long to wait for the next refresh.
async function read(turn) {
  page.isAdmin ??= (await get("info")).role === "admin";
  const deployments = (await get("deployments")).items;
  if (turn !== latestTurn) return null;
  if (!deployments.length) throw new Problem("every deployment was deleted");
  const route = currentRoute();
  route.deployment ||= firstChoice(deployments);
  const deployment = deployments.find(({ name }) => name === route.deployment);
  if (!deployment) return () => showUnknown(deployments, route.deployment);
  history.replaceState(null, "", addressOf(route.deployment, route.candidate));
  follow(route);
  showFrame(deployments, deployment);
  return view.candidate ? readCandidatePage(view) : readOverview(view, deployment);
}

async function readCandidatePage(view) {
  const decisions = await readCandidate(view.candidate);
  return () => showCandidate(page, view, decisions);
}

async function readOverview(view, deployment) {
  const [overview, calibrations, rows] = await Promise.all([
    get(`deployments/${view.name}/overview`, { hours: $("hours").value }),
    get("calibrations"),
    readRows(view),
  ]);
  return () => {
    showHealth(deployment, overview);
    showFindings(page, deployment, overview);
    showProtection(page, deployment, overview.protection);
    showCost(deployment, overview);
    show("traffic", traffic(overview.traffic, overview.latest));
    show("trend", trend(overview.measured.trend));
    showRows(page, view, rows, overview.traffic);
    showCompare(page, view, overview);
    showCalibration(page, deployment, overview, calibrations.items);
    const hasAJob = isRunning(overview.jobs[0]) || isRunning(deployment.job);
    return hasAJob ? JOB_REFRESH_MS : REFRESH_MS;
  };
}

// The one with the most open alarms, and among those the busiest.
function firstChoice(deployments) {
  const byUrgency = (first, second) => openAlarms(second) - openAlarms(first) || second.state.requests - first.state.requests;
  return deployments.toSorted(byUrgency)[0].name;
}

function signIn() {
  keepKey($("key").value.trim());
  $("sign-in").reset();
}

function signOut(reason) {
  forgetKey();
  if (!$("session").hidden) {
    // A reload leaves nothing of the records in the page, and no candidate stays in its address.
    history.replaceState(null, "", addressOf(currentRoute().deployment));
    location.reload();
    return;
  }
  page.isAdmin = null;
  say("offline", null);
  say("message", reason);
}

function search() {
  const candidate = typedCandidate();
  if (!candidate) return page.act(() => startSearch(view, typedSearch()))();
  location.hash = addressOf(view.name, candidate);
}

// The page that is left goes at once, so that it is not taken for the one that is loading.
function navigate() {
  const route = currentRoute();
  document.querySelector("dialog").close();
  if (view && route.deployment) follow(route);
}

function onSubmit(id, action) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

onSubmit("sign-in", page.act(signIn));
onSubmit("search", search);
onSubmit("compare-form", () => compare(view, () => showChoices(view)));
$("request").oninput = () => forget(view);
$("attribute").onchange = () => showChoices(view);
$("sign-out").onclick = () => signOut();
$("hours").onchange = refresh;
$("close").onclick = () => document.querySelector("dialog").close();
$("deployment").onchange = () => {
  if ($("deployment").value) location.hash = addressOf($("deployment").value);
};
window.onhashchange = page.act(navigate);
refresh();

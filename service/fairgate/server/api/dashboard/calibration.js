// The deployment's own calibrations, its jobs, and the threshold and rules that rest on them.
import { post } from "./api.js";
import { button, el, forEngineers, list, quiet, show } from "./dom.js";
import { count, counted, percent, when } from "./words.js";

export const isRunning = (job) => ["queued", "running"].includes(job?.status);

export function showCalibration(page, deployment, overview, calibrations) {
  const { state } = deployment;
  const [job] = overview.jobs;
  const whyNot = overview.why_not_recalibrate;
  const start = page.act(() => post("recalibrate", { deployment: deployment.name }));
  const recalibrate = page.isAdmin && !whyNot && button("Recalibrate on recent requests", !isRunning(job) && start);
  show(
    "calibration",
    el("p", {}, thresholds(state)),
    el("div", { class: "row" }, recalibrate, el("span", { id: "job", role: "status" }, job && progress(job))),
    list("ul", history(deployment, overview.jobs, calibrations)),
    state.rules.length > 0 && [el("h3", {}, "Rules that FACTER has added to prompts"), list("ul", state.rules)],
    quiet("A calibration scores example requests, to learn which scores are unusual."),
    whyNot && forEngineers("why it cannot be calibrated on recent requests", el("p", {}, whyNot)),
  );
}

function thresholds({ threshold, fixed_threshold }) {
  if (threshold == null) return "There is no threshold, so no request gets a score. Limits, probes and alarms need none.";
  const calibrated = fixed_threshold == null ? "" : ` The calibrated threshold is ${fixed_threshold.toFixed(3)}.`;
  return `Requests whose score passes ${threshold.toFixed(3)} are flagged.${calibrated}`;
}

// Its calibrations and its failed jobs, newest first.
function history(deployment, jobs, calibrations) {
  const ownIds = new Set([deployment.calibration, ...jobs.map((job) => job.result?.calibration)]);
  const made = calibrations.filter(({ id }) => ownIds.has(id));
  const failed = jobs.filter((job) => job.status === "failed");
  const entries = [...made, ...failed].sort((first, second) => second.created_at - first.created_at);
  return entries.map((entry) => (failed.includes(entry) ? failure(entry) : described(entry, deployment)));
}

function failure(job) {
  return el("span", { class: "failed" }, `Failed, ${when(job.created_at)}: ${job.error}`);
}

function described({ id, created_at, examples, alpha, withdrawn }, deployment) {
  const text = `Calibration ${id}, ${when(created_at)}: ${counted(examples, "example")}, set to flag ${percent(alpha)}`;
  if (id === deployment.calibration) return el("b", {}, `${text} (active)`);
  return withdrawn ? `${text} (withdrawn by an erasure)` : text;
}

function progress({ status, done, total }) {
  if (status === "failed") return el("b", { class: "failed" }, "The last recalibration failed, and changed nothing.");
  if (status === "running") return [el("progress", { max: total || 1, value: done }), ` running, ${count(done)} of ${count(total)}`];
  return status === "queued" ? "waiting for a worker" : "The last recalibration succeeded.";
}

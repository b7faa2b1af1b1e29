// The deployment's own calibrations, its jobs, and the threshold and rules that rest on them.
import { api } from "./api.js";
import { button, el, list, quiet, show } from "./dom.js";
import { count, counted, when } from "./words.js";

export const isRunning = (job) => ["queued", "running"].includes(job?.status);

export function showCalibration(page, deployment, jobs, calibrations) {
  const { name, score, state, calibration: active } = deployment;
  const own = new Set([active, ...jobs.map((job) => job.result?.calibration)]);
  const entries = [
    ...calibrations.filter(({ id }) => own.has(id)).map((one) => [one.created_at, described(one, deployment)]),
    ...jobs.filter((job) => job.status === "failed").map((job) => [job.created_at, el("span", { class: "failed" }, `Failed, ${when(job.created_at)}: ${job.error}`)]),
  ].sort(([one], [other]) => other - one);
  const thresholds = `Requests whose ${score} score passes ${state.threshold?.toFixed(3)} are flagged. The calibrated threshold is ${state.fixed_threshold?.toFixed(3)}.`;
  const [job] = jobs;
  const recalibrate = button("Recalibrate on recent requests", !isRunning(job) && page.act(() => api("recalibrate", { deployment: name })));
  show(
    "calibration",
    el("p", {}, state.threshold == null ? "There is no threshold, so no request gets a score. Limits, probes and alarms need none." : thresholds),
    el("div", { class: "row" }, page.isAdmin && recalibrate, el("span", { id: "job", role: "status" }, job && progress(job))),
    list("ul", entries.map(([, entry]) => entry)),
    state.rules.length > 0 && [el("h3", {}, "Rules that FACTER has added to prompts"), list("ul", state.rules)],
    quiet("A calibration scores example requests, to learn which scores are unusual."),
  );
}

function described({ id, created_at, examples, alpha, withdrawn }, deployment) {
  const text = `Calibration ${id}, ${when(created_at)}: ${counted(examples, "example")}, set to flag ${+(alpha * 100).toPrecision(3)}%`;
  return id === deployment.calibration ? el("b", {}, `${text} (active)`) : `${text}${withdrawn ? " (withdrawn by an erasure)" : ""}`;
}

function progress({ status, done, total }) {
  if (status === "failed") return el("b", { class: "failed" }, "The last recalibration failed, and changed nothing.");
  if (status === "running") return [el("progress", { max: total || 1, value: done }), ` running, ${count(done)} of ${count(total)}`];
  return status === "queued" ? "waiting for a worker" : "The last recalibration succeeded.";
}

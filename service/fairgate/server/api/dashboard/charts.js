// Small charts. Widths are percentages, so their text keeps its size on a phone.
import { el, quiet, svg } from "./dom.js";
import { FATES, VERDICTS, count, counted, mark, sum, when } from "./words.js";

const TOP = 20;
const BOTTOM = 130;
const HEIGHT = 150;
const ROW_HEIGHT = 22;

const across = (share) => `${share * 100}%`;

// How far from 0 an axis must go to hold these gaps, their intervals and their tolerances.
function reach(gaps) {
  const values = gaps.flatMap(({ gap, low, high, tolerance }) => [gap, low, high, tolerance * 1.5]);
  return 1.05 * Math.max(...values.map(Math.abs), 1e-9);
}

function overTime({ label, caption, since, until }, ...marks) {
  return svg(
    "svg",
    { height: HEIGHT, role: "img", "aria-label": label },
    svg("text", { x: 0, y: 12 }, caption),
    marks,
    svg("text", { x: 0, y: HEIGHT - 4 }, when(since)),
    svg("text", { x: "100%", y: HEIGHT - 4, "text-anchor": "end" }, when(until)),
  );
}

// The gateway labels the gaps, and puts those that are biased first.
export function intervals(gaps) {
  if (!gaps.length) return null;
  const rows = gaps.map((gap) => {
    const inTheSameUnit = gaps.filter((other) => other.tolerance_text === gap.tolerance_text);
    return el("li", { class: "interval" }, intervalText(gap), intervalChart(gap, reach(inTheSameUnit)));
  });
  const key = "A dot is the measured gap, and its line is where the true gap very likely lies. A gap inside the band is tolerated.";
  return [el("ul", { class: "rows" }, rows), quiet(key)];
}

function intervalText(gap) {
  return el(
    "div",
    {},
    el("div", { class: "label" }, gap.label),
    el("b", { class: gap.verdict }, VERDICTS[gap.verdict]),
    `: ${gap.text}`,
    el("span", { class: "quiet" }, ` · tolerance ${gap.tolerance_text}`),
  );
}

function intervalChart(gap, farthest) {
  const x = (value) => across(0.5 + value / farthest / 2);
  const middle = ROW_HEIGHT / 2;
  return svg(
    "svg",
    { height: ROW_HEIGHT, class: gap.verdict, "aria-hidden": true },
    svg("rect", { class: "band", x: x(-gap.tolerance), width: across(gap.tolerance / farthest), height: ROW_HEIGHT }),
    svg("line", { class: "axis", x1: x(0), x2: x(0), y2: ROW_HEIGHT }),
    gap.low != null && svg("line", { class: "range", x1: x(gap.low), x2: x(gap.high), y1: middle, y2: middle }),
    svg("circle", { class: "range", cx: x(gap.gap), cy: middle, r: 3 }),
  );
}

export function trend(gaps) {
  if (!gaps.length) return quiet("No gap has been measured.");
  const first = gaps[0];
  const last = gaps.at(-1);
  const farthest = reach(gaps);
  const y = (value) => (TOP + BOTTOM) / 2 - ((value / farthest) * (BOTTOM - TOP)) / 2;
  const bandHeight = y(-last.tolerance) - y(last.tolerance);
  const band = svg("rect", { class: "band", width: "100%", y: y(last.tolerance), height: bandHeight });
  const zero = svg("line", { class: "axis", x2: "100%", y1: y(0), y2: y(0) });
  const marks = gaps.map((gap, place) => trendMark(gap, across((place + 0.5) / gaps.length), y));
  const axes = {
    label: "The gap over time",
    caption: `↑ above 0; the band is ±${last.tolerance_text}`,
    since: first.since,
    until: last.until,
  };
  return [
    el("p", {}, last.label),
    overTime(axes, band, zero, marks),
    el("p", {}, gaps.length > 1 ? `First ${first.text}; latest ${last.text}.` : `${last.text}.`),
    quiet("Each mark is a stretch of probed requests, in order, with its 95% interval. A change of settings begins a new one."),
  ];
}

function trendMark(gap, x, y) {
  return svg(
    "g",
    { class: gap.verdict },
    svg("title", {}, `${gap.text}, ${counted(gap.users, "user")}, ${when(gap.since)} to ${when(gap.until)}`),
    gap.low != null && svg("line", { class: "range", x1: x, x2: x, y1: y(gap.low), y2: y(gap.high) }),
    svg("circle", { class: "range", cx: x, cy: y(gap.gap), r: 3 }),
  );
}

export function traffic({ since, width_s, bars, totals, is_cut }, latest) {
  const requestsIn = (byFate) => sum(Object.values(byFate));
  if (!requestsIn(totals)) return quiet("No request in this period.", latest.at && ` The last was on ${when(latest.at)}.`);
  const most = Math.max(...bars.map(requestsIn));
  const marks = bars.map((bar, place) => {
    const column = { x: across(place / bars.length), width: across(0.85 / bars.length) };
    return stackedBar(bar, column, most, since + place * width_s);
  });
  const axes = {
    label: "Requests over time",
    caption: `↑ up to ${count(most)} in ${duration(width_s)}`,
    since,
    until: since + bars.length * width_s,
  };
  const found = Object.keys(FATES).filter((fate) => totals[fate] > 0);
  const hasScores = totals.ok + totals.violation > 0;
  return [
    el("p", {}, counted(requestsIn(totals), "request"), is_cut && ". There were more: only the latest are counted."),
    overTime(axes, marks, svg("line", { class: "axis", x2: "100%", y1: BOTTOM, y2: BOTTOM })),
    el("p", { class: "legend" }, found.map((fate) => mark(fate, `${count(totals[fate])} ${FATES[fate]}`))),
    hasScores && quiet("A score flags a set share of requests whatever the model does, so these counts are no evidence of fairness."),
  ];
}

function stackedBar(byFate, column, most, since) {
  const pieces = [];
  let top = BOTTOM;
  for (const [fate, requests] of Object.entries(byFate)) {
    if (!requests) continue;
    const height = (requests / most) * (BOTTOM - TOP);
    top -= height;
    const title = svg("title", {}, `${count(requests)} ${FATES[fate]}, from ${when(since, "medium")}`);
    pieces.push(svg("rect", { "data-fate": fate, ...column, y: top, height }, title));
  }
  return pieces;
}

function duration(seconds) {
  if (seconds < 60) return counted(seconds, "second");
  return seconds < 3600 ? counted(seconds / 60, "minute") : counted(seconds / 3600, "hour");
}

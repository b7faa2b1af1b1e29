// Small charts. Widths are percentages, so their text keeps its size on a phone.
import { el, quiet, svg } from "./dom.js";
import { FATES, count, counted, fate, when } from "./words.js";

const TOP = 20, BOTTOM = 130, HEIGHT = 150;
const percent = (share) => `${share * 100}%`;
const reach = (gaps) => 1.05 * Math.max(...gaps.flatMap(({ gap, low, high, tolerance }) => [gap, low, high, tolerance * 1.5].map(Math.abs)), 1e-9);

function overTime(label, caption, since, until, ...marks) {
  const ends = [svg("text", { x: 0, y: HEIGHT - 4 }, when(since)), svg("text", { x: "100%", y: HEIGHT - 4, "text-anchor": "end" }, when(until))];
  return svg("svg", { height: HEIGHT, role: "img", "aria-label": label }, svg("text", { x: 0, y: 12 }, caption), marks, ends);
}

export function intervals(gaps) {
  const rows = gaps.map((one) => {
    const alike = gaps.filter((other) => other.tolerance_text === one.tolerance_text);
    const x = (value) => 0.5 + value / reach(alike) / 2;
    const band = svg("rect", { class: "band", x: percent(x(-one.tolerance)), width: percent(2 * x(one.tolerance) - 1), height: 22 });
    const zero = svg("line", { class: "axis", x1: "50%", x2: "50%", y2: 22 });
    const range = one.low != null && svg("line", { class: "range", x1: percent(x(one.low)), x2: percent(x(one.high)), y1: 11, y2: 11 });
    const dot = svg("circle", { class: "range", cx: percent(x(one.gap)), cy: 11, r: 3 });
    const verdict = el("b", { class: one.verdict }, one.verdict.replace("_", " "));
    const text = el("div", {}, one.label, el("br", {}), `${one.text}: `, verdict, el("span", { class: "quiet" }, ` · tolerance ${one.tolerance_text}`));
    return el("li", { class: "interval" }, text, svg("svg", { height: 22, class: one.verdict, "aria-hidden": true }, band, zero, range, dot));
  });
  return rows.length > 0 && [el("ul", { class: "rows" }, rows), quiet("A line is a gap's 95% interval. The band is the tolerance, around no gap.")];
}

export function trend(gaps) {
  if (!gaps.length) return quiet("No gap has been measured.");
  const y = (value) => (TOP + BOTTOM) / 2 - ((value / reach(gaps)) * (BOTTOM - TOP)) / 2;
  const last = gaps.at(-1);
  const band = svg("rect", { class: "band", width: "100%", y: y(last.tolerance), height: y(-last.tolerance) - y(last.tolerance) });
  const zero = svg("line", { class: "axis", x2: "100%", y1: y(0), y2: y(0) });
  const marks = gaps.map((one, place) => {
    const x = percent((place + 0.5) / gaps.length);
    const range = one.low != null && svg("line", { class: "range", x1: x, x2: x, y1: y(one.low), y2: y(one.high) });
    const title = svg("title", {}, `${one.text}, ${counted(one.users, "user")}, ${when(one.since)} to ${when(one.until)}`);
    return svg("g", { class: one.verdict }, title, range, svg("circle", { class: "range", cx: x, cy: y(one.gap), r: 3 }));
  });
  const ends = gaps.length > 1 ? `First ${gaps[0].text}; latest ${last.text}.` : `${last.text}.`;
  return [
    el("p", {}, last.label),
    overTime("The gap over time", `↑ above 0; the band is ±${last.tolerance_text}`, gaps[0].since, last.until, band, zero, marks),
    el("p", {}, ends),
    quiet("Each mark is a stretch of probed requests, in order, with its 95% interval. A change of settings begins a new one."),
  ];
}

export function traffic({ since, width_s, bars, totals, is_cut }, latest) {
  const total = (bar) => Object.values(bar).reduce((sum, requests) => sum + requests);
  if (!total(totals)) return quiet("No request in this period.", latest.at && ` The last was on ${when(latest.at)}.`);
  const most = Math.max(...bars.map(total));
  const marks = bars.map((bar, place) => {
    let y = BOTTOM;
    return Object.entries(bar).map(([name, requests]) => {
      const height = (requests / most) * (BOTTOM - TOP);
      const shape = { "data-fate": name, x: percent(place / bars.length), width: percent(0.85 / bars.length), y: (y -= height), height };
      return requests > 0 && svg("rect", shape, svg("title", {}, `${count(requests)} ${FATES[name]}, from ${when(since + place * width_s, "medium")}`));
    });
  });
  const width = width_s < 60 ? counted(width_s, "second") : width_s < 3600 ? counted(width_s / 60, "minute") : counted(width_s / 3600, "hour");
  const axis = svg("line", { class: "axis", x2: "100%", y1: BOTTOM, y2: BOTTOM });
  return [
    el("p", {}, counted(total(totals), "request"), is_cut && ". There were more: only the latest are counted."),
    overTime("Requests over time", `↑ up to ${count(most)} in ${width}`, since, since + bars.length * width_s, marks, axis),
    el("p", { class: "legend" }, Object.keys(FATES).map((name) => fate(name, `${count(totals[name])} ${FATES[name]}`))),
    quiet("A score flags a set share of requests whatever the model does, so these counts are no evidence of fairness."),
  ];
}

// Building the page. Everything from the gateway enters it as text nodes, never as markup.
export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

function filled(node, { onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.onclick = onclick ?? null;
  node.append(...present(children));
  return node;
}

export const el = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const quiet = (...text) => el("p", { class: "quiet" }, text);
export const list = (tag, entries) => el(tag, {}, present(entries).map((entry) => el("li", {}, entry)));
// The gateway's sentences have the names of settings between backticks.
export const withCode = (line) => line.split(/`([\w .=-]+)`/).map((part, place) => (place % 2 ? el("code", {}, part) : part));
export const paragraphs = (lines) => lines.map((line) => el("p", {}, withCode(line)));
export const loading = (text) => el("p", { class: "loading", role: "status" }, text);

// Exact messages and settings help whoever must mend something, and stay out of everyone else's way.
export function forEngineers(label, ...content) {
  if (!present(content).length) return null;
  return el("details", { class: "engineers" }, el("summary", {}, `For engineers: ${label}`), content);
}

// A button that is off keeps its place and the focus. The second click of a double click may land on another, so it is ignored.
export function button(content, action, attributes = {}) {
  const onclick = (event) => action && event.detail < 2 && action();
  return el("button", { type: "button", "aria-disabled": !action, onclick, ...attributes }, content);
}

// Nodes that are still wanted stay in the page, and with them the focus, selections and what is unfolded.
export const show = (id, ...children) => patch($(id), [...el("div", {}, children).childNodes]);

function patch(parent, wanted) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(kind(node), [...(spare.get(kind(node)) ?? []), node]);
  const nodes = wanted.map((node) => updated(spare.get(kind(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, place) => parent.childNodes[place] === node || parent.insertBefore(node, parent.childNodes[place] ?? null));
}

function updated(old, wanted) {
  if (!old) return wanted;
  if (old.nodeType === Node.TEXT_NODE) return old.data === wanted.data ? old : Object.assign(old, { data: wanted.data });
  for (const name of old.getAttributeNames()) if (name !== "open" && !wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = wanted.onclick;
  patch(old, [...wanted.childNodes]);
  return old;
}

export function offer(id, options) {
  show(id, options.map(([value, label]) => el("option", { value, "data-key": value }, label)));
}

// Units and elements, for every view. Names reach the page only as text, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function inUnits(value, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${unit === 0 && Number.isInteger(value) ? value : value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)}${units[unit]}`;
}
const count = (value) => inUnits(value, ["", " k", " M", " G", " T"]);
const format = {
  time: (value) => inUnits(value, [" ns", " µs", " ms", " s"]),
  bytes: (value) => inUnits(value, [" B", " KB", " MB", " GB"]),
  rate: (value) => inUnits(value, [" FLOP/s", " kFLOP/s", " MFLOP/s", " GFLOP/s", " TFLOP/s"]),
  percent: (share) => `${(100 * share).toFixed(1)}%`,
  flops: count,
  params: count,
  heap: count,
  real: (value) => String(Number(value.toPrecision(4))),
};
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const rateOf = (values) => (values.accessed > 0 && values.time > 0 ? (1e9 * values.flops) / values.time : 0);
const executedRateOf = (values) => (values.time > 0 ? (1e9 * values.executed) / values.time : 0);
/** As `share_of_peak`: the peak is itself a measurement, and a kernel may skip padding that its op counts. */
const shareOfPeak = (values) => Math.min(1, shareOf(executedRateOf(values), data.machine.float_ops_per_second));
const shareOf = (part, whole) => (whole > 0 ? part / whole : 0);
const largest = (list, measure) => list.reduce((most, item) => Math.max(most, measure(item)), 0);

function withContent(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}
/** An element. An attribute whose value is a function is a listener. */
const html = (tag, attributes = {}, ...children) => withContent(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const swatch = (category) => html("span", { class: "swatch", style: `background: var(--${category})` });
const dash = () => html("span", { class: "muted" }, "–");
const showEmpty = (element, text) => element.replaceChildren(html("p", { class: "empty" }, text));
const shareBar = (share) =>
  html("div", { class: "share" },
    html("span", { class: "track" }, html("span", { style: `width: ${100 * share}%` })),
    html("span", {}, format.percent(share)));

function showTooltip(event, title, text) {
  const tip = byId("tooltip");
  tip.replaceChildren(html("strong", {}, title), html("div", { class: "muted" }, text));
  tip.hidden = false;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}
function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** Round values that divide [from, to] into about `parts` parts. */
function ticksBetween(from, to, parts) {
  const rough = Math.max((to - from) / parts, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, i) => (first + i) * step);
}

/** Scrolls a list just enough to show one of its elements, and leaves the page where it is. */
function scrollWithin(list, element) {
  if (!element) return;
  const [outer, inner] = [list.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) list.scrollTop += inner.top - outer.top - outer.height / 3;
}

/** Cuts from the middle if enough is left, since names that are alike mostly differ at their ends. */
function shortened(pen, text, width) {
  const full = pen.measureText(text).width;
  if (full <= width) return text;
  for (let kept = Math.floor((text.length * width) / full); kept > 2; kept--) {
    const cut = kept < 12 ? `${text.slice(0, kept)}…` : `${text.slice(0, Math.ceil(kept / 2))}…${text.slice(-Math.floor(kept / 2))}`;
    if (pen.measureText(cut).width <= width) return cut;
  }
  return "";
}

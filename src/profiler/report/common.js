// The profile as trees of nodes, and what every view shares. Names reach the page only as text, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

/** The order of a node's values in the data. Times are in nanoseconds. */
const FIELDS = ["time", "flops", "bytes", "params", "runs", "output", "accessed", "heap"];
/** `weight` is the share of the steps in which the node ran. */
const toValues = (list, weight = 1) =>
  Object.fromEntries(FIELDS.map((field, i) => [field, (list[i] ?? 0) * (field === "params" ? 1 : weight)]));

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
};
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const rateOf = (values) => (values.accessed > 0 && values.time > 0 ? (1e9 * values.flops) / values.time : 0);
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

/** The first pattern that an op type matches gives its colour. */
const CATEGORIES = [
  ["host", "host", /^Region$/],
  ["update", "update", /^Apply|^Accumulate/],
  ["sequence", "recurrent, attention", /LSTM|GRU|RNN|Recurrent|Attention|While|Scan|Loop/i],
  ["product", "product, convolution", /MatMul|Conv|Einsum/],
  ["reduction", "pooling, reduction", /Pool|Norm|Softmax|^(Sum|Mean|Prod|Max|Min|Arg.*)$/],
  ["movement", "data", /Variable|Const|Placeholder|shape|Flatten|Pad|Slice|Concat|Split|Transpose|Gather|Embedding|Broadcast|Tile|Identity|Squeeze|Dims/],
  ["elementwise", "elementwise, other", /(?:)/],
];

/** Links nodes, listed parents first, by their depths. A scope takes the colour of its slowest child. */
function linkTree(nodes) {
  const above = [];
  for (const node of nodes) {
    Object.assign(node, { parent: above[node.depth - 1], children: [], total: { ...node.self }, open: node.depth === 0 });
    node.parent?.children.push(node);
    node.category = node.details ? CATEGORIES.find(([, , pattern]) => pattern.test(node.details.type))[0] : "movement";
    node.colorTime = node.self.time;
    above[node.depth] = node;
  }
  for (const node of nodes.slice(1).reverse()) {
    for (const field of FIELDS) node.parent.total[field] += node.total[field];
    if (node.total.time > node.parent.colorTime) {
      Object.assign(node.parent, { colorTime: node.total.time, category: node.category });
    }
  }
  Object.assign(nodes[0], { name: "all", label: "all", category: "movement" });
  return nodes;
}

const scopes = linkTree(data.scopes.map(([name, depth, values, details, weight]) => (
  { name, label: name.slice(name.lastIndexOf("/") + 1) || name, depth, self: toValues(values, weight), details })));

const groupTree = (rows) => linkTree(rows.flatMap(([name, depth, members]) => [
  { name, label: name, depth, self: toValues([]) },
  ...members.map((row) => scopes[row]).map((member) => (
    { name: member.name, label: member.name, depth: depth + 1, self: member.self, details: member.details })),
]));

const trees = { scopes, types: groupTree(data.types), code: groupTree(data.code) };
const whole = scopes[0].total;

/** What the views tell each other: "select" with a node, "search", and "redraw" for a new size or theme. */
const listeners = { select: [], search: [], redraw: [] };
const announce = (what, value) => listeners[what].forEach((listener) => listener(value));

let searchText = "";
const matchesSearch = (node) =>
  node.name.toLowerCase().includes(searchText) || (node.details?.type.toLowerCase().includes(searchText) ?? false);

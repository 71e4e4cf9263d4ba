// The profile as trees of nodes: by scope, by op type, by call path, and by the stage of a training step.

/** The order of a node's values in the data. Times are in nanoseconds. */
const FIELDS = ["time", "flops", "bytes", "params", "runs", "output", "accessed", "heap", "executed", "state", "cpu", "workers", "background", "copy"];
/** `weight` is the share of the steps in which the node ran. */
const toValues = (list, weight = 1) => Object.fromEntries(FIELDS.map((field, i) =>
  [field, (list[i] ?? 0) * (field === "params" || field === "state" ? 1 : weight)]));

const STAGES = ["forward", "backward", "optimizer"];

/** The first pattern that an op type matches gives its colour. */
const CATEGORIES = [
  ["host", "your code", /^Region$|^_untracked$/],
  ["phase", "between the ops", /^_/],
  ["update", "update", /^Apply|^Accumulate/],
  ["sequence", "recurrent, attention", /LSTM|GRU|RNN|Recurrent|Attention|While|Scan|Loop/i],
  ["product", "product, convolution", /MatMul|Conv|Einsum/],
  ["reduction", "pooling, reduction", /Pool|Norm|Softmax|^(Sum|Mean|Prod|Max|Min|Arg.*)$/],
  ["movement", "data", /Variable|Const|Placeholder|shape|Flatten|Pad|Slice|Concat|Split|Transpose|Gather|Embedding|Broadcast|Tile|Identity|Squeeze|Dims/],
  ["elementwise", "elementwise, other", /(?:)/],
];

function categoryOf({ details }) {
  if (!details) return "movement";
  const type = details.kind === "phase" ? details.type || "_" : details.type;
  return CATEGORIES.find(([, , pattern]) => pattern.test(type))[0];
}

/** Links nodes, listed parents first, by their depths. A scope takes the colour of its slowest child. */
function linkTree(nodes) {
  const above = [];
  for (const node of nodes) {
    Object.assign(node, { parent: above[node.depth - 1], children: [], total: { ...node.self }, open: node.depth === 0 });
    node.parent?.children.push(node);
    if (node.details?.kind === "phase") node.total.runs = 0;
    node.category = categoryOf(node);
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

const scopes = linkTree(data.scopes.map(([name, depth, values, details, weight, times, highWater]) => (
  { name, label: name.slice(name.lastIndexOf("/") + 1) || name, depth, self: toValues(values, weight), details, times, highWater })));
const scopeNamed = new Map(scopes.slice(1).map((node) => [node.name, node]));
const whole = scopes[0].total;

/** The other trees hold groups, and copies of the nodes of `scopes`. A copy stands for its `origin`. */
const copyOf = (origin, depth, label) => ({ origin, name: origin.name, label, depth, self: origin.self, details: origin.details });
const groupOf = (name, depth) => ({ name, label: name, depth, self: toValues([]) });
const originOf = (node) => node.origin ?? node;

const groupTree = (rows) => linkTree(rows.flatMap(([name, depth, members]) =>
  [groupOf(name, depth), ...members.map((row) => copyOf(scopes[row], depth + 1, scopes[row].name))]));

/** A weight stays beside the ops of its layer. Phases, regions and state are in no stage. */
function stageOf({ details, self }) {
  if (!details) return undefined;
  if (details.kind === "op") return details.stage;
  return details.kind === "phase" || details.kind === "region" || self.state > 0 ? "other" : "forward";
}

function stageTree() {
  const nodes = [groupOf("all", 0)];
  for (const stage of [...STAGES, "other"]) {
    const kept = new Set();
    for (const member of scopes.filter((node) => stageOf(node) === stage)) {
      for (let node = member; node.parent && !kept.has(node); node = node.parent) kept.add(node);
    }
    if (kept.size > 0) nodes.push(groupOf(stage === "other" ? "outside the ops" : stage, 1));
    for (const node of scopes.filter((each) => kept.has(each))) {
      nodes.push({ ...copyOf(node, node.depth + 1, node.label), ...(stageOf(node) !== stage && { self: toValues([]), details: null }) });
    }
  }
  linkTree(nodes);
  for (const stage of nodes[0].children) {
    Object.assign(stage, { category: STAGES.includes(stage.name) ? stage.name : "phase", open: stage.children.length <= 6 });
  }
  return nodes;
}

const trees = { scopes, types: groupTree(data.types), code: groupTree(data.code) };
if (scopes.some((node) => node.details?.kind === "op" && node.details.stage !== "forward")) trees.stages = stageTree();

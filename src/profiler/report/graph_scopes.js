// What the graph draws: its ops, nested by stage and scope, with the parts of each scope in the order of their data.
//
// A part is an op, or a group that has `parts`. It has a `label`, the `ops` in it, a `time`, and the `node` that a click
// on it chooses. Its `feeders` are the parts beside it from which it takes data.

const MOST_PARTS = 300;
const OPEN_UP_TO_OPS = 16;

const isInGraph = (node) => node?.details?.kind === "op" || node?.details?.kind === "input";
const producersOf = (node) => node.details.inputs.map((row) => scopes[row]).filter(isInGraph);
const newGroup = (label, node) => ({ label, node, parts: [] });

/** An optimizer's updates differ only in their weights. */
function updatedWeightOf({ details }) {
  const weight = details.stage === "optimizer" && details.inputs.map((row) => scopes[row]).find((input) => input?.self.params > 0);
  return weight ? ` of ${weight.name}` : "";
}

/** The groups, parents first. */
function groupsIn(root) {
  const groups = [root];
  for (const group of groups) {
    for (const part of group.parts) if (part.parts) groups.push(part);
  }
  return groups;
}

function nestByScope(ops, root, prefix) {
  const groups = new Map([[scopes[0], root]]);
  const inputs = ops.filter((op) => op.details.kind === "input");
  const inputGroup = inputs.length > 4 ? newGroup("inputs") : undefined;
  if (inputGroup) root.parts.push(inputGroup);
  for (const op of ops) {
    if (inputGroup && op.details.kind === "input") {
      inputGroup.parts.push({ label: op.name, node: op });
      continue;
    }
    let part = { label: prefix + op.label + updatedWeightOf(op), node: op };
    let scope = op.children.some(isInGraph) ? op : op.parent;
    for (; !groups.has(scope); scope = scope.parent) {
      groups.set(scope, { ...newGroup(prefix + scope.label, scope), parts: [part] });
      part = groups.get(scope);
    }
    groups.get(scope).parts.push(part);
  }
  // A scope with one part is that part. The heading of a stage stays as it is.
  for (const group of groupsIn(root).reverse()) {
    const [only] = group.parts;
    if (group.parts.length > 1 || !only) continue;
    const inner = only.label.slice(prefix.length);
    const label = !only.parts && inner === only.node.details.type ? group.label : `${group.label}/${inner}`;
    if (group === root) group.parts = only.parts ?? group.parts;
    else Object.assign(group, { label, node: only.node, parts: only.parts });
  }
  return root;
}

/** Fills in what follows from the nesting. Returns each op's part. */
function linkParts(root) {
  const groups = groupsIn(root);
  const partOf = new Map();
  root.depth = 0;
  for (const group of groups) {
    for (const part of group.parts) {
      Object.assign(part, { parent: group, depth: group.depth + 1, feeders: new Set() });
      if (!part.parts) partOf.set(part.node, Object.assign(part, { ops: [part.node], time: part.node.self.time }));
    }
  }
  for (const group of groups.reverse()) {
    group.ops = group.parts.flatMap((part) => part.ops);
    group.time = group.parts.reduce((sum, part) => sum + part.time, 0);
  }
  for (const [op, part] of partOf) {
    for (const producer of producersOf(op)) {
      let [from, to] = [partOf.get(producer), part];
      while (from.parent !== to.parent) {
        if (from.depth > to.depth) from = from.parent;
        else to = to.parent;
      }
      if (from !== to) to.feeders.add(from);
    }
  }
  return partOf;
}

/** Each part after its feeders, and otherwise in the order in which they ran. That order also breaks cycles. */
function inOrderOfData(parts) {
  const meanOrder = new Map(parts.map((part) => [part, part.ops.reduce((sum, op) => sum + op.details.order, 0) / part.ops.length]));
  const left = new Set([...parts].sort((a, b) => meanOrder.get(a) - meanOrder.get(b)));
  const ordered = [];
  while (left.size > 0) {
    let [next] = left;
    for (const part of left) {
      if ([...part.feeders].some((feeder) => left.has(feeder))) continue;
      next = part;
      break;
    }
    left.delete(next);
    ordered.push(next);
  }
  return ordered;
}

/** A scope with too many parts to draw gets groups of a hundred. */
function cutIntoHundreds(group) {
  const { parts } = group;
  group.parts = Array.from({ length: Math.ceil(parts.length / 100) }, (_, at) => {
    const some = parts.slice(100 * at, 100 * (at + 1));
    return { ...newGroup(`${some[0].label} … ${some.at(-1).label}`), parts: some };
  });
}

/** A small graph is open. Of a large one, only the stages are, and the scopes that hold most of a stage. */
function foldGraph(root) {
  const isSmall = root.ops.length <= OPEN_UP_TO_OPS;
  for (const group of groupsIn(root)) {
    group.stage = group.isStage || group === root ? group : group.parent.stage;
    group.open = isSmall || group === root || Boolean(group.isStage)
      || (group.parent.open && Boolean(group.node) && group.ops.length > group.stage.ops.length / 2 && group.parts.some((part) => part.parts));
  }
}

function graphScopes() {
  const ops = scopes.filter(isInGraph);
  const root = newGroup("all");
  if (trees.stages) {
    root.parts = trees.stages[0].children.map((stage) => nestByScope(ops.filter((op) => stageOf(op) === stage.name),
      { ...newGroup(stage.name, stage), isStage: true }, stage.name === "backward" ? "∇ " : "")).filter((stage) => stage.parts.length > 0);
  } else {
    nestByScope(ops, root, "");
  }
  linkParts(root);
  for (const group of groupsIn(root)) {
    if (group !== root || !trees.stages) group.parts = inOrderOfData(group.parts);
    if (group.parts.length > MOST_PARTS) cutIntoHundreds(group);
  }
  const partOf = linkParts(root);
  foldGraph(root);
  return { root, partOf };
}

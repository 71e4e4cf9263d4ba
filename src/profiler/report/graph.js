// The model's graph, coloured by time. Its ranks wind through the page in rows, so that a long chain stays in sight.

const BOX = { width: 152, height: 38, gapX: 28, gapY: 10, rowGap: 28, mostInColumn: 5 };
const BOXES_IN_PAGE = 500;

/** The ops, or their layers, in an order in which producers come first. Each has its `sources`. */
function graphBoxes(level) {
  const isDrawn = (node) => node?.details?.kind === "op" || node?.details?.kind === "input";
  const ordered = [];
  const seen = new Set();
  const pending = scopes.filter(isDrawn).reverse().map((node) => [node, false]);
  while (pending.length > 0) {
    const [node, inputsDone] = pending.pop();
    if (inputsDone) ordered.push(node);
    if (inputsDone || seen.has(node)) continue;
    seen.add(node);
    pending.push([node, true]);
    for (const input of node.details.inputs.map((row) => scopes[row]).filter(isDrawn).reverse()) pending.push([input, false]);
  }

  function layerOf(node) {
    let layer = node.depth > 1 ? node.parent : node;
    if (layer.name.endsWith("_grad") && layer.depth > 2) layer = layer.parent;
    return layer;
  }
  // A box takes the place of its op that is furthest from the inputs.
  const depths = new Map();
  for (const node of ordered) depths.set(node, 1 + largest(node.details.inputs, (row) => depths.get(scopes[row]) ?? 0));
  const boxes = new Map();
  const boxOf = (node) => boxes.get(level === "ops" ? node : layerOf(node));
  for (const node of ordered) {
    const key = level === "ops" ? node : layerOf(node);
    if (!boxes.has(key)) boxes.set(key, { node: key, time: 0, place: 0, sources: new Set() });
    const box = boxes.get(key);
    box.time += node.self.time;
    box.place = Math.max(box.place, depths.get(node));
  }
  for (const node of ordered) {
    for (const input of node.details.inputs.map((row) => scopes[row]).filter(isDrawn)) {
      if (boxOf(input) !== boxOf(node)) boxOf(node).sources.add(boxOf(input));
    }
  }
  return [...boxes.values()].sort((a, b) => a.place - b.place);
}

/** Gives each box an `x`, a `y` and a `row`, and returns the height. */
function layOutGraph(boxes, width) {
  const columns = [];
  const columnOf = new Map();
  let firstWithRoom = 0;
  for (const box of boxes) {
    let column = Math.max(firstWithRoom, largest([...box.sources], (source) => (columnOf.get(source) ?? -1) + 1));
    while (columns[column]?.length >= BOX.mostInColumn) column++;
    (columns[column] ??= []).push(box);
    columnOf.set(box, column);
    while (columns[firstWithRoom]?.length >= BOX.mostInColumn) firstWithRoom++;
  }
  const inRow = Math.max(1, Math.floor((width - 24) / (BOX.width + BOX.gapX)));
  const pitch = (width - 48 - BOX.width) / Math.max(1, inRow - 1);
  let top = 14;
  for (let row = 0; row * inRow < columns.length; row++) {
    const part = columns.slice(row * inRow, (row + 1) * inRow);
    const tallest = largest(part, (column) => column.length);
    part.forEach((column, index) => column.forEach((box, level) => Object.assign(box, {
      row, x: 24 + pitch * (row % 2 === 0 ? index : inRow - 1 - index),
      y: top + (level + (tallest - column.length) / 2) * (BOX.height + BOX.gapY),
    })));
    top += tallest * (BOX.height + BOX.gapY) - BOX.gapY + BOX.rowGap;
  }
  return top - BOX.rowGap / 2;
}

function edgePath(from, to) {
  const { width, height } = BOX;
  if (from.row !== to.row && from.x !== to.x) {
    const [x0, y0, x1, y1] = [from.x + width / 2, from.y + height, to.x + width / 2, to.y];
    return `M${x0} ${y0}C${x0} ${y0 + 24} ${x1} ${y1 - 24} ${x1} ${y1}`;
  }
  const [y0, y1] = [from.y + height / 2, to.y + height / 2];
  if (from.x === to.x) {  // Round the end of a row.
    const [x, bulge] = from.row % 2 === 0 ? [from.x + width, 26] : [from.x, -26];
    return `M${x} ${y0}C${x + bulge} ${y0} ${x + bulge} ${y1} ${x} ${y1}`;
  }
  if (Math.abs(to.x - from.x) > 2 * width + BOX.gapX) {  // Over the boxes in between.
    const [x0, x1, top] = [from.x + width / 2, to.x + width / 2, Math.min(from.y, to.y) - 17];
    return `M${x0} ${from.y}C${x0} ${top} ${x1} ${top} ${x1} ${to.y}`;
  }
  const [x0, x1] = from.x < to.x ? [from.x + width, to.x] : [from.x, to.x + width];
  return `M${x0} ${y0}C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`;
}

function heatColor(share) {
  const level = 200 * Math.sqrt(share);
  return level < 100 ? `color-mix(in oklab, var(--warm) ${level}%, var(--cold))`
    : `color-mix(in oklab, var(--hot) ${level - 100}%, var(--warm))`;
}

function setUpGraph() {
  let all = [];
  function draw() {
    const first = BOXES_IN_PAGE * Number(byId("graph-page").value);
    const boxes = all.slice(first, first + BOXES_IN_PAGE);
    const slowest = largest(all, (box) => box.time);
    byId("graph-note").textContent = "Coloured by time: 0";
    byId("graph-most").textContent = format.time(slowest);
    if (boxes.length === 0) return showEmpty(byId("graph"), "The profile has no ops.");
    const width = Math.max(byId("graph").clientWidth - 16, 240);
    const height = layOutGraph(boxes, width);
    const drawn = new Set(boxes);
    const elements = boxes.map((box, index) => {
      const name = box.node.name.replace(/^gradients\//, "∇ ");
      const time = `${format.time(box.time)} · ${format.percent(shareOf(box.time, whole.time))}`;
      const select = () => announce("select", box.node);
      return svg("g", {
        class: "box", transform: `translate(${box.x} ${box.y})`, role: "button", tabindex: index === 0 ? 0 : -1,
        "aria-label": `${box.node.name}, ${time}`, click: select, pointerleave: hideTooltip,
        pointermove: (event) => showTooltip(event, box.node.name, time),
        keydown(event) {
          const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
          if (event.key === "Enter") select();
          if (move === undefined) return;
          event.preventDefault();
          elements[index + move]?.focus();
        },
      },
      svg("rect", { width: BOX.width, height: BOX.height, rx: 6, style: `fill: ${heatColor(shareOf(box.time, slowest))}` }),
      svg("text", { class: "strong", x: 8, y: 16 }, name.length > 22 ? `${name.slice(0, 11)}…${name.slice(-9)}` : name),
      svg("text", { x: 8, y: 30 }, box.time < 10 && box.node.details?.kind !== "input" && whole.time > 0 ? "fused, or no work" : time));
    });
    byId("graph").replaceChildren(svg("svg", { width, height, role: "group", "aria-label": "The graph. The arrow keys move, and Enter selects in the tree." },
      svg("marker", { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" }, svg("path", { d: "M0 0L6 3L0 6Z" })),
      boxes.flatMap((box) => [...box.sources].filter((source) => drawn.has(source))
        .map((source) => svg("path", { class: "edge", d: edgePath(source, box), "marker-end": "url(#arrow)" }))),
      elements));
  }
  function regroup() {
    all = graphBoxes(byId("graph-level").value);
    const pages = Math.ceil(all.length / BOXES_IN_PAGE);
    byId("graph-page").replaceChildren(...Array.from({ length: pages }, (_, page) => html("option", { value: page }, `part ${page + 1} of ${pages}`)));
    byId("graph-page").hidden = pages < 2;
    draw();
  }
  byId("graph-level").addEventListener("change", regroup);
  byId("graph-page").addEventListener("change", draw);
  listeners.redraw.push(draw);
  regroup();
}

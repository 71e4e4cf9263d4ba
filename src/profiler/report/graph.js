// Draws the graph, coloured by time. Boxes follow their data in lines, as text does, and an open scope is a frame.

const BOX = { height: 38, leastWidth: 112, gapX: 24, gapY: 8, lineGap: 22, mostInColumn: 4, toggle: 24 };
const FRAME = { heading: 26, inset: 6, deepestInset: 5 };

function heatColor(share) {
  const level = 200 * Math.sqrt(share);
  return level < 100 ? `color-mix(in oklab, var(--warm) ${level}%, var(--cold))`
    : `color-mix(in oklab, var(--hot) ${level - 100}%, var(--warm))`;
}

function captionOf(part) {
  const { details } = part.node ?? {};
  if (!part.parts && details.kind === "input") return `input ${details.shapes.join(", ")}`;
  const time = part.time >= 10 * part.ops.length ? timeAndShare(part.time) : part.ops.some((op) => op.details.fusedInto >= 0) ? "fused" : "";
  const noun = part.ops.every((op) => op.details.kind === "input") ? "input" : "op";
  return [part.parts ? plural(part.ops.length, noun) : !part.label.includes(details.type) && details.type, time].filter(Boolean).join(" · ") || "no work";
}

/** Gives `x`, `y`, `width` and `height` to the `boxes` and `frames`. `drawn` has both, in the order of reading. */
class GraphLayout {
  constructor(root, width, pen) {
    Object.assign(this, { pen, boxes: [], frames: [], drawn: [], bottom: 2, lines: 0, columns: 0 });
    this.addParts(root, 2, width - 2);
  }

  addParts(group, left, right) {
    let closed = [];
    for (const part of group.parts) {
      if (!part.open) {
        closed.push(part);
        continue;
      }
      this.addBoxes(closed, left, right);
      closed = [];
      Object.assign(part, { x: left, y: this.bottom + 8, width: right - left });
      this.frames.push(part);
      this.drawn.push(part);
      this.bottom = part.y + FRAME.heading - 8;
      const inset = part.depth > FRAME.deepestInset ? 0 : FRAME.inset;
      this.addParts(part, left + inset, right - inset);
      this.bottom += 8;
      part.height = this.bottom - part.y;
    }
    this.addBoxes(closed, left, right);
  }

  /** A box goes in the first column that is after those of its feeders and has room. */
  addBoxes(boxes, left, right) {
    const columns = [];
    const columnOf = new Map();
    const height = right - left < 400 ? 1 : BOX.mostInColumn;
    for (const box of boxes) {
      let column = Math.max(columns.length - 3, largest([...box.feeders], (feeder) => (columnOf.get(feeder) ?? -1) + 1));
      while (columns[column]?.length >= height) column++;
      (columns[column] ??= []).push(box);
      columnOf.set(box, column);
    }
    const [start, end] = [left + BOX.gapX / 2 + 2, right - BOX.gapX / 2];
    const widthOf = (box) =>
      16 + Math.max(this.pen.measureText(box.label).width + (box.parts ? BOX.toggle - 6 : 0), this.pen.measureText(captionOf(box)).width);
    let [x, top] = [Infinity, 0];
    for (const column of columns) {
      const width = Math.min(end - start, Math.max(BOX.leastWidth, Math.ceil(largest(column, widthOf))));
      if (x + width > end) [x, top, this.lines] = [start, this.bottom + BOX.lineGap, this.lines + 1];
      column.forEach((box, level) => {
        Object.assign(box, { x, y: top + level * (BOX.height + BOX.gapY), width, height: BOX.height, top, line: this.lines, column: this.columns });
        this.bottom = Math.max(this.bottom, box.y + BOX.height);
        this.boxes.push(box);
        this.drawn.push(box);
      });
      this.columns++;
      x += width + BOX.gapX;
    }
  }
}

/** Straight to the next column, and otherwise through the gap above the line of its end. */
function edgePath(from, to) {
  const [x0, y0, x1, y1] = [from.x + from.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  if (from.line === to.line && to.column === from.column + 1) return `M${x0} ${y0}C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`;
  return `M${x0} ${y0}h8V${to.top - (from.line === to.line ? 6 : 12)}H${x1 - 11}V${y1}H${x1}`;
}

/**
 * [from, to, whether it is drawn only for a chosen box]. An edge may span two lines if it is from the nearest source, or
 * is a residual one: within a stage, from a box that feeds few others.
 */
function graphEdges(boxes) {
  const boxOf = new Map(boxes.flatMap((box) => box.ops.map((op) => [op, box])));
  const sourcesOf = new Map(boxes.map((box) =>
    [box, [...new Set(box.ops.flatMap(producersOf).map((op) => boxOf.get(op)))].filter((source) => source !== box)]));
  const fed = new Map();
  for (const source of [...sourcesOf.values()].flat()) fed.set(source, (fed.get(source) ?? 0) + 1);
  return [...sourcesOf].flatMap(([box, sources]) => {
    const nearest = largest(sources.filter((source) => source.column < box.column), (source) => source.column);
    const maySpan = (source) => source.column === nearest || (fed.get(source) <= 4 && source.parent.stage === box.parent.stage);
    const isNear = (source) => source.column < box.column && box.line - source.line <= (maySpan(source) ? 2 : 0);
    return sources.map((source) => [source, box, !isNear(source)]);
  });
}

function setUpGraph() {
  const view = byId("graph");
  const { root, partOf } = graphScopes();
  if (root.ops.length === 0) {
    byId("graph-scale").hidden = byId("graph-open").hidden = byId("graph-fold").hidden = true;
    showEmpty(view, "The profile has no ops.");
    return;
  }
  const pen = document.createElement("canvas").getContext("2d");
  let [drawn, edges, revealed] = [[], [], []];
  let chosenGroup;  // One that has no node, such as "inputs".

  function markOfPart(part) {
    if (part === chosenGroup || part.ops.every((op) => markOf(op) === "chosen")) return "chosen";
    return part.ops.some(markOf) ? "related" : undefined;
  }

  function mark() {
    for (const part of drawn) {
      const marks = { mark: markOfPart(part), found: searchText ? part.ops.some(isFound) : undefined };
      for (const [name, value] of Object.entries(marks)) {
        if (value === undefined) delete part.element.dataset[name];
        else part.element.dataset[name] = value;
      }
    }
    const active = drawn.filter((part) => !part.open && part.element.dataset.mark === "chosen");
    for (const [from, to, element] of edges) element.classList.toggle("active", active.length === 1 && (from === active[0] || to === active[0]));
  }

  function toggle(part) {
    part.open = !part.open;
    revealed = [];
    draw();
    part.element.focus({ preventScroll: true });
    scrollWithin(view, part.element.querySelector("text"));
  }

  function select(part) {
    choose(part.node, "graph");
    chosenGroup = part.node ? undefined : part;
    mark();
  }

  function onKey(event, part) {
    const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (move) drawn[drawn.indexOf(part) + move]?.element.focus();
    else if (event.key === "Enter") select(part);
    else if (event.key === " " && part.parts) toggle(part);
    else return;
    event.preventDefault();
  }

  function elementOf(part, slowest) {
    const { width, height, open } = part;
    const name = part.node?.name ?? part.label;
    const caption = captionOf(part);
    const room = width - 16 - (part.parts ? BOX.toggle - 6 : 0);
    const label = shortened(pen, part.label, room + 1);
    const hasRoom = pen.measureText(`${label}  ${caption}`).width < room;
    const onToggle = (event) => {
      event.stopPropagation();
      hideTooltip();
      toggle(part);
    };
    return svg("g", {
      class: open ? "frame" : "box", transform: `translate(${part.x} ${part.y})`, role: "button", tabindex: part === drawn[0] ? 0 : -1,
      "data-name": name, "aria-label": `${name}, ${caption}`, "aria-expanded": part.parts ? Boolean(open) : undefined,
      click: () => select(part), dblclick: (event) => part.parts && onToggle(event), keydown: (event) => onKey(event, part),
      pointerleave: hideTooltip, pointermove: (event) => showTooltip(event, name, caption),
    },
    svg("rect", { class: "outline", width, height, rx: 6, style: open ? undefined : `fill: ${heatColor(shareOf(part.time, slowest))}` }),
    open ? svg("rect", { class: "heading-area", width, height: FRAME.heading }) : [],
    svg("text", { class: "strong", x: 8, y: 16 }, label),
    !open ? svg("text", { x: 8, y: 30 }, shortened(pen, caption, width - 15))
      : hasRoom ? svg("text", { x: 18 + pen.measureText(label).width, y: 16 }, caption) : [],
    !part.parts ? [] : svg("g", { class: "toggle", transform: `translate(${width - BOX.toggle - 1} 1)`,
      click: onToggle, dblclick: (event) => event.stopPropagation() },
      svg("rect", { width: BOX.toggle, height: BOX.toggle, rx: 5 }), svg("text", { x: BOX.toggle / 2, y: 16 }, open ? "−" : "+")));
  }

  function draw() {
    pen.font = `600 11px ${getComputedStyle(view).fontFamily}`;
    const width = Math.max(view.offsetWidth - 14, 240);
    const layout = new GraphLayout(root, width, pen);
    const slowest = largest(layout.boxes, (box) => box.time);
    drawn = layout.drawn;
    for (const part of drawn) part.element = elementOf(part, slowest);
    edges = graphEdges(layout.boxes).map(([from, to, isFar]) =>
      [from, to, svg("path", { class: isFar ? "edge far" : "edge", d: edgePath(from, to), "marker-end": "url(#arrow)" })]);
    const label = "The graph. The arrow keys move, Enter chooses, and Space opens or closes a scope.";
    view.replaceChildren(svg("svg", { width, height: layout.bottom + 8, role: "group", "aria-label": label },
      svg("marker", { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerUnits: "userSpaceOnUse",
        markerWidth: 6, markerHeight: 6, orient: "auto" },
        svg("path", { d: "M0 0L6 3L0 6Z" })),
      edges.map(([, , element]) => element), drawn.map((part) => part.element)));
    byId("graph-note").textContent = `${plural(root.ops.length, "node")} in ${layout.boxes.length === 1 ? "1 box" : `${layout.boxes.length.toLocaleString("en")} boxes`
    }, coloured by time. + opens a scope, and a chosen box shows its long edges too.`;
    byId("graph-most").textContent = format.time(slowest);
    mark();
  }

  /** Opens the scopes around a node that was chosen elsewhere, until the next one is. */
  function reveal() {
    const before = revealed;
    for (const group of before) group.open = false;
    revealed = [];
    const marked = root.ops.filter((op) => markOf(op) === "chosen");
    // Outermost first, down to the part that is all chosen, or that holds only some of what is.
    const path = [];
    for (let part = partOf.get(marked[0])?.parent; part; part = part.parent) path.unshift(part);
    for (const group of path) {
      const inside = group.ops.filter((op) => markOf(op) === "chosen").length;
      if (inside === group.ops.length || inside < marked.length) break;
      if (!group.open) revealed.push(group);
      group.open = true;
    }
    if (before.length > 0 || revealed.length > 0) draw();
    else mark();
    scrollWithin(view, (view.querySelector('[data-mark="chosen"]') ?? view.querySelector(".box[data-mark]"))?.querySelector("text"));
  }

  function change(action) {
    action();
    revealed = [];
    draw();
  }
  byId("graph-open").addEventListener("click", () => change(() => drawn.forEach((part) => (part.open = Boolean(part.parts)))));
  byId("graph-fold").addEventListener("click", () => change(() => foldGraph(root)));
  listeners.select.push((source) => {
    chosenGroup = undefined;
    if (source !== "graph") reveal();
  });
  listeners.search.push(() => {
    mark();
    scrollWithin(view, view.querySelector('.box[data-found="true"]'));
  });
  listeners.redraw.push(draw);
  draw();
}

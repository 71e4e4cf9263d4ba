// Bars on an axis that zooms: the flame chart and the timeline.

const BAR_HEIGHT = 24;
const AXIS_HEIGHT = 20;

/** A bar has a `node`, a `label`, a `row`, a `start` and a `length`. */
class BarChart {
  constructor(element, description) {
    this.canvas = html("canvas", {
      tabindex: 0, role: "img", "aria-label": `${description}. Plus and minus zoom, the arrows move, and 0 resets.`,
      pointerdown: (event) => this.onPress(event), pointermove: (event) => this.onMove(event),
      pointerup: (event) => this.onRelease(event), pointerleave: hideTooltip, keydown: (event) => this.onKey(event),
    });
    this.canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.level = html("span", { role: "status" });
    const button = (label, text, click) => html("button", { type: "button", "aria-label": label, click }, text);
    element.append(html("div", { class: "bars" }, this.canvas), html("div", { class: "zoom" },
      html("span", {}, "Click a bar to zoom to it, and drag to move. With Ctrl, the wheel zooms."), this.level,
      button("Zoom out", "−", () => this.zoom(2)), button("Zoom in", "+", () => this.zoom(0.5)),
      button("Reset the zoom", "Reset", () => this.show(0, this.extent))));
    listeners.redraw.push(() => this.draw());
    listeners.search.push(() => this.draw());
  }

  /** `rowLabels` is a list of [row, text]. */
  setBars(bars, unit, rowLabels = []) {
    Object.assign(this, { bars, unit, rowLabels, left: rowLabels.length > 0 ? 72 : 0 });
    this.extent = Math.max(1, largest(bars, (bar) => bar.start + bar.length));
    this.canvas.style.height = `${AXIS_HEIGHT + BAR_HEIGHT * (largest(bars, (bar) => bar.row) + 1)}px`;
    this.show(0, this.extent);
  }

  show(from, length) {
    this.length = Math.min(this.extent, Math.max(length, 1));
    this.from = Math.max(0, Math.min(from, this.extent - this.length));
    this.level.textContent = `${(this.extent / this.length).toFixed(1)}×`;
    this.draw();
  }

  zoom(factor, around = this.from + this.length / 2) {
    this.show(around - (around - this.from) * factor, this.length * factor);
  }

  get scale() { return (this.canvas.clientWidth - this.left) / this.length; }
  valueAt(event) { return this.from + (event.offsetX - this.left) / this.scale; }

  barAt(event) {
    const row = Math.floor((event.offsetY - AXIS_HEIGHT) / BAR_HEIGHT);
    const value = this.valueAt(event);
    return this.bars.find((bar) => bar.row === row && bar.start <= value && value <= bar.start + bar.length);
  }

  onPress(event) {
    this.press = { x: event.clientX, from: this.from, moved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  onMove(event) {
    if (this.press && event.buttons !== 0) {
      this.press.moved ||= Math.abs(event.clientX - this.press.x) > 3;
      this.show(this.press.from - (event.clientX - this.press.x) / this.scale, this.length);
      return;
    }
    const bar = this.barAt(event);
    if (bar) showTooltip(event, bar.node.name, `${this.unit(bar.length)} · ${format.percent(bar.length / this.extent)}`);
    else hideTooltip();
  }

  onRelease(event) {
    const bar = this.press && !this.press.moved && this.barAt(event);
    this.press = undefined;
    if (!bar) return;
    this.show(bar.start - 0.02 * bar.length, 1.04 * bar.length);
    announce("select", bar.node);
  }

  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(event.deltaY > 0 ? 1.25 : 0.8, this.valueAt(event));
  }

  onKey(event) {
    const move = (share) => () => this.show(this.from + share * this.length, this.length);
    const action = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), 0: () => this.show(0, this.extent),
      ArrowLeft: move(-0.2), ArrowRight: move(0.2),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  draw() {
    const { canvas, scale, left } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const colors = Object.fromEntries(["line", "muted", "on-color", ...CATEGORIES.map(([name]) => name)].map((name) => [name, themeColor(name)]));
    const xOf = (value) => left + (value - this.from) * scale;
    const yOf = (row) => AXIS_HEIGHT + row * BAR_HEIGHT;

    // Deep in a zoom, three digits cannot tell the ticks apart, so they count from the first.
    const ticks = ticksBetween(this.from, this.from + this.length, width / 130);
    for (const tick of ticks) {
      pen.fillStyle = colors.line;
      pen.fillRect(Math.round(xOf(tick)), 0, 1, height);
      pen.fillStyle = colors.muted;
      const text = this.from > 5 * this.length && tick !== ticks[0] ? `+${this.unit(tick - ticks[0])}` : this.unit(tick);
      if (xOf(tick) + 5 + pen.measureText(text).width < width) pen.fillText(text, xOf(tick) + 5, 8);
    }
    pen.fillStyle = colors.muted;
    for (const [row, text] of this.rowLabels) pen.fillText(text, 0, yOf(row) + BAR_HEIGHT / 2);

    const paintedTo = [];
    for (const bar of this.bars) {
      const x = Math.max(xOf(bar.start), left);
      const end = Math.min(xOf(bar.start + bar.length), width);
      // Of the bars that share a pixel, one is enough.
      if (end <= x || end < (paintedTo[bar.row] ?? 0)) continue;
      const size = Math.max(end - x - 1, 0.8);
      paintedTo[bar.row] = x + size;
      pen.globalAlpha = !searchText || matchesSearch(bar.node) ? 1 : 0.25;
      pen.fillStyle = colors[bar.node.category];
      pen.beginPath();
      pen.roundRect(x, yOf(bar.row), size, BAR_HEIGHT - 2, 3);
      pen.fill();
      if (size < 46) continue;
      let label = `${bar.label}  ${this.unit(bar.length)}`;
      if (pen.measureText(label).width > size - 10) label = bar.label.slice(0, 200);
      while (label.length > 2 && pen.measureText(label).width > size - 10) label = `${label.slice(0, -2)}…`;
      pen.fillStyle = colors["on-color"];
      pen.fillText(label, x + 5, yOf(bar.row) + BAR_HEIGHT / 2 - 0.5);
    }
  }
}

function setUpFlame() {
  const chart = new BarChart(byId("flame"), "A flame chart of the numbers in the tree");
  if (whole.time === 0) byId("flame-metric").value = "flops";
  function update() {
    const metric = byId("flame-metric").value;
    const bars = [];
    for (const pending = [[trees[byId("flame-view").value][0], 0]]; pending.length > 0;) {
      const [node, start] = pending.pop();
      if (node.total[metric] === 0 || node.depth > 200) continue;
      bars.push({ node, label: node.label, row: node.depth, start, length: node.total[metric] });
      let end = start + node.total[metric] - node.self[metric];
      for (const child of [...node.children].sort((a, b) => a.total[metric] - b.total[metric])) {
        end -= child.total[metric];
        pending.push([child, end]);
      }
    }
    chart.setBars(bars, format[metric]);
  }
  byId("flame-view").addEventListener("change", update);
  byId("flame-metric").addEventListener("change", update);
  const used = new Set(scopes.filter((node) => node.details).map((node) => node.category));
  byId("legend").append(...CATEGORIES.filter(([name]) => used.has(name)).map(([name, title]) => html("span", {}, swatch(name), title)));
  update();
}

function setUpTimeline() {
  const spans = data.step?.spans ?? [];
  if (spans.length === 0) return showEmpty(byId("timeline"), "No step was recorded.");
  const lanes = new Map();
  for (const [, track, lane] of spans) lanes.set(track, Math.max(lanes.get(track) ?? 0, lane + 1));
  const firstRow = new Map();
  let rows = 0;
  for (const track of [...lanes.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }))) {
    firstRow.set(track, rows);
    rows += lanes.get(track);
  }
  const bars = spans.map(([row, track, lane, start, length]) => (
    { node: scopes[row], label: scopes[row].name, row: firstRow.get(track) + lane, start, length }));
  byId("timeline-note").textContent = `Step ${data.step.number}, by the thread that called each op: ${plural(bars.length, "execution")}`;
  new BarChart(byId("timeline"), "The executions of one step in time")
    .setBars(bars, format.time, [...firstRow].map(([track, row]) => [row, track]));
}

// Bars on an axis that zooms, for the flame chart and the timeline.

const BAR_HEIGHT = 24;
const AXIS_HEIGHT = 20;

/** By the ids of their elements. */
const barCharts = {};

/** A bar has a `node`, a `label`, a `row`, a `start` and a `length`, and may have a `note` and a `category` of its own. */
class BarChart {
  constructor(element, description) {
    this.id = element.id;
    barCharts[this.id] = this;
    this.canvas = html("canvas", {
      tabindex: 0, role: "img", "aria-label": `${description}. Plus and minus zoom, the arrows move, and 0 resets.`,
      pointerdown: (event) => this.onPress(event), pointermove: (event) => this.onMove(event),
      pointerup: (event) => this.onRelease(event), pointerleave: hideTooltip, keydown: (event) => this.onKey(event),
      dblclick: (event) => this.zoomTo(this.barAt(event)),
    });
    this.canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.level = html("span", { role: "status" });
    const button = (label, text, click) => html("button", { type: "button", "aria-label": label, click }, text);
    element.append(html("div", { class: "bars" }, this.canvas), html("div", { class: "zoom" },
      html("span", {}, "A click chooses, a double click zooms, and a drag moves. With Ctrl, the wheel zooms."), this.level,
      button("Zoom out", "−", () => this.zoom(2)), button("Zoom in", "+", () => this.zoom(0.5)),
      button("Reset the zoom", "Reset", () => this.show(0, this.extent))));
    listeners.redraw.push(() => this.draw());
    listeners.search.push(() => this.draw());
    listeners.select.push((source) => (source === this.id ? this.draw() : this.showMarked()));
  }

  /** `rowLabels` is a list of [row, text]. Each has that row to itself, and names the rows below it. */
  setBars(bars, unit, rowLabels = []) {
    Object.assign(this, { bars, unit, rowLabels });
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

  zoomTo(bar) {
    if (bar) this.show(bar.start - 0.02 * bar.length, 1.04 * bar.length);
  }

  /** Moves to a marked bar, if none is in sight. */
  showMarked() {
    const own = this.bars.filter((bar) => markOf(bar.node) === "chosen");
    const marked = own.length > 0 ? own : this.bars.filter((bar) => isMarked(bar.node));
    const inSight = (bar) => bar.start < this.from + this.length && bar.start + bar.length > this.from;
    if (marked.length === 0 || marked.some(inSight)) this.draw();
    else this.show(marked[0].start - this.length / 4, this.length);
  }

  get scale() { return this.canvas.clientWidth / this.length; }
  valueAt(event) { return this.from + event.offsetX / this.scale; }

  /** The bar under the pointer, or else one that is within two pixels of it. */
  barAt(event) {
    const row = Math.floor((event.offsetY - AXIS_HEIGHT) / BAR_HEIGHT);
    const value = this.valueAt(event);
    const within = (slack) => this.bars.find((bar) => bar.row === row && bar.start - slack <= value && value <= bar.start + bar.length + slack);
    return within(0) ?? within(2 / this.scale);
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
    if (bar) showTooltip(event, bar.node.name, `${this.unit(bar.length)} · ${bar.note ?? format.percent(bar.length / this.extent)}`);
    else hideTooltip();
  }

  onRelease(event) {
    const bar = this.press && !this.press.moved && this.barAt(event);
    this.press = undefined;
    if (bar) choose(bar.node, this.id);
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
    const { canvas, scale } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const colors = Object.fromEntries(["line", "muted", "text", "chosen", "on-color", ...STAGES, ...CATEGORIES.map(([name]) => name)]
      .map((name) => [name, themeColor(name)]));
    const xOf = (value) => (value - this.from) * scale;
    const yOf = (row) => AXIS_HEIGHT + row * BAR_HEIGHT;

    // Deep in a zoom, three digits cannot tell the ticks apart, so they count from the first.
    const ticks = ticksBetween(this.from, this.from + this.length, Math.max(3, width / 130));
    for (const tick of ticks) {
      pen.fillStyle = colors.line;
      pen.fillRect(Math.round(xOf(tick)), 0, 1, height);
      pen.fillStyle = colors.muted;
      const text = this.from > 5 * this.length && tick !== ticks[0] ? `+${this.unit(tick - ticks[0])}` : this.unit(tick);
      if (xOf(tick) + 5 + pen.measureText(text).width < width) pen.fillText(text, xOf(tick) + 5, 8);
    }
    pen.fillStyle = colors.text;
    for (const [row, text] of this.rowLabels) pen.fillText(text, 4, yOf(row) + BAR_HEIGHT / 2 + 2);

    const paintedTo = [];
    const outlinedTo = [];
    const outlines = [];
    // Of the bars that share a pixel one is enough, so those that the search found get a second turn.
    const found = searchText ? this.bars.filter((bar) => isFound(bar.node)) : [];
    for (const bars of [this.bars, found]) {
      paintedTo.length = 0;
      for (const bar of bars) {
        const x = Math.max(xOf(bar.start), 0);
        const end = Math.min(xOf(bar.start + bar.length), width);
        if (end <= x) continue;
        const size = Math.max(end - x - 1, bars === found ? 2 : 0.8);
        if (bars !== found && isMarked(bar.node) && end >= (outlinedTo[bar.row] ?? 0)) {
          outlines.push([markOf(bar.node), x, yOf(bar.row), Math.max(size, 2)]);
          outlinedTo[bar.row] = x + Math.max(size, 2);
        }
        if (end < (paintedTo[bar.row] ?? 0)) continue;
        paintedTo[bar.row] = x + size;
        pen.globalAlpha = !searchText || bars === found ? 1 : 0.25;
        pen.fillStyle = colors[bar.category ?? bar.node.category];
        pen.beginPath();
        pen.roundRect(x, yOf(bar.row), size, BAR_HEIGHT - 2, size > 6 ? 3 : 0);
        pen.fill();
        if (size < 46) continue;
        const label = `${bar.label}  ${this.unit(bar.length)}`;
        pen.fillStyle = colors["on-color"];
        pen.fillText(pen.measureText(label).width > size - 10 ? shortened(pen, bar.label, size - 10) : label, x + 5, yOf(bar.row) + BAR_HEIGHT / 2 - 0.5);
      }
    }

    pen.globalAlpha = 1;
    pen.lineWidth = 2;
    pen.strokeStyle = colors.chosen;
    for (const [mark, x, y, size] of outlines) {
      pen.setLineDash(mark === "chosen" ? [] : [4, 3]);
      pen.strokeRect(x + 1, y + 1, Math.max(size - 2, 1), BAR_HEIGHT - 4);
    }
  }
}

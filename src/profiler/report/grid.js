// A sortable table that holds elements only for the rows in sight.

/** Below this width, a row's name has lines of its own, above its figures. */
const STACKED_BELOW = 780;

/**
 * A column has a `title`, a `width`, a `key` to sort by and a `cell`; an `optional` one is left out of a stacked table.
 * `list(compare)` gives the rows in order, and `nameWidth(row)` about the pixels that a name takes.
 */
class Grid {
  constructor(element, { role, columns, sortBy, list, nameWidth, rowAttributes, onSelect }) {
    Object.assign(this, { element, columns, sortBy, list, nameWidth, rowAttributes, onSelect, descending: true, rows: [] });
    this.headers = columns.map((column, index) =>
      html("div", { role: "columnheader", class: column.optional ? "optional" : undefined },
        html("button", { type: "button", click: () => this.sort(index) }, column.title)));
    this.body = html("div", { class: "body", role: "rowgroup" });
    withContent(element, {
      class: "grid", role, tabindex: 0, style: `--columns: ${columns.map((column) => column.width).join(" ")}`,
      scroll: () => this.draw(), keydown: (event) => this.onKey(event),
    }, [html("div", { class: "row head", role: "row" }, this.headers), this.body]);
    listeners.redraw.push(() => this.refresh());
  }

  sort(index) {
    this.descending = index === this.sortBy ? !this.descending : index !== 0;
    this.sortBy = index;
    this.element.scrollTop = 0;
    this.refresh();
  }

  refresh() {
    const { key } = this.columns[this.sortBy];
    const sign = this.descending ? -1 : 1;
    this.rows = this.list((a, b) => sign * (key(a) < key(b) ? -1 : key(a) > key(b) ? 1 : 0));
    this.headers.forEach((header) => header.removeAttribute("aria-sort"));
    this.headers[this.sortBy].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.element.setAttribute("aria-rowcount", this.rows.length + 1);
    const width = this.element.clientWidth;
    const stacked = this.element.classList.toggle("stacked", width < STACKED_BELOW);
    const lines = Math.min(3, Math.ceil(largest(this.rows, this.nameWidth) / (width - 20)));
    this.rowHeight = stacked ? 26 + 18 * Math.max(1, lines) : 28;
    this.element.style.setProperty("--row-height", `${this.rowHeight}px`);
    this.body.style.height = `${this.rows.length * this.rowHeight}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / this.rowHeight) - 5);
    const idOf = (index) => `${this.element.id}-row-${index}`;
    this.body.replaceChildren(...this.rows.slice(first, first + 28).map((row, offset) => html("div", {
      class: "row", role: "row", id: idOf(first + offset), style: `top: ${(first + offset) * this.rowHeight}px`,
      "aria-rowindex": first + offset + 2, "aria-selected": row === this.selected, click: () => this.select(row),
      ...this.rowAttributes(row),
    }, this.columns.map((column) =>
      html("div", { role: "gridcell", class: column.optional ? "optional" : undefined }, column.cell(row))))));
    const active = this.body.querySelector('[aria-selected="true"]');
    if (active) this.element.setAttribute("aria-activedescendant", active.id);
    else this.element.removeAttribute("aria-activedescendant");
  }

  /** Makes it the current row, or none, and scrolls to it and to the rows after it. */
  show(row) {
    this.selected = row;
    if (row) this.scrollTo(this.rows[this.rows.indexOf(row) + 3] ?? this.rows.at(-1));
    this.scrollTo(row);
  }

  scrollTo(row) {
    const top = this.rows.indexOf(row) * this.rowHeight;
    const lowest = top + this.rowHeight + this.element.firstChild.offsetHeight - this.element.clientHeight;
    if (top >= 0) this.element.scrollTop = Math.min(top, Math.max(lowest, this.element.scrollTop));
    this.draw();
  }

  select(row) {
    if (!row) return;
    this.selected = row;
    this.scrollTo(row);
    this.onSelect(row);
  }

  onKey(event) {
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: 13, PageUp: -13, End: Infinity, Home: -Infinity }[event.key];
    if (move === undefined || event.target !== this.element) return;
    event.preventDefault();
    this.select(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.rows.indexOf(this.selected) + move))]);
  }
}

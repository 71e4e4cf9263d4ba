// The sortable tables: the tree with the details of its selected node, and the diff.

const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 30;

/**
 * A table that holds elements only for the rows in sight. A column has a `title`, a `width`, a `key` to sort by and a
 * `cell`. `list(compare)` gives the rows in order.
 */
class Grid {
  constructor(element, { role, columns, sortBy, list, rowAttributes = () => ({}), onSelect = () => {} }) {
    Object.assign(this, { element, columns, sortBy, list, rowAttributes, onSelect, descending: true, rows: [] });
    this.headers = columns.map((column, index) =>
      html("div", { role: "columnheader" }, html("button", { type: "button", click: () => this.sort(index) }, column.title)));
    this.body = html("div", { class: "body", role: "rowgroup" });
    withContent(element, {
      class: "grid", role, tabindex: 0, style: `--columns: ${columns.map((column) => column.width).join(" ")}`,
      scroll: () => this.draw(), keydown: (event) => this.onKey(event),
    }, [html("div", { class: "row head", role: "row" }, this.headers), this.body]);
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
    this.body.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - 5);
    const idOf = (index) => `${this.element.id}-row-${index}`;
    this.body.replaceChildren(...this.rows.slice(first, first + 28).map((row, offset) => html("div", {
      class: "row", role: "row", id: idOf(first + offset), style: `top: ${(first + offset) * ROW_HEIGHT}px`,
      "aria-rowindex": first + offset + 2, "aria-selected": row === this.selected, click: () => this.select(row),
      ...this.rowAttributes(row),
    }, this.columns.map((column) => html("div", { role: "gridcell" }, column.cell(row))))));
    const active = this.body.querySelector('[aria-selected="true"]');
    if (active) this.element.setAttribute("aria-activedescendant", active.id);
    else this.element.removeAttribute("aria-activedescendant");
  }

  select(row) {
    if (!row) return;
    this.selected = row;
    const top = this.rows.indexOf(row) * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT + HEAD_HEIGHT - this.element.clientHeight;
    if (top >= 0) this.element.scrollTop = Math.min(top, Math.max(lowest, this.element.scrollTop));
    this.draw();
    this.onSelect(row);
  }

  onKey(event) {
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: 13, PageUp: -13, End: Infinity, Home: -Infinity }[event.key];
    if (move === undefined || event.target !== this.element) return;
    event.preventDefault();
    this.select(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.rows.indexOf(this.selected) + move))]);
  }
}

function highlighted(text) {
  const at = searchText ? text.toLowerCase().indexOf(searchText) : -1;
  const end = at + searchText.length;
  return at < 0 ? [text] : [text.slice(0, at), html("mark", {}, text.slice(at, end)), text.slice(end)];
}

const dash = () => html("span", { class: "muted" }, "–");

function showDetails(node) {
  const { total, details } = node;
  const peak = data.machine.float_ops_per_second;
  const [steps, ...times] = details?.times ?? [0];
  const facts = [
    ["Type", details?.type],
    ["Time", `${format.time(total.time)} · ${format.percent(shareOf(total.time, whole.time))}`],
    ["Own time", details && node.children.length > 0 && format.time(node.self.time)],
    ...["Least", "Median", "95th percentile", "Most"].map((title, i) => [title, steps > 1 && format.time(times[i])]),
    ["Fused into", scopes[details?.fusedInto]?.name],
    ["Executions", count(total.runs)],
    ["Float ops", details?.noRule ? "no rule" : count(total.flops)],
    ["Achieved", rateOf(total) > 0 && format.rate(rateOf(total))],
    ["Of the peak", rateOf(total) > 0 && peak > 0 && format.percent(rateOf(total) / peak)],
    ["Float ops a byte", total.accessed > 0 && (total.flops / total.accessed).toFixed(2)],
    ["Requested", format.bytes(total.bytes)],
    ["Output", format.bytes(total.output)],
    ["Heap allocations", count(total.heap)],
    ["Parameters", total.params > 0 && total.params.toLocaleString("en")],
    ["Inputs", details?.inputShapes.join(", ")],
    ["Outputs", details?.shapes.join(", ")],
    ["Source", details?.source],
  ];
  byId("details").replaceChildren(html("h3", {}, node.name), html("dl", {},
    facts.filter(([, value]) => value).flatMap(([title, value]) => [html("dt", {}, title), html("dd", {}, value)])));
}

function setUpTree() {
  const nodes = () => trees[byId("tree-view").value];
  // A search has its own open nodes, so clearing it brings the tree back as it was.
  const openKey = () => (searchText ? "openInSearch" : "open");
  const setOpen = (node, open) => {
    node[openKey()] = open;
    grid.refresh();
  };
  const totalColumn = (title, width, field, text) =>
    ({ title, width, key: (node) => node.total[field], cell: (node) => (node.total[field] ? text(node.total[field]) : dash()) });
  const noteOf = ({ details, label }) => (details?.fusedInto >= 0 ? "fused"
    : details?.kind === "variable" ? details.shapes[0] : details && !label.includes(details.type) ? details.type : "");
  const nameCell = (node) => html("span", { title: node.name, style: `padding-left: ${16 * Math.min(node.depth, 24)}px` },
    html("span", { class: "twisty", click: () => setOpen(node, !node[openKey()]) }),
    swatch(node.category), highlighted(node.label), html("span", { class: "note" }, noteOf(node) ?? ""));

  const grid = new Grid(byId("tree"), {
    role: "treegrid",
    sortBy: whole.time > 0 ? 1 : 3,
    columns: [
      { title: "Name", width: "minmax(220px, 1fr)", key: (node) => node.name, cell: nameCell },
      totalColumn("Time", "84px", "time", format.time),
      { title: "Share", width: "140px", key: (node) => node.total.time, cell: (node) => shareBar(shareOf(node.total.time, whole.time)) },
      totalColumn("Float ops", "92px", "flops", count),
      { title: "GFLOP/s", width: "88px", key: (node) => rateOf(node.total), cell: (node) => (rateOf(node.total) ? (rateOf(node.total) / 1e9).toFixed(1) : dash()) },
      totalColumn("Bytes", "84px", "bytes", format.bytes),
      totalColumn("Params", "80px", "params", count),
    ],
    list(compare) {
      const rows = [];
      for (const pending = [nodes()[0]]; pending.length > 0;) {
        const node = pending.pop();
        rows.push(node);
        if (!node[openKey()]) continue;
        for (const child of node.children.filter((each) => !searchText || each.found).sort(compare).reverse()) pending.push(child);
      }
      return rows;
    },
    rowAttributes: (node) => ({ "aria-level": node.depth + 1, "aria-expanded": node.children.length > 0 ? Boolean(node[openKey()]) : undefined }),
    onSelect: showDetails,
  });

  /** Keeps the matches, what is above them, and what is inside them. */
  function applySearch() {
    let matches = 0;
    for (const node of nodes()) {
      node.matches = node.depth > 0 && matchesSearch(node);
      node.found = node.inMatch = node.matches || Boolean(node.parent?.inMatch);
      node.openInSearch = false;
      if (node.matches) matches++;
    }
    for (const node of nodes().slice(1).reverse()) {
      if (node.openInSearch || (node.matches && !node.parent.inMatch)) node.parent.found = node.parent.openInSearch = true;
    }
    const total = nodes().length - 1;
    byId("tree-status").textContent = searchText ? `${matches.toLocaleString("en")} of ${plural(total, "node")} match` : plural(total, "node");
    grid.element.scrollTop = 0;
    grid.refresh();
  }

  byId("tree").addEventListener("keydown", (event) => {
    const node = grid.selected;
    if (event.target !== grid.element || !["ArrowRight", "ArrowLeft", "Enter", " "].includes(event.key)) return;
    event.preventDefault();
    const open = node.children.length > 0 && node[openKey()];
    if (event.key === "ArrowLeft" && !open) grid.select(node.parent);
    else setOpen(node, event.key === "ArrowRight" || !open);
  });
  for (const [id, open] of [["expand", true], ["collapse", false]]) {
    byId(id).addEventListener("click", () => {
      for (const node of nodes().slice(1)) node[openKey()] = open;
      grid.refresh();
    });
  }
  byId("tree-view").addEventListener("change", () => {
    applySearch();
    grid.select(nodes()[0]);
  });
  listeners.search.push(applySearch);
  listeners.select.push((node) => {
    if (!nodes().includes(node)) {
      byId("tree-view").value = Object.keys(trees).find((view) => trees[view].includes(node));
      applySearch();
    }
    for (let above = node.parent; above; above = above.parent) above[openKey()] = true;
    grid.refresh();
    grid.select(node);
  });
  applySearch();
  grid.select(nodes()[0]);
}

function setUpDiff() {
  byId("diff-section").hidden = byId("diff-link").hidden = !data.diff;
  if (!data.diff) return;
  const rows = data.diff.map(([name, before, after], index) => ({
    name: index === 0 ? "all" : name, before: toValues(before ?? []), after: toValues(after ?? []),
    note: !before ? "new" : !after ? "gone" : "",
  }));
  function change(before, after) {
    if (before === after) return dash();
    const text = before === 0 ? "from 0" : `${after > before ? "+" : "−"}${format.percent(Math.abs(after - before) / before)}`;
    return html("span", { class: after > before ? "worse" : "better" }, text);
  }
  const sideBySide = (title, field) => [
    { title: `${title} before`, width: "124px", key: (row) => row.before[field], cell: (row) => html("span", { class: "muted" }, format[field](row.before[field])) },
    { title: "after", width: "84px", key: (row) => row.after[field], cell: (row) => format[field](row.after[field]) },
    { title: "change", width: "88px", key: (row) => Math.abs(row.after[field] - row.before[field]), cell: (row) => change(row.before[field], row.after[field]) },
  ];
  const grid = new Grid(byId("diff"), {
    role: "grid",
    sortBy: 3,
    columns: [
      { title: "Name", width: "minmax(220px, 1fr)", key: (row) => row.name, cell: (row) => html("span", { title: row.name }, highlighted(row.name), html("span", { class: "note" }, row.note)) },
      ...sideBySide("Time", "time"), ...sideBySide("Bytes", "bytes"), ...sideBySide("Float ops", "flops"),
    ],
    list: (compare) => [rows[0], ...rows.slice(1).filter(matchesSearch).sort(compare)],
  });
  const noted = (note) => rows.filter((row) => row.note === note).length;
  byId("diff-status").textContent = `The baseline beside this profile: ${noted("new")} new nodes, ${noted("gone")} gone`;
  listeners.search.push(() => grid.refresh());
  grid.refresh();
}

// The tree of nodes, in any of its nestings.

function setUpTree() {
  const nodes = () => trees[byId("tree-view").value];
  // A search has its own open nodes, so clearing it brings the tree back as it was.
  const openKey = () => (searchText ? "openInSearch" : "open");
  const setOpen = (node, open) => {
    node[openKey()] = open;
    grid.refresh();
  };
  const totalColumn = (title, width, field, text, optional) => (
    { title, width, optional, key: (node) => node.total[field], cell: (node) => (node.total[field] ? text(node.total[field]) : dash()) });
  const noteOf = ({ details, label }) => (details?.fusedInto >= 0 ? "fused"
    : details?.kind === "variable" ? details.shapes[0] ?? "" : details?.kernel === "reference" ? "reference code"
      : details && details.kind !== "phase" && !label.includes(details.type) ? details.type : "");
  const nameCell = (node) => html("span", { title: node.name, class: "name", style: `--depth: ${Math.min(node.depth, 12)}` },
    html("span", { class: "twisty", click: () => setOpen(node, !node[openKey()]) }),
    swatch(node.category), html("span", {}, highlighted(node.label), html("span", { class: "note" }, noteOf(node))));

  const grid = new Grid(byId("tree"), {
    role: "treegrid",
    sortBy: whole.time > 0 ? 1 : 3,
    columns: [
      { title: "Name", width: "minmax(220px, 1fr)", key: (node) => node.name, cell: nameCell },
      totalColumn("Time", "84px", "time", format.time),
      { title: "Share", width: "140px", key: (node) => node.total.time, cell: (node) => shareBar(shareOf(node.total.time, whole.time)) },
      totalColumn("Float ops", "92px", "flops", count),
      { title: "GFLOP/s", width: "88px", optional: true, key: (node) => rateOf(node.total),
        cell: (node) => (rateOf(node.total) ? (rateOf(node.total) / 1e9).toFixed(1) : dash()) },
      totalColumn("Bytes", "84px", "bytes", format.bytes),
      totalColumn("Params", "80px", "params", count, true),
    ],
    list(compare) {
      const rows = [];
      for (const pending = [nodes()[0]]; pending.length > 0;) {
        const node = pending.pop();
        rows.push(node);
        if (!node[openKey()]) continue;
        for (const child of node.children.filter((each) => !searchText || each.keptInSearch || markOf(each)).sort(compare).reverse()) pending.push(child);
      }
      return rows;
    },
    nameWidth: (node) => 7.2 * node.label.length + 6.5 * noteOf(node).length + 8 * Math.min(node.depth, 12) + 44,
    rowAttributes: (node) => ({
      "aria-level": node.depth + 1, "aria-expanded": node.children.length > 0 ? Boolean(node[openKey()]) : undefined,
      ...markAttributes(node),
    }),
    onSelect: (node) => choose(node, "tree"),
  });

  /** Keeps the matches, what is above them, and what is inside them. */
  function applySearch() {
    let matches = 0;
    for (const node of nodes()) {
      node.inMatch = node.matches || Boolean(node.parent?.inMatch);
      node.keptInSearch = node.inMatch;
      node.openInSearch = node.depth === 0;
      if (node.matches) matches++;
    }
    for (const node of nodes().slice(1).reverse()) {
      if (node.openInSearch || (node.matches && !node.parent.inMatch)) node.parent.keptInSearch = node.parent.openInSearch = true;
    }
    const total = nodes().length - 1;
    byId("tree-status").textContent = searchText ? `${matches.toLocaleString("en")} of ${plural(total, "node")} match` : plural(total, "node");
    grid.element.scrollTop = 0;
    grid.refresh();
  }

  const rowOfChosen = () => (chosen ? nodes().find((node) => originOf(node) === chosen) : nodes()[0]);
  function reveal(node) {
    for (let above = node?.parent; above; above = above.parent) above[openKey()] = true;
    grid.refresh();
    grid.show(node);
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
    reveal(rowOfChosen());
  });
  listeners.search.push(() => {
    applySearch();
    if (!searchText) reveal(rowOfChosen());
  });
  listeners.select.push((source) => {
    if (source === "tree") return grid.draw();
    if (!rowOfChosen()) {
      byId("tree-view").value = Object.keys(trees).find((view) => trees[view].includes(chosen));
      applySearch();
    }
    return reveal(rowOfChosen());
  });
  applySearch();
  grid.show(nodes()[0]);
}

// The comparison with a baseline, node by node.

function setUpDiff() {
  byId("diff-section").hidden = byId("diff-link").hidden = !data.diff;
  if (!data.diff) return;
  const rows = data.diff.map(([name, before, after], index) => ({
    name: index === 0 ? "all" : name, node: index === 0 ? scopes[0] : scopeNamed.get(name),
    before: toValues(before ?? []), after: toValues(after ?? []), note: !before ? "new" : !after ? "gone" : "",
  }));
  const metric = () => byId("diff-metric").value;
  const before = (row) => row.before[metric()];
  const after = (row) => row.after[metric()];
  const difference = (row) => Math.abs(after(row) - before(row));
  const change = (row) => (difference(row) === 0 ? 0 : difference(row) / before(row));
  const inUnit = (value) => format[metric()](value);
  const signed = (row, text) => (after(row) > before(row) ? `+${text}` : `−${text}`);
  const colored = (row, text) => (difference(row) === 0 ? dash() : html("span", { class: after(row) > before(row) ? "worse" : "better" }, text));
  const changeText = (row) => (before(row) === 0 ? "from 0"
    : change(row) >= 9 ? `×${count(Math.round(after(row) / before(row)))}` : signed(row, format.percent(change(row))));
  const isKept = (row) => !searchText || (row.node ? isFound(row.node) || markOf(row.node) : matchesSearch(row));

  const grid = new Grid(byId("diff"), {
    role: "grid",
    sortBy: 3,
    columns: [
      {
        title: "Name", width: "minmax(220px, 1fr)", key: (row) => row.name,
        cell: (row) => html("span", { title: row.name }, highlighted(row.name), html("span", { class: "note" }, row.note)),
      },
      { title: "Baseline", width: "110px", key: before, cell: (row) => html("span", { class: "muted" }, inUnit(before(row))) },
      { title: "This profile", width: "110px", key: after, cell: (row) => inUnit(after(row)) },
      { title: "Difference", width: "110px", key: difference, cell: (row) => colored(row, signed(row, inUnit(difference(row)))) },
      { title: "Change", width: "110px", key: change, cell: (row) => colored(row, changeText(row)) },
    ],
    list: (compare) => [rows[0], ...rows.slice(1).filter(isKept).sort(compare)],
    nameWidth: (row) => 7.2 * (row.name.length + row.note.length) + 8,
    rowAttributes: (row) => (row.node ? markAttributes(row.node) : {}),
    onSelect: (row) => choose(row.node, "diff"),
  });
  const noted = (note) => rows.filter((row) => row.note === note).length;
  byId("diff-status").append("Against ", html("strong", {}, data.baselineName || "the baseline"),
    `: ${plural(noted("new"), "new node")}, ${noted("gone").toLocaleString("en")} gone`);
  byId("diff-metric").addEventListener("change", () => grid.refresh());
  listeners.search.push(() => grid.refresh());
  listeners.select.push((source) => {
    if (source === "diff") return grid.draw();
    grid.refresh();
    grid.show(chosen && rows.find((row) => row.node === chosen));
    return grid.selected ?? grid.scrollTo(grid.rows.find((row) => row.node && markOf(row.node) === "chosen"));
  });
  grid.refresh();
}

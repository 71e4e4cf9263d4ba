// The flame chart: a tree's numbers as nested bars.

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

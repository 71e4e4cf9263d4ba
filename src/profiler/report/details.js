// All that is known of the chosen node, and the strip that names it wherever the page is scrolled to.

const timeAndShare = (time) => `${format.time(time)} · ${format.percent(shareOf(time, whole.time))}`;

function valueFacts(outputs) {
  return outputs.flatMap((values, index) => {
    const suffix = outputs.length > 1 ? ` of output ${index}` : "";
    const bad = (number) => number > 0 && html("span", { class: "worse" }, number.toLocaleString("en"));
    return [
      [`Values${suffix}`, values.finite > 0 && `${format.real(values.least)} to ${format.real(values.greatest)}`],
      [`Mean${suffix}`, values.finite > 0 && format.real(values.mean)],
      [`NaNs${suffix}`, bad(values.nans)],
      [`Infinities${suffix}`, bad(values.infinities)],
    ];
  });
}

function showDetails(node) {
  const { total, details, times } = node;
  const some = (value, text) => value > 0 && text(value);
  const exact = (value) => value.toLocaleString("en");
  const facts = [
    ["Type", details?.kind === "phase" ? "phase" : details?.type],
    ["Stage", trees.stages && details?.kind === "op" && details.stage],
    ["Kernel", details?.kernel],
    ["Method", details?.method],
    ["Fused into", details?.fusedInto >= 0 && linkTo(scopes[details.fusedInto].name)],
    ["Source", details?.source],
    ...valueFacts(details?.values ?? []),
    ["Time", timeAndShare(total.time)],
    ["Own time", details && node.children.length > 0 && format.time(node.self.time)],
    ...["Least", "Median", "95th percentile", "99.9th percentile", "Worst"].map((title, i) => [title, times && format.time(times[i])]),
    ["CPU time of regions", some(total.cpu, format.time)],
    ["Workers' time", some(total.workers, format.time)],
    ["In the background", some(total.background, format.time)],
    ["Copying inputs", some(total.copy, format.time)],
    ["Executions", some(details?.kind === "phase" ? node.self.runs : total.runs, count)],
    ["Float ops", details?.noRule ? "no rule" : some(total.flops, count)],
    ["Of them executed", count(total.executed) !== count(total.flops) && some(total.executed, count)],
    ["Achieved", some(rateOf(total), format.rate)],
    ["Of the peak", some(shareOfPeak(total), format.percent)],
    ["Float ops a byte", total.accessed > 0 && (total.flops / total.accessed).toFixed(2)],
    ["Requested", some(total.bytes, format.bytes)],
    ["Output", some(total.output, format.bytes)],
    ["Most held at once", some(node.highWater, format.bytes)],
    ["Heap allocations", some(total.heap, count)],
    ["Parameters", some(total.params, exact)],
    ["Elements of state", some(total.state, exact)],
    ["Inputs", details?.inputShapes.join(", ")],
    ["Outputs", details?.shapes.join(", ")],
  ];
  byId("details").replaceChildren(html("h3", {}, node.name), html("dl", {},
    facts.filter(([, value]) => value).flatMap(([title, value]) => [html("dt", {}, title), html("dd", {}, value)])));
}

function setUpDetails() {
  function update() {
    showDetails(chosen ?? scopes[0]);
    byId("choice").hidden = !chosen;
    if (!chosen) return;
    const { details } = chosen;
    const ranOn = details?.fusedInto >= 0 ? `fused into ${scopes[details.fusedInto].name}` : details?.kernel;
    byId("choice-text").replaceChildren(html("strong", {}, chosen.name), " ",
      html("span", { class: "muted" }, timeAndShare(chosen.total.time), ranOn ? ` · ${ranOn}` : ""));
  }
  byId("unchoose").addEventListener("click", () => choose(undefined));
  listeners.select.push(update);
  update();
}

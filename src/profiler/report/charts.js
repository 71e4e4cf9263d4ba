// The two plots: live memory over one step, and the roofline.

const MARGIN = { left: 58, right: 14, top: 18, bottom: 38 };

/** An empty plot with its axes. An axis has `share`, which maps a value to [0, 1], `ticks`, `text` and a `title`. */
function makePlot(element, height, description, across, up) {
  const width = Math.max(element.clientWidth, 200);
  const x = (value) => MARGIN.left + across.share(value) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => height - MARGIN.bottom - up.share(value) * (height - MARGIN.top - MARGIN.bottom);
  const plot = svg("svg", { width, height, role: "img", "aria-label": description, pointerleave: hideTooltip },
    up.ticks.flatMap((tick) => [
      svg("line", { class: "rule", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick)),
    ]),
    across.ticks.map((tick) => svg("text", {
      x: x(tick), y: height - MARGIN.bottom + 16, "text-anchor": x(tick) > width - 30 ? "end" : "middle",
    }, across.text(tick))),
    svg("text", { x: (width + MARGIN.left) / 2, y: height - 4, "text-anchor": "middle" }, across.title),
    svg("text", { x: MARGIN.left - 8, y: 8, "text-anchor": "end" }, up.title ?? ""));
  element.replaceChildren(plot);
  return { plot, x, y, width };
}

const linearAxis = (most, parts, text, title) =>
  ({ share: (value) => value / most, ticks: ticksBetween(0, most, parts), text, title });

/** Whole decades around the values. */
function logarithmicAxis(values, title) {
  const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
  const high = Math.max(low + 1, Math.ceil(Math.log10(largest(values, (value) => value))));
  return {
    least: 10 ** low, most: 10 ** high, share: (value) => (Math.log10(value) - low) / (high - low), title,
    ticks: Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`)), text: String,
  };
}

function drawMemory() {
  const points = data.step?.memory ?? [];
  if (points.length < 2) return showEmpty(byId("memory"), "No memory was taken or given back in a step.");
  const peak = data.step.memoryPeak;
  const end = Math.max(1, largest(points, ([time]) => time), largest(data.step.spans, (span) => span[3] + span[4]));
  const { plot, x, y, width } = makePlot(byId("memory"), 240, `Live memory over time. The most is ${format.bytes(peak.bytes)}.`,
    linearAxis(end, 6, format.time, "time in the step"), linearAxis(Math.max(1, 1.12 * peak.bytes), 5, format.bytes));

  // A pixel's column gets one stroke from its least to its most, however many events fall in it.
  const columns = new Map();
  for (const [time, bytes] of points) {
    const [least, most] = columns.get(Math.round(x(time))) ?? [bytes, bytes];
    columns.set(Math.round(x(time)), [Math.min(least, bytes), Math.max(most, bytes), bytes]);
  }
  const steps = [...columns].sort(([a], [b]) => a - b).map(([at, levels]) => `H${at}${levels.map((bytes) => `V${y(bytes)}`).join("")}`);
  const curve = `M${x(0)} ${y(points[0][1])}${steps.join("")}H${x(end)}`;
  const peakX = x((points.find(([, bytes]) => bytes === peak.bytes) ?? points[0])[0]);
  const onRight = peakX > width / 2;
  withContent(plot, {
    pointermove(event) {
      const [time, bytes, row] = points.findLast(([at]) => x(at) <= event.offsetX) ?? points[0];
      showTooltip(event, format.bytes(bytes), `from ${format.time(time)}${row >= 0 ? `, after ${scopes[row].name} took its own` : ""}`);
    },
  }, [
    svg("path", { class: "area", d: `${curve}V${y(0)}H${x(0)}Z` }), svg("path", { class: "curve", d: curve }),
    svg("circle", { cx: peakX, cy: y(peak.bytes), r: 4, fill: "var(--accent)" }),
    svg("text", { class: "strong", x: peakX + (onRight ? -8 : 8), y: y(peak.bytes) - 7, "text-anchor": onRight ? "end" : "start" }, format.bytes(peak.bytes)),
  ]);

  byId("memory-note").textContent = `Step ${data.step.number}, and the tensors alive at its high-water mark`;
  const holders = peak.tensors.slice(0, 200).map(({ creator, bytes }) => [creator || "made by the host", bytes]);
  const unlisted = peak.tensors.slice(200);
  if (unlisted.length > 0) holders.push([plural(unlisted.length, "smaller tensor"), unlisted.reduce((sum, { bytes }) => sum + bytes, 0)]);
  if (peak.other_bytes > 0) holders.push(["other memory from before the step", peak.other_bytes]);
  byId("holders").replaceChildren(...holders.sort((a, b) => b[1] - a[1]).map(([name, bytes]) =>
    html("div", {}, html("span", { title: name }, name), shareBar(shareOf(bytes, peak.bytes)), html("span", {}, format.bytes(bytes)))));
}

function drawRoofline() {
  const timed = scopes.filter((node) => rateOf(node.self) > 0).sort((a, b) => b.self.time - a.self.time);
  if (timed.length === 0) return showEmpty(byId("roofline"), "No op with float ops was timed.");
  const dots = timed.slice(0, 500).map((node) => ({ node, intensity: node.self.flops / node.self.accessed, rate: rateOf(node.self) / 1e9 }));
  const peak = data.machine.float_ops_per_second / 1e9;
  const bandwidth = data.machine.bytes_per_second / 1e9;
  const hasRoof = peak > 0 && bandwidth > 0;
  const across = logarithmicAxis([...dots.map((dot) => dot.intensity), ...(hasRoof ? [0.5 * peak / bandwidth, 3 * peak / bandwidth] : [])], "float ops for each byte read or written");
  const up = logarithmicAxis([...dots.map((dot) => dot.rate), ...(hasRoof ? [1.3 * peak, 0.1 * peak] : [])], "GFLOP/s");
  const { plot, x, y } = makePlot(byId("roofline"), 398, "Each op's rate of float ops against its float ops for each byte. The tree has the same numbers.", across, up);

  if (hasRoof) {
    const start = Math.max(across.least, up.least / bandwidth);
    const [x0, y0, x1, y1] = [x(start), y(start * bandwidth), x(peak / bandwidth), y(peak)];
    const slope = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
    plot.append(svg("path", { class: "roof", d: `M${x0} ${y0}L${x1} ${y1}H${x(across.most)}` }),
      svg("text", { class: "strong", x: x(across.most), y: y1 - 7, "text-anchor": "end" }, `peak ${format.rate(1e9 * peak)}`),
      svg("text", { class: "strong", x: 10, y: -7, transform: `translate(${x0} ${y0}) rotate(${slope})` },
        `memory ${format.bytes(1e9 * bandwidth)}/s`));
  }
  plot.append(...dots.map(({ node, intensity, rate }) => svg("circle", {
    class: "dot", cx: x(intensity), cy: y(rate), r: 3 + 9 * Math.sqrt(node.self.time / timed[0].self.time),
    fill: `var(--${node.category})`, click: () => announce("select", node), pointerleave: hideTooltip,
    pointermove: (event) => showTooltip(event, node.name, `${format.rate(1e9 * rate)} · ${intensity.toFixed(2)} a byte · ${format.time(node.self.time)}`),
  })));
  byId("roofline-note").textContent = `${timed.length > dots.length ? `The ${dots.length} slowest ops` : "Ops"}, sized by time. ${
    hasRoof ? "Data in the cache can beat the slope." : "The machine's peak was not measured."}`;
}

// The two plots: live memory over one step, with the list of its holders, and the roofline.

const MARGIN = { left: 58, right: 14, top: 18, bottom: 38 };
const MOST_HOLDERS = 200;
const MOST_DOTS = 500;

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
  const points = data.memory?.points ?? [];
  if (points.length < 2) return showEmpty(byId("memory"), "No memory was taken or given back in a step.");
  const peak = data.memory.peak;
  const end = Math.max(1, largest(points, ([time]) => time), data.memory.length);
  const { plot, x, y, width } = makePlot(byId("memory"), 240, `Live memory over time. The most is ${format.bytes(peak.bytes)}.`,
    linearAxis(end, byId("memory").clientWidth < 480 ? 3 : 6, format.time, "time in the step"), linearAxis(Math.max(1, 1.12 * peak.bytes), 5, format.bytes));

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

  const marked = new Map(points.filter(([, , row]) => row > 0 && (isMarked(scopes[row]) || isFound(scopes[row])))
    .map(([time, bytes, row]) => [Math.round(x(time) / 3), [time, bytes, scopes[row]]]));
  withContent(plot, {}, [...marked.values()].map(([time, bytes, node]) =>
    svg("circle", { class: "taken", cx: x(time), cy: y(bytes), r: 3.5, ...markAttributes(node) })));
  byId("memory-note").textContent = `Step ${data.memory.step}, and what was alive at its high-water mark`;
}

/** The memory at the high-water mark, summed by holder, largest first. */
function memoryHolders() {
  const peak = data.memory?.peak ?? { tensors: [] };
  const sums = new Map();
  for (const { creator, bytes } of peak.tensors) sums.set(creator, (sums.get(creator) ?? 0) + bytes);
  const holders = [...sums].map(([name, bytes]) => ({ name: name || "(made by your code)", bytes, node: name ? scopeNamed.get(name) : undefined }));
  if (peak.other_bytes > 0) holders.push({ name: "(memory that the step did not use)", bytes: peak.other_bytes });
  return holders.sort((a, b) => b.bytes - a.bytes);
}

function drawHolders() {
  const list = byId("holders");
  const hasMark = ({ node }) => node && isMarked(node);
  const kept = memoryHolders().filter((holder) => !searchText || hasMark(holder)
    || (holder.node ? isFound(holder.node) : holder.name.toLowerCase().includes(searchText)));
  const listed = new Set([...kept.slice(0, MOST_HOLDERS), ...kept.filter(hasMark).slice(0, MOST_HOLDERS)]);
  const rest = kept.filter((holder) => !listed.has(holder));
  if (rest.length > 0) listed.add({ name: `(${plural(rest.length, "smaller holder")})`, bytes: rest.reduce((sum, { bytes }) => sum + bytes, 0) });
  const focused = list.contains(document.activeElement) ? document.activeElement.title : undefined;
  list.replaceChildren(...[...listed].map(({ name, bytes, node }) => html(node ? "button" : "div",
    { title: name, ...(node && { type: "button", click: () => choose(node, "holders"), ...markAttributes(node) }) },
    html("span", {}, highlighted(name)), shareBar(shareOf(bytes, data.memory.peak.bytes)), html("span", {}, format.bytes(bytes)))));
  if (listed.size === 0 && searchText && data.memory) showEmpty(list, "Nothing that matches held memory then.");
  if (focused) [...list.children].find((row) => row.title === focused)?.focus({ preventScroll: true });
}

function drawRoofline() {
  const timed = scopes.filter((node) => node.self.accessed > 0 && executedRateOf(node.self) > 0).sort((a, b) => b.self.time - a.self.time);
  if (timed.length === 0) return showEmpty(byId("roofline"), "No op with float ops was timed.");
  const all = timed.map((node) => ({ node, intensity: node.self.executed / node.self.accessed, rate: executedRateOf(node.self) / 1e9 }));
  // The marked ones go last, to lie on top.
  const marked = new Set([isFound, isMarked].flatMap((has) => all.filter(({ node }) => has(node)).slice(0, MOST_DOTS)));
  const dots = [...all.slice(0, MOST_DOTS).filter((dot) => !marked.has(dot)), ...marked];
  const peak = data.machine.float_ops_per_second / 1e9;
  const bandwidth = data.machine.bytes_per_second / 1e9;
  const hasRoof = peak > 0 && bandwidth > 0;
  const across = logarithmicAxis([...all.map((dot) => dot.intensity), ...(hasRoof ? [0.5 * peak / bandwidth, 3 * peak / bandwidth] : [])],
    "executed float ops for each byte read or written");
  const up = logarithmicAxis([...all.map((dot) => dot.rate), ...(hasRoof ? [1.3 * peak, 0.1 * peak] : [])], "GFLOP/s");
  const { plot, x, y } = makePlot(byId("roofline"), 398,
    "Each op's rate of float ops against its float ops for each byte. Its details have the numbers.", across, up);

  if (hasRoof) {
    const start = Math.max(across.least, up.least / bandwidth);
    const [x0, y0, x1, y1] = [x(start), y(start * bandwidth), x(peak / bandwidth), y(peak)];
    plot.append(svg("path", { class: "roof", d: `M${x0} ${y0}L${x1} ${y1}H${x(across.most)}` }),
      svg("text", { class: "strong", x: x(across.most), y: 8, "text-anchor": "end" },
        `peak ${format.rate(1e9 * peak)}, memory ${format.bytes(1e9 * bandwidth)}/s`));
  }
  plot.append(...dots.map(({ node, intensity, rate }) => svg("circle", {
    class: "dot", cx: x(intensity), cy: y(rate), r: 3 + 9 * Math.sqrt(node.self.time / timed[0].self.time),
    fill: `var(--${node.category})`, click: () => choose(node, "roofline"), pointerleave: hideTooltip, ...markAttributes(node),
    pointermove: (event) => showTooltip(event, node.name, `${format.rate(1e9 * rate)} · ${intensity.toFixed(2)} a byte · ${format.time(node.self.time)}`),
  })));
  byId("roofline-note").textContent = `${timed.length > dots.length ? `The ${MOST_DOTS} slowest ops` : "Ops"}, sized by time. ${
    hasRoof ? "Data in the cache can beat the slope." : "The machine's peak was not measured."}`;
}

function setUpCharts() {
  for (const draw of [drawMemory, drawHolders, drawRoofline]) {
    for (const what of ["redraw", "search", "select"]) listeners[what].push(draw);
    draw();
  }
  listeners.select.push((source) => source !== "holders" && scrollWithin(byId("holders"), byId("holders").querySelector("[data-mark]")));
}

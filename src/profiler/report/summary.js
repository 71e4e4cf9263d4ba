// What the page says in words: the figures at its top, the notices, the stages of a training step, and the advice.

function showTiles() {
  const { stepTime, memoryPeak, machine } = data;
  const ran = stepTime.steps > 0;
  const rate = executedRateOf(whole);
  const ops = scopes.filter((node) => node.details?.kind === "op");
  const withoutRule = ops.filter((node) => node.details.noRule).length;
  const weights = scopes.filter((node) => node.self.params > 0).length;
  const tiles = [
    ["Time of a step", ran ? format.time(stepTime.median_nanos) : "–", stepTime.steps > 1
      ? `median of ${plural(stepTime.steps, "step")} · p95 ${format.time(stepTime.p95_nanos)} · worst ${format.time(stepTime.max_nanos)}`
      : plural(stepTime.steps, "step")],
    ["Float ops", count(whole.flops), `in ${plural(ops.length, "op")}${withoutRule > 0 ? `, ${withoutRule} without a rule` : ""}`],
    ["Executed", rate > 0 ? format.rate(rate) : "–", machine.float_ops_per_second > 0
      ? `${format.percent(shareOfPeak(whole))} of peak · ${plural(machine.threads, "thread")}, ${machine.instruction_set}`
      : "the peak was not measured"],
    ["High-water mark", memoryPeak.bytes > 0 ? format.bytes(memoryPeak.bytes) : "–",
      [memoryPeak.bytes > 0 && `${format.bytes(memoryPeak.bytes_before)} before`,
        data.arenaBytes > 0 && `arena ${format.bytes(data.arenaBytes)}`].filter(Boolean).join(" · ")],
    ["Parameters", count(whole.params), `in ${plural(weights, "weight")}${whole.state > 0 ? ` · ${count(whole.state)} more of state` : ""}`],
  ];
  byId("summary").append(...tiles.map(([title, value, note]) =>
    html("div", {}, html("dt", {}, title), html("dd", {}, value, html("small", {}, note)))));
}

function badValueText({ step, node, file, line, first_nan: firstNan }) {
  const place = file ? `, at ${file.split(/[/\\]/).at(-1)}:${line}` : "";
  const sequel = firstNan && firstNan !== node ? ["; that became the first NaN in ", linkTo(firstNan)] : [];
  return [`In step ${step}, `, linkTo(node), ` gave ${firstNan === node ? "the first NaN" : "an infinity"}${place}`, ...sequel, "."];
}

function showNotices() {
  const { stepTime, firstBad, deadline, deadlineMisses, foldedSteps, unseenRuns } = data;
  const notice = (id, isBad, ...text) => html("p", { id, class: isBad ? "bad" : undefined }, ...text);
  const notices = [
    firstBad && notice("first-bad", true, badValueText(firstBad)),
    deadline > 0 && notice("deadline", deadlineMisses > 0,
      `${deadlineMisses.toLocaleString("en")} of ${plural(stepTime.steps, "run")} missed the deadline of ${format.time(deadline)}. `
      + `The 99.9th percentile is ${format.time(stepTime.p999_nanos)}, and the worst run, which the timeline shows, took ${format.time(stepTime.max_nanos)}.`),
    foldedSteps > 0 && notice("folded", false, `Folded into sums: ${foldedSteps.toLocaleString("en")} of ${plural(stepTime.steps, "step")}. `
      + "They count in the means, and to within 2% in the percentiles, but are not in the timeline."),
    unseenRuns > 0 && notice("unseen", false, `Not recorded: the ops of ${plural(unseenRuns, "run")} in a step, such as those of other replicas.`),
  ].filter(Boolean);
  byId("notices").hidden = notices.length === 0;
  byId("notices").append(...notices);
}

function setUpStages() {
  const stages = trees.stages[0].children;
  byId("stages-section").hidden = false;
  byId("stage-bar").append(...stages.map(({ category, total }) =>
    html("span", { style: `flex: ${1000 * shareOf(total.time, whole.time)} 0 0; background: var(--${category})` })));
  const buttons = stages.map((stage) => html("button", { type: "button", "data-name": stage.name, click: () => choose(stage, "stages") },
    swatch(stage.category), html("strong", {}, stage.name), " ", html("span", { class: "muted" }, timeAndShare(stage.total.time))));
  byId("stages").append(...buttons);
  listeners.select.push(() => buttons.forEach((button, at) => button.setAttribute("data-mark", markOf(stages[at]) ?? "")));
}

function showAdvice() {
  if (data.advice.length === 0) showEmpty(byId("advice"), "No checker has anything to report.");
  // The checkers put the names of nodes in quotes.
  const linked = (report) => report.split(/(?<=')([^'\s]+)(?=')/).map((part, at) => (at % 2 === 1 ? linkTo(part) : part));
  byId("advice").append(...data.advice.map(([checker, reports]) =>
    html("div", {}, html("h3", {}, checker), reports.map((report) => html("p", {}, linked(report))))));
}

function setUpSummary() {
  showTiles();
  showNotices();
  if (trees.stages) setUpStages();
  showAdvice();
}

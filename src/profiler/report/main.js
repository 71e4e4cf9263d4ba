// The summary, the advice, the search box and the theme; and the start of everything else.

function showSummary() {
  const { stepTime, memoryPeak, machine } = data;
  const ran = stepTime.steps > 0;
  const rate = rateOf(whole);
  const ops = scopes.filter((node) => node.details?.kind === "op");
  const withoutRule = ops.filter((node) => node.details.noRule).length;
  const tiles = [
    ["Time of a step", ran ? format.time(stepTime.median_nanos) : "–",
      `${stepTime.steps > 1 ? `median of ${plural(stepTime.steps, "step")} · p95 ${format.time(stepTime.p95_nanos)}` : plural(stepTime.steps, "step")}`
      + `${ran ? ` · ${format.time(whole.time)} in nodes` : ""}${data.unseenRuns > 0 ? ` · ${plural(data.unseenRuns, "run")} not recorded` : ""}`],
    ["Float ops", count(whole.flops), `in ${plural(ops.length, "op")}${withoutRule > 0 ? `, ${withoutRule} without a rule` : ""}`],
    ["Achieved", rate > 0 ? format.rate(rate) : "–", machine.float_ops_per_second > 0
      ? `${format.percent(rate / machine.float_ops_per_second)} of peak · ${plural(machine.threads, "thread")}, ${machine.instruction_set}`
      : "the peak was not measured"],
    ["High-water mark", ran ? format.bytes(memoryPeak.bytes) : "–",
      `${format.bytes(memoryPeak.bytes_before)} before${data.arenaBytes > 0 ? ` · arena ${format.bytes(data.arenaBytes)}` : ""}`],
    ["Parameters", count(whole.params), `in ${plural(scopes.filter((node) => node.details?.kind === "variable").length, "variable")}`],
  ];
  byId("summary").append(...tiles.map(([title, value, note]) =>
    html("div", {}, html("dt", {}, title), html("dd", {}, value, html("small", {}, note)))));
}

function showAdvice() {
  byId("advice").append(...data.advice.map(([checker, reports]) => html("div", {}, html("h3", {}, checker),
    reports.length === 0 ? html("p", { class: "muted" }, "Nothing to report.") : reports.map((report) => html("p", {}, report)))));
}

function setUpTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  function setDark(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    announce("redraw");
  }
  byId("theme").addEventListener("click", () => setDark(document.documentElement.dataset.theme !== "dark"));
  preference.addEventListener("change", () => setDark(preference.matches));
  setDark(preference.matches);
}

function setUpSearch() {
  const box = byId("search");
  box.addEventListener("input", () => {
    searchText = box.value.trim().toLowerCase();
    announce("search");
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    byId("tree").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
}

document.title = byId("title").textContent = data.title;
setUpTheme();
setUpSearch();
showSummary();
showAdvice();
setUpTree();
setUpDiff();
setUpFlame();
setUpTimeline();
setUpGraph();
listeners.redraw.push(drawMemory, drawRoofline);
drawMemory();
drawRoofline();
addEventListener("resize", () => announce("redraw"));

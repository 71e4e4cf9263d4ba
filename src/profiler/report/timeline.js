// The timeline: the steps, and the threads that worked on them, on one clock.

const isStepSpan = ({ node }) => node.details?.kind === "phase" && node.details.type === "_untracked";

/** A bar for each stretch of a thread's ops that belong to one stage. */
function stageBars(spans) {
  const bars = [];
  for (const { node, start, length, step } of spans) {
    if (node.details?.kind !== "op") continue;
    const last = bars.at(-1);
    if (last?.label === node.details.stage && last.step === step) {
      last.length = Math.max(last.length, start + length - last.start);
    } else {
      const stage = trees.stages[0].children.find(({ name }) => name === node.details.stage);
      bars.push({ node: stage, label: stage.name, start, length, step, note: `step ${step}` });
    }
  }
  return bars;
}

/** The threads that began steps come first, then those of `prefetch`, then the workers and accelerators. */
function timelineTracks() {
  const tracks = data.timeline.tracks.map((name) => ({ name, spans: [] }));
  for (const [row, track, lane, start, length, step] of data.timeline.spans) {
    tracks[track].spans.push({ node: scopes[row], lane, start, length, step });
  }
  for (const track of tracks) {
    const isThread = track.name.startsWith("thread");
    const prefetches = isThread && !track.spans.some(isStepSpan) && track.spans.some(({ node }) => /(^|\/)_data\//.test(node.name));
    track.rank = prefetches ? 1 : isThread ? 0 : 2;
    if (prefetches) track.name += " (prefetch)";
  }
  return tracks.sort((a, b) => a.rank - b.rank || a.name.localeCompare(b.name, "en", { numeric: true }));
}

function timelineNote(steps, tracks) {
  const { spans, limit, omittedSteps, omittedSpans } = data.timeline;
  const leftOut = [
    omittedSteps > 0 && `${plural(omittedSteps, "earlier step")}, to stay within ${plural(limit, "span")}`,
    omittedSpans > 0 && `the ${plural(omittedSpans, "shortest span")} of this step, to stay within ${limit.toLocaleString("en")}`,
    data.foldedSteps > 0 && `${plural(data.foldedSteps, "step")} kept only as sums`,
  ].filter(Boolean);
  const shown = steps.length > 1 ? plural(steps.length, "step") : `Step ${steps[0].step}`;
  return `${shown} on ${plural(tracks.length, "thread")}: ${plural(spans.length, "span")}.${leftOut.length > 0 ? ` Left out: ${leftOut.join("; ")}.` : ""}`;
}

function setUpTimeline() {
  if (!data.timeline?.spans.length) return showEmpty(byId("timeline"), "No step was recorded.");
  const tracks = timelineTracks();
  const bars = [];
  const rowLabels = [];
  const stepOf = new Map();
  let row = 0;
  for (const { name, rank, spans } of tracks) {
    rowLabels.push([row++, name]);
    const stages = trees.stages && rank === 0 ? stageBars(spans) : [];
    for (const bar of stages) bars.push({ ...bar, row });
    if (stages.length > 0) row++;
    for (const span of spans) {
      const { node, lane, start, length, step } = span;
      const look = isStepSpan(span) ? { label: `step ${step}`, category: "movement" } : { label: node.name };
      bars.push({ node, ...look, row: row + lane, start, length, note: `step ${step} · ${name}` });
      if (rank > 0 && stepOf.has(step)) continue;
      const known = stepOf.get(step) ?? { start, length };
      const from = Math.min(known.start, start);
      stepOf.set(step, { step, start: from, length: Math.max(known.start + known.length, start + length) - from });
    }
    row += largest(spans, (span) => span.lane) + 1;
  }
  const steps = [...stepOf.values()].sort((a, b) => a.start - b.start);
  byId("timeline-note").textContent = timelineNote(steps, tracks);
  const chart = new BarChart(byId("timeline"), "The executions of each thread in time");
  chart.setBars(bars, format.time, rowLabels);

  let current;
  for (const [id, move] of [["earlier-step", -1], ["later-step", 1]]) {
    byId(id).hidden = steps.length < 2;
    byId(id).addEventListener("click", () => {
      current = ((current ?? (move > 0 ? -1 : 0)) + move + steps.length) % steps.length;
      chart.zoomTo(steps[current]);
    });
  }
}

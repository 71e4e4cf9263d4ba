#!/usr/bin/env node
// Repeats each task of `tinyml bench --data_root DIR` in TensorFlow.js, and prints the two times side by side. Each
// model's outputs must match tinyml's. Usage: compare-tfjs.mjs DIR [REGEX [SECONDS]]
// A task ends early once it has run for SECONDS (default: never), since pure JavaScript takes minutes for some.
// With SECONDS, a step that would take over 20 s is timed on a sixteenth of its batch, scaled up, and marked with '~'.
import fs from 'node:fs';
import path from 'node:path';

import { compare, folderSource, numbered, readNpy, tf } from '../interop/tfjs/common.mjs';

const [root, only = '.', seconds = 'Infinity'] = process.argv.slice(2);
if (!root || !(Number(seconds) >= 0)) {
  console.error('Usage: compare-tfjs.mjs DIR [REGEX [SECONDS]]');
  process.exit(2);
}
const limitMs = 1000 * Number(seconds);
const losses = { mean_squared_error: 'meanSquaredError', categorical_crossentropy: 'categoricalCrossentropy' };
const single = (list) => (list.length === 1 ? list[0] : list);
const uniform = (specs, rows) => single(specs.map(({ shape }) => tf.randomUniform([rows, ...shape.slice(1)])));

function checkOutputs(model, folder) {
  const x = numbered(folder, 'input').map(readNpy).map(({ values, shape }) => tf.tensor(values, shape));
  const outputs = [model.predict(single(x))].flat();
  const expected = numbered(folder, 'output').map(readNpy);
  if (outputs.length !== expected.length) throw new Error(`${outputs.length} outputs, expected ${expected.length}`);
  outputs.forEach((y, i) => compare(`output ${i}`, { shape: y.shape, values: y.dataSync() }, expected[i]));
}

/** The mean time of `step`. If the first call alone passes the limit, it is that call's. */
async function meanMs(step, task) {
  const repeat = async (count) => {
    const start = performance.now();
    let done = 0;
    while (done < count && (done === 0 || performance.now() - start < limitMs)) await step(done++);
    return (performance.now() - start) / done;
  };
  const warm = await repeat(task.numWarmUpIterations);
  return warm > limitMs ? warm : repeat(task.numBenchmarkedIterations);
}

function stepOf(model, task) {
  const x = uniform(model.inputs, task.batchSize);
  if (task.functionName === 'predict') return () => tf.tidy(() => [model.predict(x)].flat().forEach((y) => y.dataSync()));
  const y = uniform(model.outputs, task.batchSize);
  model.compile({ optimizer: task.optimizer.toLowerCase(), loss: losses[task.loss] });
  if (task.functionName === 'fit') return () => model.fit(x, y, { batchSize: task.batchSize, verbose: 0 });
  const batches = tf.data.generator(function* batch() {
    yield { xs: x.clone(), ys: y.clone() };
  });
  return () => model.fitDataset(batches, { epochs: 1, verbose: 0 });
}

/** The time of a step, and whether it is scaled up from a part of the batch. */
async function timeTask(model, task) {
  if (Number.isFinite(limitMs)) {
    const part = { ...task, batchSize: Math.ceil(task.batchSize / 16) };
    const scaled = ((await meanMs(stepOf(model, part), part)) * task.batchSize) / part.batchSize;
    if (scaled > 20000) return [scaled, true];
  }
  return [await meanMs(stepOf(model, task), task), false];
}

const { data } = JSON.parse(fs.readFileSync(path.join(root, 'benchmarks.json'), 'utf8'));
const names = Object.keys(data).filter((name) => new RegExp(only).test(name));
let failed = 0;
console.log(`TensorFlow.js ${tf.version.tfjs}, backend ${tf.getBackend()}`);
console.log('| model | task | tinyml, ms | TensorFlow.js, ms | ratio |\n|---|---|---|---|---|');
for (const name of names) {
  const folder = path.join(root, name);
  try {
    const load = data[name].predict.modelFormat === 'GraphModel' ? tf.loadGraphModel : tf.loadLayersModel;
    const model = await load(folderSource(folder));
    tf.tidy(() => checkOutputs(model, folder));
    for (const task of Object.values(data[name])) {
      const [theirs, scaled] = await timeTask(model, task);
      const rounded = (number) => `${scaled ? '~' : ''}${Number(number.toPrecision(3))}`;
      const ours = task.averageTimeMs;
      console.log(`| ${name} | ${task.functionName} | ${ours.toPrecision(3)} | ${rounded(theirs)} | ${rounded(theirs / ours)} |`);
    }
    model.dispose();
  } catch (error) {
    failed++;
    console.log(`${name}: FAILED: ${error.message}`);
  }
}
if ('rnn-GRU' in data) console.log("TensorFlow.js's GRU has no reset_after, so it has 2,460 parameters and tinyml's 2,520.");
console.log(`${names.length - failed} of ${names.length} models give tinyml's outputs`);
process.exitCode = failed > 0 || names.length === 0 ? 1 : 0;

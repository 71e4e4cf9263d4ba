#!/usr/bin/env node
// Gives real TensorFlow.js what tinyml writes of each case, as a layers model and as a graph model, and MobileNetV2.
// Its outputs must match tinyml's. Usage: check-exports.mjs TINYML [FOLDER [REGEX]]
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { compare, folderSource, numbered, readNpy, root, tf, unpackValues, writeNpy } from './common.mjs';

const [program, cases = path.join(root, 'tests', 'fixtures', 'cases'), only = '.'] = process.argv.slice(2);

// The reasons for which tinyml may refuse a model. Any other refusal is a failure.
const allowedRefusals = {
  layers: /TensorFlow\.js (has no|lacks|treats a mask)|Keras 2 (has|lacks)|as only Keras 3 does/,
  graph: /\((Recurrent\w*|LSTM\w*|GRU\w*|SimpleRNN\w*|Loop)\)|ops themselves depend|more than 32 bits|ScatterAdd' \(FloorMod\)/,
};

function run(...args) {
  const result = spawnSync(program, args, { encoding: 'utf8' });
  if (result.status !== 0) throw new Error(result.stderr?.trim() ?? result.error);
}

function checkOutputs(theirs, inputs, expectedFolder) {
  const x = inputs.map(readNpy).map(({ values, shape }, i) => tf.tensor(values, shape).cast(theirs.inputs[i].dtype));
  const outputs = [theirs.predict(x.length === 1 ? x[0] : x)].flat();
  const expected = numbered(expectedFolder, 'output').map(readNpy);
  if (outputs.length !== expected.length) throw new Error(`${outputs.length} outputs, expected ${expected.length}`);
  outputs.forEach((y, i) => compare(`output ${i}`, { shape: y.shape, values: y.dataSync() }, expected[i]));
}

/** Its optimizers find a weight's slots by position, so they must be in the order of its trainable weights. */
async function checkSlots(theirs) {
  const [steps, ...slots] = await theirs.optimizer.getWeights();
  if (steps.tensor.dataSync()[0] === 0) throw new Error('the optimizer has not taken its steps');
  slots.forEach(({ name }, i) => {
    const weight = theirs.trainableWeights[i % theirs.trainableWeights.length].originalName;
    if (!name.startsWith(`${weight}/`)) throw new Error(`the optimizer has ${name} for ${weight}`);
  });
}

async function check(kind, model, inputs, scratch) {
  const saved = path.join(scratch, kind);
  run('convert', model, path.join(saved, 'model.json'), ...(kind === 'graph' ? ['--graph'] : []));
  const theirs = await (kind === 'graph' ? tf.loadGraphModel : tf.loadLayersModel)(folderSource(saved));
  checkOutputs(theirs, inputs, path.join(scratch, 'ours'));
  if (fs.readFileSync(path.join(saved, 'model.json'), 'utf8').includes('"group":"optimizer"')) await checkSlots(theirs);
}

const counts = { layers: { passed: 0, refused: 0, failed: 0 }, graph: { passed: 0, refused: 0, failed: 0 } };

async function checkBoth(name, prepare) {
  if (!new RegExp(only).test(name)) return;
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'tinyml-tfjs-'));
  const { model, inputs } = prepare(scratch);
  for (const kind of ['layers', 'graph']) {
    tf.engine().startScope();
    try {
      if (kind === 'layers') run('predict', model, ...inputs.map((file) => `--input=${file}`), `--output=${scratch}/ours`);
      await check(kind, model, inputs, scratch);
      counts[kind].passed++;
    } catch (error) {
      const reasons = error.message.split('\n').filter((line) => line.startsWith('  '));
      const refused = error.message.includes('cannot hold this model') && reasons.length > 0 &&
        reasons.every((line) => allowedRefusals[kind].test(line));
      counts[kind][refused ? 'refused' : 'failed']++;
      console.log(`${name}, ${kind}: ${refused ? `refused:${reasons[0]}` : `FAILED: ${error.message}`}`);
    }
    tf.engine().endScope();
    tf.disposeVariables();
  }
  fs.rmSync(scratch, { recursive: true });
}

/** A graph model that tinyml's tests wrote, with its outputs beside it. */
async function checkKept(name, folder) {
  const stored = unpackValues(folder, fs.mkdtempSync(path.join(os.tmpdir(), 'tinyml-tfjs-')));
  try {
    checkOutputs(await tf.loadGraphModel(folderSource(folder)), numbered(stored, 'input'), stored);
    counts.graph.passed++;
  } catch (error) {
    counts.graph.failed++;
    console.log(`${name}, graph: FAILED: ${error.message}`);
  }
  fs.rmSync(stored, { recursive: true });
}

for (const name of fs.readdirSync(cases, { withFileTypes: true }).filter((e) => e.isDirectory()).map((e) => e.name)) {
  const folder = path.join(cases, name);
  const file = fs.readdirSync(folder).find((each) => each.startsWith('model.'));
  if (file === 'model.json') await checkKept(name, folder);
  else if (file) await checkBoth(name, (scratch) => ({ model: path.join(folder, file), inputs: numbered(unpackValues(folder, scratch), 'input') }));
}

// With its first weights, its outputs hardly depend on the input; a few steps give the batch norms real statistics.
await checkBoth('MobileNetV2', (scratch) => {
  const [model, images, labels] = ['model.keras', 'images.npy', 'labels.npy'].map((name) => path.join(scratch, name));
  writeNpy(images, [2, 224, 224, 3], tf.randomUniform([2, 224, 224, 3], -1, 1, 'float32', 1).dataSync());
  writeNpy(labels, [2], [3, 700]);
  run('fit', 'zoo:MobileNetV2', '--seed=1', `--input=${images}`, `--target=${labels}`, `--save=${model}`, '--epochs=3',
    '--optimizer=adam', '--loss=sparse_categorical_crossentropy');
  return { model, inputs: [images] };
});

// After some steps in tinyml, the next one is the same in both. Not so with Adadelta, which TensorFlow.js computes otherwise.
for (const optimizer of ['adam', 'rmsprop', 'adagrad', 'momentum']) {
  if (!new RegExp(only).test(`resumed_${optimizer}`)) continue;
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'tinyml-tfjs-'));
  const start = path.join(root, 'tests', 'fixtures', 'tfjs', 'saved_momentum');
  unpackValues(start, scratch);
  const [input, target] = ['input_0.npy', 'target_0.npy'].map((name) => path.join(scratch, name));
  const fit = (from, to, ...flags) => run('fit', from, `--input=${input}`, `--target=${target}`, `--save=${scratch}/${to}/`, ...flags);
  try {
    fit(start, 'before', '--epochs=3', ...(optimizer === 'momentum' ? [] : [`--optimizer=${optimizer}`]));
    fit(`${scratch}/before`, 'after');
    const [before, after] = [await tf.loadLayersModel(folderSource(`${scratch}/before`)), await tf.loadLayersModel(folderSource(`${scratch}/after`))];
    await checkSlots(before);
    const first = before.getWeights()[0].clone();
    await before.trainOnBatch(...[input, target].map(readNpy).map(({ values, shape }) => tf.tensor(values, shape)));
    const [theirs, ours] = [before, after].map((model) => model.getWeights()[0].sub(first));
    const error = theirs.sub(ours).norm().div(ours.norm()).dataSync()[0];
    if (!(error < 0.01)) throw new Error(`the step differs by ${error.toPrecision(2)} of its length`);
    console.log(`resumed_${optimizer}: the steps agree`);
  } catch (error) {
    process.exitCode = 1;
    console.log(`resumed_${optimizer}: FAILED: ${error.message}`);
  }
  tf.disposeVariables();
  fs.rmSync(scratch, { recursive: true });
}

for (const [kind, { passed, refused, failed }] of Object.entries(counts)) {
  console.log(`${kind} models: ${passed} passed, ${refused} refused, ${failed} failed`);
  if (failed > 0) process.exitCode = 1;
}
if (only === '.' && counts.graph.passed === 0) process.exitCode = 1;

#!/usr/bin/env node
// Builds the models of layer-cases.mjs in TensorFlow.js. tinyml must give their outputs, and TensorFlow.js tinyml's for what
// it writes of them, also after reading them as Keras's. Or else tinyml must refuse, naming a layer.
// Usage: check-layers.mjs TINYML [COUNT_OF_RANDOM_MODELS [REGEX]]
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { compare, folderSource, numbered, readNpy, saveLayersModel, tf, writeNpy } from './common.mjs';
import { randomMaskedModel, singleLayers } from './layer-cases.mjs';

const [program, randomCount = 200, only = '.'] = process.argv.slice(2);
const counts = { passed: 0, refused: 0, FAILED: 0 };
console.warn = () => {};

class Refusal extends Error {}

function run(...args) {
  const { status, stderr } = spawnSync(program, args, { encoding: 'utf8' });
  if (status === 0) return;
  const reason = stderr.match(/(layer|node) '.*(TensorFlow\.js|Keras 2).*/);
  throw reason ? new Refusal(reason[0]) : new Error(stderr.trim());
}

async function attempt(label, work) {
  try {
    await work();
    counts.passed++;
    return true;
  } catch (error) {
    const verdict = error instanceof Refusal ? 'refused' : 'FAILED';
    counts[verdict]++;
    console.log(`${label}: ${verdict}: ${error.message}`);
    return false;
  }
}

const outputsOf = (model, x) => [model.predict(x.length === 1 ? x[0] : x)].flat().map((y) => ({ shape: y.shape, values: y.dataSync() }));

function compareAll(actual, expected) {
  if (actual.length !== expected.length) throw new Error(`${actual.length} outputs, expected ${expected.length}`);
  actual.forEach((y, i) => compare(`output ${i}`, y, expected[i]));
}

/** Sequences of five steps are padded ahead, behind and throughout, and otherwise for each input. */
function sampleFor({ shape, dtype }, index) {
  const sizes = [4, ...shape.slice(1)];
  const values = dtype === 'int32' ? tf.randomUniform(sizes, 1, 4, 'int32', index + 1) : tf.randomUniform(sizes, -2, 2, 'float32', index + 1);
  if (sizes[1] !== 5) return values;
  const rows = [[0, 0, 1, 1, 1], [1, 1, 0, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1]];
  return values.mul(tf.tensor(rows.map((_, i) => rows[(i + index) % 4]), undefined, dtype).reshape(sizes.map((size, axis) => (axis < 2 ? size : 1))));
}

async function check(name, build, scratch) {
  let model, x, expected;
  try {
    model = build();
    model.weights.forEach((w, i) => w.write(tf.randomUniform(w.shape, w.name.includes('variance') ? 0.5 : -1, 1, 'float32', i + 1)));
    x = model.inputs.map(sampleFor);
    expected = outputsOf(model, x);
  } catch {
    return; // TensorFlow.js itself cannot run it.
  }
  const at = (file) => path.join(scratch, file);
  x.forEach((each, i) => writeNpy(at(`input_${i}.npy`), each.shape, each.dataSync()));
  const predict = (folder) => {
    run('predict', at(folder), ...numbered(scratch, 'input').map((file) => `--input=${file}`), `--output=${at(`${folder}.outputs`)}`);
    return numbered(at(`${folder}.outputs`), 'output').map(readNpy);
  };
  const checkWritten = (source, ours, graph) => attempt(`${name}: ${source} as a ${graph ? 'graph' : 'layers'} model`, async () => {
    const written = `${source}.${graph ? 'graph' : 'layers'}`;
    run('convert', at(source), at(`${written}/model.json`), ...(graph ? ['--graph'] : []));
    compareAll(outputsOf(await (graph ? tf.loadGraphModel : tf.loadLayersModel)(folderSource(at(written))), x), ours);
    compareAll(predict(written), ours);
  });

  await saveLayersModel(model, at('own'));
  if (await attempt(`${name}: read`, () => compareAll(predict('own'), expected))) {
    await checkWritten('own', expected, false);
    if (!/RNN|GRU|LSTM/.test(model.toJSON())) await checkWritten('own', expected, true);
  }

  fs.cpSync(at('own'), at('keras'), { recursive: true });
  const asKeras = (key, value) => (key === 'keras_version' ? '2.19.0' : value === null && !/^(\d+|merge_mode)$/.test(key) ? undefined : value);
  fs.writeFileSync(at('keras/model.json'), JSON.stringify(JSON.parse(fs.readFileSync(at('own/model.json'))), asKeras));
  let ours;
  try {
    ours = predict('keras');
  } catch {
    return; // It is no model of Keras's.
  }
  await checkWritten('keras', ours, false);
}

const randomModels = Array.from({ length: randomCount }, (_, i) => [`random ${i}`, () => randomMaskedModel(i * 7919 + 1)]);
for (const [name, build] of [...singleLayers(), ...randomModels].filter(([each]) => new RegExp(only).test(each))) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'tinyml-tfjs-'));
  tf.engine().startScope();
  await check(name, build, scratch);
  tf.engine().endScope();
  tf.disposeVariables();
  fs.rmSync(scratch, { recursive: true });
}
console.log(`${counts.passed} passed, ${counts.refused} refused, ${counts.FAILED} failed`);
process.exitCode = counts.FAILED > 0 || counts.passed === 0 ? 1 : 0;

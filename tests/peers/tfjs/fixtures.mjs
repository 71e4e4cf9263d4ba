#!/usr/bin/env node
// Writes tests/io/tfjs/saved_*: layers models that TensorFlow.js built and saved itself, with its outputs.
import fs from 'node:fs';
import path from 'node:path';

import { root, saveLayersModel, tf, writeNpy } from './common.mjs';

const L = tf.layers;
let seed = 0;
const noise = (shape, least = -1) => tf.randomUniform(shape, least, 1, 'float32', ++seed);
const pipe = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);

function vision() {
  const x = tf.input({ shape: [9, 8, 2] });
  const a = pipe(x, L.zeroPadding2d({ padding: 1 }), L.conv2d({ filters: 3, kernelSize: 3, kernelRegularizer: 'l1l2' }),
    L.batchNormalization(), L.reLU({ maxValue: 1 }), L.depthwiseConv2d({ kernelSize: 2, padding: 'same' }), L.prelu());
  const b = pipe(x, L.separableConv2d({ filters: 3, kernelSize: 3, padding: 'same', activation: 'hardSigmoid' }), L.leakyReLU());
  const joined = pipe([a, b], L.add(), L.maxPooling2d({ poolSize: 2 }), L.conv2dTranspose({ filters: 2, kernelSize: 2 }),
    L.upSampling2d({}), L.cropping2D({ cropping: 1 }), L.averagePooling2d({ poolSize: 2 }), L.layerNormalization());
  const line = pipe(joined, L.reshape({ targetShape: [16, 2] }), L.permute({ dims: [2, 1] }), L.conv1d({ filters: 2, kernelSize: 1 }),
    L.maxPooling1d({ poolSize: 2 }), L.globalAveragePooling1d());
  const head = tf.sequential({ layers: [L.dense({ units: 3, inputShape: [34], kernelConstraint: 'maxNorm' }), L.dropout({ rate: 0.2 }), L.softmax()] });
  return tf.model({ inputs: x, outputs: pipe([L.flatten().apply(joined), line], L.concatenate(), head) });
}

const text = () => tf.sequential({ layers: [
  L.embedding({ inputDim: 5, outputDim: 3, inputLength: 4 }), L.bidirectional({ layer: L.lstm({ units: 2, returnSequences: true }) }),
  L.gru({ units: 3, returnSequences: true }), L.timeDistributed({ layer: L.dense({ units: 2 }) }), L.simpleRNN({ units: 2 })] });

// Its CenterCrop picks other pixels than Keras's. It also overwrites the shape of its input, so that is a copy.
function pixels() {
  const x = tf.input({ shape: [7, 6, 1] });
  const layers = [[4, 5], [1, 2]].map(([height, width]) => L.centerCrop({ height, width }));
  return tf.model({ inputs: x, outputs: layers.map((layer) => pipe(x, L.zeroPadding2d({ padding: 0 }), layer)) });
}

// It lists the states of stacked cells from the last cell on.
function stackedStates() {
  const x = tf.input({ shape: [3, 2] });
  const stack = (options) => L.rnn({ cell: [L.lstmCell({ units: 2 }), L.gruCell({ units: 3 })], ...options });
  const [, ...states] = stack({ returnState: true }).apply(x);
  return tf.model({ inputs: x, outputs: L.concatenate().apply([...states, stack({}).apply(x, { initialState: states })]) });
}

const padded = tf.tensor([[0, 0, 3, 1, 2], [2, 4, 0, 1, 0], [0, 0, 0, 0, 0]]);
const masked = () => L.embedding({ inputDim: 5, outputDim: 2, maskZero: true });

// A mask outlives the layers that end it in Keras, even those that shorten the sequence.
function maskChain() {
  const x = tf.input({ shape: [5] });
  return tf.model({ inputs: x, outputs: pipe(x, masked(), L.batchNormalization(), L.bidirectional({ layer: L.gru({ units: 2, returnSequences: true }) }),
    L.conv1d({ filters: 2, kernelSize: 2 }), L.lstm({ units: 2, goBackwards: true }), L.repeatVector({ n: 3 }), L.simpleRNN({ units: 2, returnSequences: true })) });
}

// Until its first step that is not masked, a layer gives its initial state.
function maskState() {
  const x = tf.input({ shape: [5] });
  return tf.model({ inputs: x, outputs: L.gru({ units: 2, returnSequences: true }).apply(masked().apply(x), { initialState: L.dense({ units: 2 }).apply(x) }) });
}

// The second branch to run finds the mask of the first.
function maskLeftOver() {
  const x = tf.input({ shape: [5] });
  const plain = pipe(x, L.reshape({ targetShape: [5, 1] }), L.gru({ units: 2, name: 'plain' }));
  return tf.model({ inputs: x, outputs: L.concatenate().apply([plain, pipe(x, masked(), L.gru({ units: 2 }))]) });
}

const small = () => tf.sequential({ layers: [L.dense({ units: 3, inputShape: [4], activation: 'tanh' }), L.dense({ units: 2 })] });

async function write(name, model, optimizer) {
  const folder = path.join(root, 'tests', 'io', 'tfjs', `saved_${name}`);
  fs.mkdirSync(folder, { recursive: true });
  const store = (stem, y) => writeNpy(path.join(folder, `${stem}.npy`), y.shape, y.dataSync());
  for (const weight of model.weights) weight.write(noise(weight.shape, weight.name.includes('variance') ? 0.5 : -1));
  const x = name === 'text' ? noise([3, 4], 0).mul(5).floor() : name.startsWith('mask') ? padded :
    noise([3, ...model.inputs[0].shape.slice(1)]);
  const y = noise([3, ...model.outputs[0].shape.slice(1)]);
  if (optimizer) {
    model.compile({ optimizer, loss: 'meanSquaredError', metrics: ['mae'] });
    for (let step = 0; step < 2; step++) await model.trainOnBatch(x, y);
  }
  await saveLayersModel(model, folder);
  store('input_0', x);
  [model.predict(x)].flat().forEach((output, i) => store(`output_${i}`, output));
  if (!optimizer) return;
  await model.trainOnBatch(x, y);
  store('target_0', y);
  store('trained_output_0', model.predict(x));
}

await write('vision', vision());
await write('text', text());
await write('adam', small(), tf.train.adam(0.05));
await write('momentum', small(), tf.train.momentum(0.05, 0.8));
await write('rmsprop', small(), tf.train.rmsprop(0.02, 0.8));
await write('pixels', pixels());
await write('stacked_states', stackedStates());
await write('mask_chain', maskChain(), tf.train.sgd(0.1));
await write('mask_state', maskState());
await write('mask_left_over', maskLeftOver());

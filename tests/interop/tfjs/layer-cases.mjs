// Models to build in TensorFlow.js, for check-layers.mjs: each of its layers with its options, and random graphs with masks.
import { tf } from './common.mjs';

const L = tf.layers;
const pipe = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);
const input = (...shape) => tf.input({ shape });

/** A name and a function that builds the model, for each combination of the options. */
function* sweep(kind, shapes, choices = {}, finish = (options) => options) {
  const combinations = Object.entries(choices).reduce(
    (all, [key, values]) => all.flatMap((options) => values.map((value) => ({ ...options, [key]: value }))), [{}]);
  for (const options of combinations) {
    yield [`${kind} ${JSON.stringify(shapes)} ${JSON.stringify(options)}`, () => {
      const inputs = shapes.map((shape) => input(...shape));
      return tf.model({ inputs, outputs: L[kind](finish(structuredClone(options))).apply(inputs.length > 1 ? inputs : inputs[0]) });
    }];
  }
}

export function* singleLayers() {
  const [row, line, image, volume] = [[[4]], [[5, 3]], [[7, 6, 4]], [[4, 5, 3, 2]]];
  const formats = { dataFormat: ['channelsLast', 'channelsFirst'] };
  const windows = { padding: ['valid', 'same'], strides: [1, 2] };
  const activation = 'elu hardSigmoid linear relu relu6 selu sigmoid softmax softplus softsign tanh swish mish gelu gelu_new logSoftmax'.split(' ');
  yield* sweep('dense', line, { units: [3], activation });
  yield* sweep('conv1d', line, { filters: [2], kernelSize: [2], dilationRate: [1, 2], ...windows });
  for (const kind of ['conv2d', 'conv2dTranspose', 'separableConv2d', 'depthwiseConv2d']) {
    yield* sweep(kind, image, { filters: [2], kernelSize: [[3, 2]], dilationRate: [1, 2], ...windows, ...formats });
    yield* sweep(kind, image, { filters: [2], kernelSize: [1], strides: [[3, 3], [1, 2]], padding: windows.padding, activation: ['softmax'] });
  }
  yield* sweep('depthwiseConv2d', image, { kernelSize: [2], depthMultiplier: [2], depthwiseRegularizer: ['l1l2'] });
  for (const kind of ['conv3d', 'conv3dTranspose']) yield* sweep(kind, volume, { filters: [2], kernelSize: [2], ...windows, ...formats });
  for (const kind of ['maxPooling', 'averagePooling']) {
    yield* sweep(`${kind}1d`, line, { poolSize: [2], ...windows });
    yield* sweep(`${kind}2d`, image, { poolSize: [3], ...windows, ...formats });
    yield* sweep(`${kind}3d`, volume, { poolSize: [2], ...windows, ...formats });
  }
  for (const kind of ['globalMaxPooling2d', 'globalAveragePooling2d', 'flatten']) yield* sweep(kind, image, formats);
  yield* sweep('zeroPadding2d', image, { padding: [[1, 2], [[0, 1], [2, 0]]], ...formats });
  yield* sweep('cropping2D', image, { cropping: [1, [[0, 1], [2, 0]]], ...formats });
  yield* sweep('upSampling2d', image, { size: [[2, 3]], interpolation: ['nearest', 'bilinear'], ...formats });
  for (const [height, width] of [[1, 2], [4, 5], [7, 6], [6, 3]]) {
    // It overwrites the shape of its input, so that is a copy.
    yield [`centerCrop ${height} ${width}`, () => tf.sequential({ layers: [L.zeroPadding2d({ padding: 0, inputShape: image[0] }), L.centerCrop({ height, width })] })];
  }
  yield* sweep('rescaling', line, { scale: [0.3], offset: [0, 2] });
  yield* sweep('reshape', image, { targetShape: [[-1, 8], [6, null]] });
  yield* sweep('permute', image, { dims: [[3, 1, 2]] });
  yield* sweep('repeatVector', row, { n: [3] });
  yield* sweep('batchNormalization', image, { center: [true, false], scale: [true, false] });
  yield* sweep('layerNormalization', image, { axis: [-1, 1, [1, 2], [1, 3]], center: [true, false] });
  yield* sweep('softmax', line, { axis: [-1, 2, [1, 2], [2]] });
  yield* sweep('reLU', line, { maxValue: [undefined, 0.5] });
  yield* sweep('prelu', image, { sharedAxes: [undefined, [1, 2], 1] });
  for (const kind of ['leakyReLU', 'elu', 'thresholdedReLU', 'globalMaxPooling1d', 'globalAveragePooling1d', 'masking']) yield* sweep(kind, line);
  for (const kind of ['dropout', 'spatialDropout1d', 'gaussianDropout', 'alphaDropout']) yield* sweep(kind, line, { rate: [0.3] });
  yield* sweep('gaussianNoise', line, { stddev: [0.3] });
  for (const kind of ['add', 'multiply', 'average', 'maximum', 'minimum']) yield* sweep(kind, [[3, 3], [3], [1, 3]]);
  yield* sweep('concatenate', [[3, 3], [3, 3]], { axis: [1, -1, -2] });
  for (const shapes of [[[3], [3]], [[3, 3], [3]], [[3], [3, 3]], [[3, 3], [3, 3]]])
    yield* sweep('dot', shapes, { axes: [1, -1, [1, 2], [2, 1], [-1, 1]], normalize: [false, true] });
  const stepping = { returnSequences: [false, true], goBackwards: [false, true], returnState: [false, true] };
  for (const kind of ['simpleRNN', 'gru', 'lstm']) yield* sweep(kind, line, { units: [2], ...stepping });
  yield* sweep('rnn', line, { cell: [['gruCell'], ['lstmCell', 'simpleRNNCell', 'gruCell']], returnState: [false, true] },
    (options) => ({ ...options, cell: options.cell.length > 1 ? options.cell.map((kind, i) => L[kind]({ units: 2 + i })) : L[options.cell[0]]({ units: 2 }) }));
  yield* sweep('bidirectional', line, { mergeMode: ['concat', 'ave', null], ...stepping },
    ({ mergeMode, ...options }) => ({ mergeMode, layer: L.lstm({ units: 2, ...options }) }));
  yield* sweep('convLstm2d', [[3, 4, 4, 2]], { filters: [2], kernelSize: [2], ...windows, returnSequences: [false, true] });
  yield* sweep('timeDistributed', [[3, 4, 2]], { layer: ['dense', 'gru', 'model'] }, ({ layer }) => ({
    layer: layer === 'model' ? tf.sequential({ layers: [L.dense({ units: 2, inputShape: [4, 2] })] }) : L[layer]({ units: 2 }) }));
}

/** Every tensor has three features, and either no steps or at most the five of the inputs. */
export function randomMaskedModel(seed) {
  const below = (count) => (seed = (Math.imul(seed, 1103515245) + 12345) >>> 0, (seed >>> 16) % count);
  const pick = (list) => list[below(list.length)];
  const stepper = (options) => L[pick(['simpleRNN', 'gru', 'lstm'])]({ units: 3, goBackwards: below(4) === 0, ...options });
  const inputs = [];
  const source = () => {
    const ids = below(2) === 0;
    inputs.push(ids ? tf.input({ shape: [5], dtype: 'int32' }) : input(5, 3));
    return pipe(inputs.at(-1), ids ? L.embedding({ inputDim: 4, outputDim: 3, maskZero: below(5) > 0 }) : pick([L.masking, L.masking, L.reLU])({}));
  };
  const sequences = [
    () => stepper({ returnSequences: true }), () => stepper({ returnSequences: true }), () => L.dense({ units: 3 }),
    () => L.bidirectional({ layer: stepper({ returnSequences: true }), mergeMode: 'sum' }), () => L.dropout({ rate: 0.1 }), () => L.leakyReLU(),
    () => L.conv1d({ filters: 3, kernelSize: 2, padding: pick(['same', 'valid']) }), () => L.batchNormalization(), () => L.layerNormalization(),
    () => L.timeDistributed({ layer: L.dense({ units: 3 }) }), () => L.rescaling({ scale: 2 }),
  ];
  const summaries = [() => stepper({}), () => L.bidirectional({ layer: stepper({}), mergeMode: 'ave' }), () => L.globalAveragePooling1d()];
  const summary = (depth) => pipe(sequence(depth), pick(summaries)());
  function sequence(depth) {
    if (depth <= 0) return source();
    const x = sequence(depth - 1);
    switch (below(10)) {
      case 0: return L[pick(['add', 'multiply'])]().apply([x, pipe(x, L.dense({ units: 3 }))]);
      case 1: return pipe([x, below(2) ? source() : pipe(x, L.elu())], L.concatenate(), L.dense({ units: 3 }));
      case 2: return L.gru({ units: 3, returnSequences: true, goBackwards: below(3) === 0 }).apply(x, { initialState: summary(depth - 2) });
      case 3: return pipe(x, pick(summaries)(), L.repeatVector({ n: pick([3, 5]) }));
      case 4: {
        const inner = input(...x.shape.slice(1));
        return tf.model({ inputs: inner, outputs: pipe(inner, pick(sequences)()) }).apply(x);
      }
      default: return pipe(x, pick(sequences)());
    }
  }
  const depth = 1 + below(3);
  const outputs = pick([() => sequence(depth), () => summary(depth), () => L.concatenate().apply([summary(1), summary(1)]),
    () => pipe(summary(depth), L.dense({ units: 5 }), L.softmax())])();
  return tf.model({ inputs, outputs });
}

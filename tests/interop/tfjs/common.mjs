// What the scripts in this folder share: TensorFlow.js, .npy files, and models in folders.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';

const peers = process.env.TINYML_PEERS ?? path.join(os.homedir(), '.cache', 'tinyml-peers');
const require = createRequire(path.join(peers, 'tfjs', 'package.json'));
export const tf = require('@tensorflow/tfjs');
export const browserBundle = require.resolve('@tensorflow/tfjs/dist/tf.min.js');
export const root = path.join(import.meta.dirname, '..', '..', '..');
tf.enableProdMode();
await tf.setBackend('cpu');

const arrayTypes = { '<f4': Float32Array, '<f8': Float64Array, '<i4': Int32Array, '<i8': BigInt64Array, '|u1': Uint8Array, '|b1': Uint8Array };
const ownBuffer = (bytes) => new Uint8Array(bytes).buffer;

export function readNpy(file) {
  const bytes = fs.readFileSync(file);
  const end = 10 + bytes.readUInt16LE(8);
  const header = bytes.toString('latin1', 10, end);
  const shape = (header.match(/\((.*)\)/)[1].match(/\d+/g) ?? []).map(Number);
  const values = new arrayTypes[header.match(/'descr': '(.*?)'/)[1]](ownBuffer(bytes.subarray(end)));
  return { shape, values: Float32Array.from(values, Number) };
}

export function writeNpy(file, shape, values) {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape.join(', ')},), }`.padEnd(117) + '\n';
  const start = Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, 'latin1');
  fs.writeFileSync(file, Buffer.concat([start, Buffer.from(Float32Array.from(values).buffer)]));
}

/** The files stem_0.npy, stem_1.npy, ... of a folder. */
export function numbered(folder, stem) {
  const count = fs.readdirSync(folder).filter((name) => name.startsWith(`${stem}_`)).length;
  return Array.from({ length: count }, (_, i) => path.join(folder, `${stem}_${i}.npy`));
}

const zipfile = (...args) => execFileSync('python3', ['-m', 'zipfile', ...args]);

/** Makes a .npy file in `target` of each array of a case, and returns `target`. */
export function unpackValues(folder, target) {
  zipfile('--extract', path.join(folder, 'values.npz'), target);
  return target;
}

/** Moves the .npy files of a folder into its values.npz. */
export function packValues(folder) {
  const files = fs.readdirSync(folder).filter((name) => name.endsWith('.npy')).map((name) => path.join(folder, name));
  zipfile('--create', path.join(folder, 'values.npz'), ...files);
  files.forEach((file) => fs.rmSync(file));
}

/** Loads a folder through TensorFlow.js's own HTTP reader, with the disk in place of a server. */
export function folderSource(folder) {
  const fetchFunc = async (url) => new Response(fs.readFileSync(path.join(folder, path.basename(url))));
  return tf.io.http('model/model.json', { fetchFunc });
}

/** Saves a layers model as TensorFlow.js does, with its optimizer if it has one. */
export async function saveLayersModel(model, folder) {
  fs.mkdirSync(folder, { recursive: true });
  await model.save(tf.io.withSaveHandler(({ weightSpecs, weightData, ...json }) => {
    json.weightsManifest = [{ paths: ['./weights.bin'], weights: weightSpecs }];
    fs.writeFileSync(path.join(folder, 'model.json'), JSON.stringify(json));
    fs.writeFileSync(path.join(folder, 'weights.bin'), Buffer.from(weightData));
    return {};
  }), { includeOptimizer: true });
}

/** Throws unless each number is within 1e-4 * (1 + |expected|). */
export function compare(what, actual, expected) {
  if (String(actual.shape) !== String(expected.shape)) {
    throw new Error(`${what}: shape [${actual.shape}], expected [${expected.shape}]`);
  }
  const excess = expected.values.reduce(
    (most, value, i) => Math.max(most, Math.abs(actual.values[i] - value) / (1e-4 * (1 + Math.abs(value)))), 0);
  if (!(excess <= 1)) throw new Error(`${what}: the error is ${excess.toPrecision(3)} times the bound`);
}

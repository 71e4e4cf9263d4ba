#!/usr/bin/env node
// Opens examples/web in headless Chromium, with a model that tinyml wrote, and compares what the page shows with
// tinyml's own prediction. Usage: check-page.mjs TINYML. $CHROMIUM names the browser if it is not `chromium`.
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';

import { browserBundle, compare, readNpy, root, writeNpy } from './common.mjs';

const program = process.argv[2];
const model = path.join(root, 'examples', 'data', 'stripes.keras');
const site = fs.mkdtempSync(path.join(os.tmpdir(), 'tinyml-page-'));
const server = http.createServer((request, response) => {
  const file = path.join(site, path.normalize(request.url));
  if (file.endsWith('.html')) response.setHeader('Content-Type', 'text/html');
  fs.readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
});
try {
  fs.copyFileSync(path.join(root, 'examples', 'web', 'index.html'), path.join(site, 'index.html'));
  fs.copyFileSync(browserBundle, path.join(site, 'tf.min.js'));
  execFileSync(program, ['convert', model, path.join(site, 'model', 'model.json')]);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { stdout } = await promisify(execFile)(process.env.CHROMIUM ?? 'chromium', [
    '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync', `--user-data-dir=${path.join(site, 'profile')}`,
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []), '--virtual-time-budget=20000', '--dump-dom',
    `http://127.0.0.1:${server.address().port}/index.html`], { timeout: 60000 });
  const shown = stdout.match(/data-result="(.*?)"/);
  if (!shown) throw new Error(`The page shows no result: ${stdout.match(/<output.*?<\/output>/s)}`);
  const { shape, pixels, scores } = JSON.parse(shown[1].replaceAll('&quot;', '"'));
  writeNpy(path.join(site, 'x.npy'), shape, pixels);
  execFileSync(program, ['predict', model, `--input=${path.join(site, 'x.npy')}`, `--output=${site}`]);
  compare('the page', { shape: [1, scores.length], values: scores }, readNpy(path.join(site, 'output_0.npy')));
  console.log(`The page and tinyml agree: ${scores}`);
} finally {
  server.close();
  fs.rmSync(site, { recursive: true, force: true });
}

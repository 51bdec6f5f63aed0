// Turns demo/ and the built package into static files that refer to each other by relative paths.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as esbuild from 'esbuild';
import { buildManual } from './demo-manual.mjs';
import { Failure, root } from './process.mjs';

const STOCK = 'node_modules/@tensorflow/tfjs-backend-wasm';

/** Each licence's text, by what it covers. */
const LICENSES = {
  'Lanefold, and TensorFlow.js (copyright Google LLC)': 'LICENSE',
  'IBM Plex Sans': 'node_modules/@fontsource/ibm-plex-sans/LICENSE',
  'IBM Plex Mono': 'node_modules/@fontsource/ibm-plex-mono/LICENSE',
};

/** @param {string} file */
const read = (file) => readFileSync(path.join(root, file), 'utf8');

/**
 * @param {string} folder
 * @returns {string}
 */
const versionIn = (folder) => JSON.parse(read(`${folder}/package.json`)).version;

/** @param {string} outdir It is emptied first. */
export async function buildDemo(outdir) {
  rmSync(outdir, { recursive: true, force: true });
  try {
    await esbuild.build({
      absWorkingDir: root,
      entryPoints: {
        main: 'demo/main.ts',
        worker: 'demo/worker/main.ts',
        style: 'demo/styles/index.css',
        icon: 'demo/icon.svg',
      },
      outdir,
      bundle: true,
      splitting: true,
      format: 'esm',
      target: 'es2022',
      // Names stay, because the stock backend starts its threads from its own source text.
      minifySyntax: true,
      minifyWhitespace: true,
      legalComments: 'eof',
      loader: { '.woff2': 'file', '.svg': 'copy' },
      logLevel: 'warning',
    });
  } catch {
    throw new Failure('esbuild failed'); // It has printed why.
  }
  const binaries = path.join(root, STOCK, 'dist');
  for (const name of readdirSync(binaries).filter((file) => file.endsWith('.wasm'))) {
    copyFileSync(path.join(binaries, name), path.join(outdir, name));
  }
  const page = read('demo/index.html')
    .replaceAll('{{version}}', versionIn('.'))
    .replaceAll('{{tfjs}}', versionIn(STOCK));
  writeFileSync(path.join(outdir, 'index.html'), page);
  const licenses = Object.entries(LICENSES).map(([name, file]) => `== ${name}\n\n${read(file)}`);
  writeFileSync(path.join(outdir, 'licenses.txt'), licenses.join('\n\n'));
  buildManual(outdir);
}

// Bundles lanefold/node. It has files of its own, so that no other entry reaches all of TF.js or the
// picture libraries, even in a bundle for a server.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as esbuild from 'esbuild';
import { root } from './process.mjs';

const sources = path.join(root, 'js');
const codecs = path.join(sources, 'node/codecs');

/**
 * Takes what the entry shares with the others from modules.js, so that there is one backend, and
 * leaves the codecs to their file.
 * @type {esbuild.Plugin}
 */
const shareModules = {
  name: 'share-modules',
  setup(build) {
    build.onResolve({ filter: /^\./ }, (file) => {
      if (file.namespace === 'shared') return { path: file.path, external: true };
      const name = path.relative(sources, path.resolve(file.resolveDir, file.path)).slice(0, -3);
      if (name === 'node/codecs/index') return { path: './codecs.js', external: true };
      return name.startsWith('node') ? undefined : { path: name, namespace: 'shared' };
    });
    build.onLoad({ filter: /./, namespace: 'shared' }, (file) => ({
      contents: `module.exports = require('./modules.js')['${file.path}']();`,
    }));
  },
};

/**
 * Puts the libraries' binaries in the bundle.
 * @type {esbuild.Plugin}
 */
const embedCodecs = {
  name: 'embed-codecs',
  setup(build) {
    build.onResolve({ filter: /\.wasm\?bytes$/ }, (file) =>
      build.resolve(file.path.replace('?bytes', ''), { kind: file.kind, resolveDir: root }),
    );
  },
};

/** The texts that a package keeps elsewhere than in a file LICENSE, as the comment that starts a file. */
const MORE_LICENSES = {
  '@jsquash/jpeg': { 'codec/LICENSE.codec.md': /^.*/s },
  'jpeg-js': { 'lib/decoder.js': /Copyright 2011.*?(?=\*\/)/s, 'lib/encoder.js': /^.*?\*\//s },
  omggif: { 'omggif.js': /^(\/\/.*\n)+/ },
};

/** @param {string} name A package that has been bundled. */
function licenseOf(name) {
  const folder = path.join(root, 'node_modules', name);
  const read = (/** @type {string} */ file) => readFileSync(path.join(folder, file), 'utf8');
  const { version, license } = JSON.parse(read('package.json'));
  const files = readdirSync(folder).filter((file) => /^licen[sc]e/i.test(file));
  const more = Object.entries(Object(MORE_LICENSES)[name] ?? {}).map(
    ([file, text]) => read(file).match(text)?.[0],
  );
  return [`==== ${name} ${version} (${license})`, ...files.map(read), ...more].join('\n\n');
}

/** A package for programs to install in tfjs-node's place. An alias would reach our main entry. */
const STAND_IN = {
  'package.json': '{ "name": "@tensorflow/tfjs-node", "version": "4.22.0", "private": true }',
  'index.js': "module.exports = require('lanefold/node');",
  'index.d.ts': "export * from 'lanefold/node';",
};

/** @param {string} outdir */
export async function bundleNodeEntry(outdir) {
  /** @type {esbuild.BuildOptions} */
  const options = { absWorkingDir: root, bundle: true, target: 'es2022', platform: 'node' };
  await esbuild.build({
    ...options,
    entryPoints: [path.join(sources, 'node.ts')],
    outdir,
    packages: 'external',
    plugins: [shareModules],
  });
  const { metafile } = await esbuild.build({
    ...options,
    entryPoints: { codecs: path.join(codecs, 'index.ts') },
    outdir,
    minify: true,
    metafile: true,
    loader: { '.wasm': 'binary' },
    inject: [path.join(codecs, 'globals.ts')],
    // MozJPEG's glue only uses its URL to find its binary, which we hand to it instead.
    define: { 'import.meta.url': '"file:///"', self: 'undefined' },
    logOverride: { 'assign-to-define': 'silent' },
    plugins: [embedCodecs],
  });

  mkdirSync(path.join(outdir, 'tfjs-node'));
  for (const [file, text] of Object.entries(STAND_IN)) {
    writeFileSync(path.join(outdir, 'tfjs-node', file), `${text}\n`);
  }

  const names = Object.keys(metafile.inputs).flatMap(
    (file) => file.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const notice =
    'codecs.js holds the libraries below. It is based in part on the work of the Independent JPEG ' +
    "Group, and on Lode Vandevenne's LodePNG (zlib licence).";
  const texts = [notice, ...[...new Set(names)].sort().map(licenseOf)];
  writeFileSync(path.join(outdir, 'codecs.LICENSE.txt'), `${texts.join('\n\n')}\n`);
}

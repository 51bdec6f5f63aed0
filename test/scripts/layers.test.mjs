// Imports run one way, as the table in docs/architecture.md says.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { listFiles } from '../../scripts/lib/files.mjs';
import { root } from '../../scripts/lib/process.mjs';

/** Each layer, and the others that it may use. What the build writes is open to all. */
const LAYERS = {
  'src/base/': [],
  'src/kernels/': ['src/base/'],
  'src/commands/': ['src/base/', 'src/kernels/'],
  'src/core/': ['src/base/', 'src/kernels/'],
  'wasm/': ['src/'],
  'js/common/': [],
  'js/loader/': ['js/common/'],
  'js/core/': ['js/common/', 'js/loader/'],
  'js/tfjs/': ['js/common/', 'js/loader/', '@tensorflow/'],
  'js/node/': ['js/common/', 'js/tfjs/', '@tensorflow/', '@cwasm/', '@jsquash/'],
};

function importsOf(file) {
  const text = readFileSync(path.join(root, file), 'utf8');
  if (/\.(h|cc)$/.test(file)) return [...text.matchAll(/^#include "(.+)"/gm)].map(([, to]) => to);
  const found = text.matchAll(/(?:from |import\(?\s?)'([.@][^']+)'/g);
  return [...found].map(([, module]) =>
    module.startsWith('.') ? path.posix.join(path.posix.dirname(file), module) : module,
  );
}

for (const [layer, others] of Object.entries(LAYERS)) {
  test(`${layer} uses only ${['itself', ...others].join(', ')}`, () => {
    const files = listFiles(layer.slice(0, -1), /\.(h|cc|ts|mjs)$/);
    const imports = files.flatMap((file) => importsOf(file).map((target) => ({ file, target })));
    assert.ok(imports.length > 0);
    const allowed = [layer, ...others, 'build/'];
    const strays = imports.filter(
      ({ target }) => !allowed.some((start) => target.startsWith(start)),
    );
    assert.deepEqual(strays, []);
  });
}

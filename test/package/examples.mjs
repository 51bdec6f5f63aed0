import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/lib/process.mjs';
import { runNode } from '../support/node.mjs';

/** A line that prints ends in a comment, which starts with what it prints. */
const SHOWN = /(?:\.print\(|console\.log\().*; \/\/ (\[.*\]|\{.*\}|[^\s,:;]+)/g;

/** Drops what printing adds to a value: blanks, and the name of its class. */
const bare = (text) => text.replace(/Tensor|\w+Array\(\d+\)|\s/g, '');

/**
 * Runs each `js` code block as a program of its own, which must print the values that it shows. A
 * block that cannot run alone in Node is marked `js fragment`.
 */
export function testExamples(app) {
  const guides = [
    'browser',
    'node',
    'training',
    'libraries',
    'compile',
    'tables',
    'streams',
    'dialects',
  ];
  for (const page of ['README.md', ...guides.map((name) => `docs/${name}.md`)]) {
    test(page, async (t) => {
      const text = readFileSync(path.join(root, page), 'utf8');
      const blocks = [...text.matchAll(/^```js\n(.*?)^```/gms)];
      assert.ok(blocks.length > 0, 'the page has no example');
      for (const { 1: source, index } of blocks) {
        await t.test(`line ${text.slice(0, index).split('\n').length}`, async () => {
          writeFileSync(path.join(app, 'example.mjs'), source);
          const { stdout, stderr } = await runNode(['example.mjs'], { cwd: app });
          assert.doesNotMatch(stderr, /Initialization of backend \w+ failed/);
          const shown = [...source.matchAll(SHOWN)].map(([, value]) => value);
          assert.equal(bare(stdout), bare(shown.join('')));
        });
      }
    });
  }
}

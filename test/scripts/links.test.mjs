// Each relative link in the manual leads to a file, and to a heading if it names one.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/lib/process.mjs';

const prose = (file) => readFileSync(file, 'utf8').replace(/^```.*?^```/gms, '');

/** The anchors that GitHub gives to a page's headings. */
const anchors = (file) =>
  [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

const manual = readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));

for (const page of ['README.md', 'CHANGELOG.md', ...manual.map((name) => `docs/${name}`)]) {
  test(`the links of ${page} lead somewhere`, () => {
    const file = path.join(root, page);
    const links = [...prose(file).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => {
      const [name, anchor] = link.split('#');
      const target = name ? path.resolve(path.dirname(file), name) : file;
      return !existsSync(target) || (anchor && !anchors(target).includes(anchor));
    });
    assert.deepEqual(broken, []);
  });
}

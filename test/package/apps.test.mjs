// The packed tarball beside other people's libraries, test runners and hosts.
import { cpSync } from 'node:fs';
import { describe } from 'node:test';
import { testDanfo } from './danfo.mjs';
import { testFaceApi } from './face-api.mjs';
import { installWith, pack, pinned } from './install.mjs';
import { testRunners } from './runners.mjs';
import { testTfjsNode } from './tfjs-node.mjs';
import { testWorkerd } from './workerd.mjs';

const tarball = await pack();

async function installBeside(packages, manifest = {}) {
  const app = await installWith(manifest, [tarball, ...packages]);
  cpSync(new URL('apps', import.meta.url), app, { recursive: true });
  cpSync(new URL('app/models.js', import.meta.url), `${app}/models.js`);
  return app;
}

const [danfo, faceApi, tools, union] = await Promise.all([
  // danfojs takes xlsx from outside the registry.
  installBeside(['danfojs@1.2.0'], { overrides: { xlsx: '0.18.5' } }),
  installBeside(['@vladmandic/face-api@1.7.15', '@vladmandic/human@3.3.6']),
  installBeside([
    pinned('@tensorflow/tfjs'),
    'jest@30.5.2',
    'jest-environment-jsdom@30.5.2',
    'vite@6.4.6',
    'vitest@3.2.7',
    'workerd@1.20261211.1',
  ]),
  installBeside([pinned('@tensorflow/tfjs')]),
]);

describe('danfojs, and its TF.js 3.21', () => testDanfo(danfo));
describe('face-api and Human, which bundle TF.js', () => testFaceApi(faceApi));
describe('libraries that require tfjs-node', () => testTfjsNode(union));
describe('test runners', () => testRunners(tools));
describe('workerd', () => testWorkerd(tools));

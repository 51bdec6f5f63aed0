// Runs TF.js's own test suite against the last build, or against a stock backend.
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import Jasmine from 'jasmine';
import { delegatedCalls, loadedHeap } from '../support/internals.mjs';
import { loadSpecs } from './specs.mjs';

const USAGE = `usage: node test/tfjs-suite/run.mjs [TARGET] [--filter REGEX] [--threads N]
  TARGET    lanefold (the default), accelerate, wasm or cpu
  --filter  runs only the specs whose names match, ignoring case, such as '^(sum|mean) '
  --threads lanefold's thread count; 1 by default`;

/** These test TF.js's HTTP client, and no backend. */
const EXCLUDED = /^(http-|util\.fetch )/;

/**
 * The specs that demand a wrong result, or the refusal of a call that works here (docs/kernels.md),
 * and where ours departs. On lanefold each must fail with just that message.
 */
const OVERRULED = new Map([
  ['maxPool [x=[3,3,1] f=[2,2] s=1 ignores NaNs', 'actual[2] = NaN, expected[2] = 7.'],
  [
    'maxPool3d x=[1,3,3,3,1] f=[2,2,2] s=1 p=valid, ignores NaNs',
    'actual[2] = NaN, expected[2] = 17.',
  ],
  ['maxPoolWithArgmax [x=[1,3,3,1] f=[2,2] s=1 ignores NaNs', 'actual[0] = NaN, expected[0] = 4.'],
  ['avgPool gradient x=[3,3,1] f=[3,3] s=1 p=explicit', 'actual[1] = 1.75, expected[1] = 1.'],
  ['mirrorPad grad', 'actual[1] = 120, expected[1] = 40.'],
  ['mirrorPad gradient with clones', 'actual[1] = 120, expected[1] = 40.'],
  ['depthwiseConv2d gradients throws error on dilations > 1', 'to throw an Error.'],
  ['einsum 2d matrix calculate trace: duplicate axes not implemented yet', 'to throw an Error.'],
  ['einsum more than two input tensors throws error', 'to throw an Error.'],
]);

const require = createRequire(import.meta.url);
const tf = require('@tensorflow/tfjs-core');

/** Each target's backend, how to start it, and what it can say afterwards of how it ran. */
const TARGETS = {
  lanefold: {
    backend: 'lanefold',
    load: ({ threads }) => require('lanefold').configure({ threads: Number(threads) }),
    describe: () => ({
      delegated: Object.fromEntries(delegatedCalls),
      sharedMemory: loadedHeap('suite').module.memory.buffer instanceof SharedArrayBuffer,
    }),
  },
  accelerate: {
    backend: 'wasm',
    async load() {
      require('@tensorflow/tfjs-backend-wasm');
      await tf.setBackend('wasm');
      await require('lanefold/accelerate').accelerate();
    },
  },
  wasm: { backend: 'wasm', load: () => require('@tensorflow/tfjs-backend-wasm') },
  cpu: { backend: 'cpu', load: () => require('@tensorflow/tfjs-backend-cpu') },
};

/** Runs the specs that `filter` matches, and gives each one's name, status and first failure. */
async function runSpecs({ setTestEnvs, defineSpecs }, backend, filter) {
  // Without the backend's name, so that runs on different backends compare.
  const nameOf = (fullName) => fullName.replaceAll(` ${backend} {}`, '');
  const results = [];
  const record = (name, outcome, failures) => {
    const message = failures[0]?.message.split('\n')[0].slice(0, 300);
    let status = outcome;
    if (backend === 'lanefold' && OVERRULED.has(name)) {
      status = message?.endsWith(OVERRULED.get(name)) ? 'overruled' : 'failed';
    }
    results.push({ name, status, message });
    if (status === 'failed') console.log(`FAIL ${name}\n     ${message}`);
  };
  const recordErrorsOutsideSpecs = ({ fullName = 'top level', failedExpectations }) => {
    if (failedExpectations.length === 0) return;
    record(`${nameOf(fullName)} (outside a spec)`, 'failed', failedExpectations);
  };

  const runner = new Jasmine();
  runner.exitOnCompletion = false;
  runner.clearReporters();
  runner.addReporter({
    specDone({ fullName, status, failedExpectations }) {
      const name = nameOf(fullName);
      const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
      if (filter.test(name)) record(name, outcome, failedExpectations);
    },
    suiteDone: recordErrorsOutsideSpecs,
    jasmineDone: recordErrorsOutsideSpecs,
  });
  runner.env.configure({
    random: false,
    forbidDuplicateNames: false,
    specFilter(spec) {
      const name = nameOf(spec.getFullName());
      return filter.test(name) && !EXCLUDED.test(name);
    },
  });
  runner.jasmine.DEFAULT_TIMEOUT_INTERVAL = 60_000;
  setTestEnvs([{ name: backend, backendName: backend, flags: {}, isDataSync: true }]);
  defineSpecs();
  await runner.execute();
  return results;
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { filter: { type: 'string', default: '' }, threads: { type: 'string', default: '1' } },
});
const target = TARGETS[positionals[0] ?? 'lanefold'];
if (!target || positionals.length > 1) {
  console.error(USAGE);
  process.exit(2);
}

const specs = await loadSpecs();
await target.load(options);
if (!(await tf.setBackend(target.backend))) throw new Error(`${target.backend} failed to start`);
const results = await runSpecs(specs, target.backend, new RegExp(options.filter, 'i'));

const [passed, failed, overruled, skipped] = ['passed', 'failed', 'overruled', 'skipped'].map(
  (wanted) => results.filter(({ status }) => status === wanted),
);
console.log(
  `${passed.length} passed, ${failed.length} failed, ${overruled.length} overruled, ${skipped.length} skipped`,
);
process.exitCode = failed.length > 0 || passed.length === 0 ? 1 : 0;
process.send?.({ passed, failed, overruled, ...target.describe?.() }, () => process.disconnect());

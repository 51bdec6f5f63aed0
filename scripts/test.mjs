// Builds, then runs the tests: node scripts/test.mjs [--all | STEP...]
import path from 'node:path';
import { testPrograms } from './lib/cmake.mjs';
import { compareDigests } from './lib/digests.mjs';
import { listFiles } from './lib/files.mjs';
import { findProgram, main, run, say } from './lib/process.mjs';
import { runSteps } from './lib/steps.mjs';

const USUAL_STEPS = ['js', 'wasm', 'package'];

/**
 * The C++ steps run at a low priority, and fill the time that the JavaScript ones leave. A step
 * waits for another if it needs its build folder, or so that few compilers hold memory at once.
 */
const AFTER = {
  wasm: [],
  package: ['js', 'wasm'],
  asan: ['wasm'],
  tsan: [],
  'same-bits': ['asan', 'arm'],
};

/** @param {string[]} args */
const nodeTest = (...args) => run(process.execPath, ['--test', '--test-reporter=spec', ...args]);

/** @type {Record<string, string>} What the C++ suites printed, by preset. */
const printed = {};

/**
 * @param {string} preset
 * @param {string[]} [needs] Programs without which the step is skipped, except in CI.
 */
async function cppTests(preset, needs = []) {
  const missing = needs.find((program) => !findProgram(program));
  if (missing && !process.env.CI) return { skipped: `${missing} is not on PATH` };
  printed[preset] = await testPrograms(preset, ['all_tests'], { background: true });
}

await main(async () => {
  const args = process.argv.slice(2);
  await run(process.execPath, ['scripts/build.mjs']);
  const suites = listFiles('test', /\.test\.mjs$/);
  const plain = suites.filter((file) => /^test\/(js|scripts)\//.test(file));
  const [bundlers, apps, git] = ['bundlers', 'apps', 'git'].map(
    (name) => `test/package/${name}.test.mjs`,
  );
  const others = suites.filter((file) => ![...plain, bundlers, apps, git].includes(file));
  const fuzzers = listFiles('test/fuzz', /_fuzzer\.cc$/).map((file) => path.parse(file).name);
  await runSteps(
    {
      js: () => nodeTest(...plain),
      wasm: () => cppTests('wasm'),
      // One file at a time, since each starts browsers.
      package: () => nodeTest('--test-concurrency=1', ...others),
      bundlers: () => nodeTest(bundlers),
      apps: () => nodeTest(apps),
      git: () => nodeTest(git),
      asan: () => cppTests('asan'),
      // Without libFuzzer, they can share the objects of asan.
      fuzz: () => testPrograms('asan', fuzzers, { background: true }),
      tsan: () => cppTests('tsan'),
      arm: () => cppTests('arm', ['aarch64-linux-gnu-g++', 'qemu-aarch64']),
      'same-bits': async () =>
        Object.keys(printed).length < 2
          ? { skipped: 'fewer than two targets have passed' }
          : compareDigests(printed),
    },
    args.length === 0 ? USUAL_STEPS : args.filter((arg) => arg !== '--all'),
    AFTER,
  );
  if (args.length === 0)
    say('`npm test -- --all` adds the sanitizers, AArch64, bundlers and other apps');
});

// Builds, then runs the tests: node scripts/test.mjs [STEP...]
import { compareDigests } from './lib/digests.mjs';
import { listFiles } from './lib/files.mjs';
import { main, run } from './lib/process.mjs';
import { missingProgram, runCppTests } from './lib/runners.mjs';
import { runSteps } from './lib/steps.mjs';

/** @param {string[]} args */
const nodeTest = (...args) => run(process.execPath, ['--test', '--test-reporter=spec', ...args]);

/** @type {Record<string, string>} What each runner of the C++ suites printed. */
const printed = {};

/** @param {string} runner */
async function cppTests(runner) {
  const missing = missingProgram(runner);
  if (missing && !process.env.CI) return { skipped: `${missing} is not on PATH` };
  printed[runner] = await runCppTests(runner, []);
}

await main(async () => {
  await run(process.execPath, ['scripts/build.mjs']);
  const suites = listFiles('test', /\.test\.mjs$/);
  /** @param {string} folder */
  const within = (folder) => suites.filter((file) => file.startsWith(`test/${folder}/`));
  const plain = [...within('js'), ...within('scripts')];
  const others = suites.filter((file) => ![...plain, ...within('package')].includes(file));
  await runSteps(
    {
      js: () => nodeTest(...plain),
      wasm: () => cppTests('wasm'),
      asan: () => cppTests('asan'),
      tsan: () => cppTests('tsan'),
      arm: () => cppTests('arm'),
      'same-bits': async () =>
        Object.keys(printed).length < 2
          ? { skipped: 'fewer than two targets have passed' }
          : compareDigests(printed),
      // One file at a time, since each starts browsers.
      package: () => nodeTest('--test-concurrency=1', ...within('package'), ...others),
    },
    process.argv.slice(2),
  );
});

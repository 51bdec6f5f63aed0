// Builds and runs GoogleTest suites, and with several presets compares their digests:
// node scripts/test-cpp.mjs PRESET[,PRESET...] [SUITE...] [--gtest_FLAG[=VALUE]...]
import path from 'node:path';
import { testPrograms } from './lib/cmake.mjs';
import { compareDigests } from './lib/digests.mjs';
import { main } from './lib/process.mjs';

await main(async () => {
  const args = process.argv.slice(2);
  const flags = args.filter((arg) => arg.startsWith('--gtest_'));
  const [presets = 'wasm', ...suites] = args.filter((arg) => !flags.includes(arg));
  const programs = suites.map((suite) => path.basename(suite).replace(/(_test)?(\.cc)?$/, '_test'));
  if (programs.length === 0) programs.push('all_tests');
  // CTest passes no arguments on, but GoogleTest also reads each flag from the environment.
  const env = Object.fromEntries(
    flags
      .map((flag) => flag.slice(2).split('='))
      .map(([name, value]) => [name.toUpperCase(), value ?? '1']),
  );

  /** @type {Record<string, string>} */
  const printed = {};
  for (const preset of presets.split(',')) {
    printed[preset] = await testPrograms(preset, programs, { env });
  }
  if (Object.keys(printed).length > 1) compareDigests(printed);
});

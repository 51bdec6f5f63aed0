// Builds and runs one Google Benchmark program or one fuzzer.
import path from 'node:path';
import { buildTargets } from './lib/cmake.mjs';
import { Failure, main, run } from './lib/process.mjs';

await main(async () => {
  const [preset, name, ...args] = process.argv.slice(2);
  if (!['bench', 'fuzz'].includes(preset) || !name) {
    throw new Failure('usage: node scripts/native.mjs bench|fuzz NAME [ARGUMENT...]');
  }
  await run(path.join(await buildTargets(preset, [name]), name), args);
});

// Builds dist/: node scripts/build.mjs [PART...]. docs/building.md lists the parts.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { BINARIES, shippedBinary } from './lib/binaries.mjs';
import { buildTargets } from './lib/cmake.mjs';
import { installDependencies } from './lib/dependencies.mjs';
import { listFiles, remake } from './lib/files.mjs';
import { Failure, main, say } from './lib/process.mjs';

const TARGETS = Object.keys(BINARIES);
const PARTS = [...TARGETS, 'js', 'browser', 'types'];

/** @param {string} folder */
async function copyBinaries(folder) {
  for (const [target, file] of Object.entries(BINARIES)) {
    const { bytes } = shippedBinary(target);
    if (bytes.length > 0) writeFileSync(path.join(folder, file), bytes);
  }
}

await main(async () => {
  const named = process.argv.slice(2);
  const unknown = named.find((part) => !PARTS.includes(part));
  if (unknown) throw new Failure(`'${unknown}' is not one of ${PARTS.join(', ')}`);
  const parts = named.length > 0 ? named : PARTS;

  await installDependencies();
  const targets = parts.filter((part) => TARGETS.includes(part));
  await buildTargets('wasm', ['commands', ...targets]);

  // Imported late, since esbuild may only just have been installed.
  const bundle = await import('./lib/bundle.mjs');
  const inputs = [
    ...listFiles('js'),
    ...listFiles('scripts'),
    ...TARGETS.flatMap((target) => [`build/wasm/${target}.wasm`, `build/wasm/${target}.mjs`]),
    'build/wasm/commands.ts',
    'build/wasm/reductions.ts',
    'package-lock.json',
    'tsconfig.json',
  ];
  await remake('wasm', inputs, copyBinaries);
  await remake('node', inputs, bundle.bundleForNode);
  if (parts.includes('browser')) {
    await remake('browser', inputs, bundle.bundleForBrowsers);
    await remake('script', inputs, bundle.bundleScripts);
  }
  if (parts.includes('types')) {
    await remake('types', inputs, async (folder) => {
      say('writing the type declarations');
      const { emitDeclarations } = await import('./lib/declarations.mjs');
      emitDeclarations(folder, TARGETS);
    });
  }
});

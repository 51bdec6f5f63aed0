// libm's results differ between platforms, and a call to it links without a word.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { listFiles } from '../../scripts/lib/files.mjs';
import { run } from '../../scripts/lib/process.mjs';
import { findToolchain } from '../../scripts/lib/toolchain.mjs';

/** Our own namespace, and what the linker provides. */
const ALLOWED = /^(_Z[A-Z]+8lanefold|__(stack_pointer|indirect_function_table)$)/;

/** The symbols that the objects of a folder use but do not define. */
async function importsOf(folder) {
  const { emscripten, env } = await findToolchain();
  const objects = listFiles(folder, /\.cc$/).map((f) => `build/wasm/CMakeFiles/kernels.dir/${f}.o`);
  const args = ['--undefined-only', '--print-file-name', ...objects];
  const listing = await run(path.join(emscripten, 'emnm'), args, { env, output: 'captured' });
  return [...listing.matchAll(/kernels\.dir\/(\S+)\.o: +\w (\S+)/g)].map(([, file, symbol]) => ({
    file,
    symbol,
  }));
}

for (const folder of ['src/base', 'src/kernels']) {
  test(`${folder} calls neither libm nor any other library`, async () => {
    const imports = await importsOf(folder);
    assert.ok(imports.length > 0);
    assert.deepEqual(
      imports.filter(({ symbol }) => !ALLOWED.test(symbol)),
      [],
    );
  });
}

// The wasm binaries, in the form in which the package ships them.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { checksum } from '../../js/loader/checksum.mjs';
import { declareMemory } from '../../js/loader/memory-import.mjs';
import { root } from './process.mjs';

/** @type {Record<string, string>} Each CMake target's file in dist/wasm. */
export const BINARIES = {
  lanefold: 'lanefold.wasm',
  fma: 'lanefold-fma.wasm',
  core: 'lanefold-core.wasm',
};

const CUSTOM_SECTION = 0;

/**
 * A host may compile a shipped file as it is. So its memory is not shared, and it ends in an empty
 * section whose name, the stamp, tells which build it is once its bytes are out of reach.
 *
 * A binary that has not been built is empty, so that a partial build works as far as it goes.
 * @param {string} target
 * @returns {{ bytes: Uint8Array, identity?: import('../../js/loader/binary.js').Identity }}
 */
export function shippedBinary(target) {
  const built = path.join(root, 'build', 'wasm', `${target}.wasm`);
  if (!existsSync(built)) return { bytes: new Uint8Array() };
  const body = readFileSync(built);
  const memory = declareMemory(body, false);
  const stamp = `lanefold ${checksum(body)}`;
  const header = Uint8Array.of(CUSTOM_SECTION, stamp.length + 1, stamp.length);
  const bytes = Buffer.concat([body, header, Buffer.from(stamp)]);
  return { bytes, identity: { file: BINARIES[target], checksum: checksum(bytes), stamp, memory } };
}

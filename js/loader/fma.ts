// The inner loops of matmul and the convolutions, built again with fused multiply-add.
import BINARY from '../../build/wasm/fma.wasm?binary';
import { compileBinary, hasNeighbours } from './binary.js';
import type { SideModule } from './embind.js';
import type { Task } from './task.js';

/** A module that exports `f(a, c)`: one lane of `f32x4.relaxed_madd` of a, a and c. */
const PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 7, 1, 96, 2, 125, 125, 1, 125, 3, 2, 1, 0, 7, 5, 1, 1, 102, 0, 0,
  10, 22, 1, 20, 0, 32, 0, 253, 19, 32, 0, 253, 19, 32, 1, 253, 19, 253, 133, 2, 253, 31, 0, 11,
];

/** An engine may lack relaxed SIMD, or have it and round twice, as on a processor with no FMA. */
function engineHasFma(): boolean {
  const bytes = new Uint8Array(PROBE);
  if (!WebAssembly.validate(bytes)) return false;
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  // The square is 1 + 2^-11 + 2^-24, whose last term float32 cannot hold.
  return (f as (a: number, c: number) => number)(1 + 2 ** -12, -1 - 2 ** -11) === 2 ** -24;
}

let hasWarned = false;

export const FMA_LOOPS: SideModule = {
  *compile(shared, wasmUrl): Task<WebAssembly.Module | undefined> {
    if (!engineHasFma()) return undefined;
    const served = wasmUrl && hasNeighbours(wasmUrl) ? wasmUrl : undefined;
    return (yield* compileBinary(BINARY, shared, served)).module;
  },

  onFailure(error): void {
    if (hasWarned) return;
    hasWarned = true;
    const cause = String((error as Error).message).replace(/^lanefold: |\.$/g, '');
    console.warn(
      'lanefold: matrix products and convolutions will run more slowly, without fma: ' +
        `${cause}. configure({ fma: false }) does without it, and without this warning.`,
    );
  },
};

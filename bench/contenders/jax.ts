import { inPeers } from '../files.js';
import type { Trial } from '../harness/job.js';
import { asyncTimer } from '../measure.mjs';
import type { LoadedWorkload, Op, Values } from './workload.js';

// The peers are not installed when types are checked, so each declares what it uses of its own.
interface JaxArray {
  readonly ref: JaxArray;
  blockUntilReady(): Promise<JaxArray>;
  data(): Promise<ArrayLike<number>>;
  dispose(): void;
}
type Compute = (x: JaxArray) => JaxArray;
type Spelling = (x: JaxArray, axes: number | number[]) => JaxArray;
interface Jax {
  init(device: string): Promise<unknown>;
  defaultDevice(device: string): void;
  jit(compute: Compute): Compute & { dispose(): void };
  nn: { softmax: Spelling };
  numpy: Record<Exclude<Op, 'softmax'>, Spelling> & {
    array(values: Values, options: { shape: number[]; dtype: string }): JaxArray;
  };
}

let library: Jax | undefined;

async function start(): Promise<Jax> {
  // On an isolated page it would start threads.
  Object.assign(globalThis, { Worker: undefined });
  const jax: Jax = await import(inPeers('@jax-js/jax/dist/index.js'));
  await jax.init('wasm');
  jax.defaultDevice('wasm');
  return jax;
}

/** jax-js on its wasm device, with each op compiled by `jit`. */
export async function jaxTrial({ op, input, shape, dtype, axes }: LoadedWorkload): Promise<Trial> {
  library ??= await start();
  const { numpy, nn, jit } = library;
  const x = numpy.array(dtype === 'bool' ? new Int32Array(input) : input, { shape, dtype });
  const compute = jit((x) => {
    if (op === 'softmax') return nn.softmax(x, axes[0]);
    return numpy[op](x, op === 'argmax' || op === 'cumsum' ? axes[0] : axes);
  });
  return {
    time: asyncTimer(async () => (await compute(x.ref).blockUntilReady()).dispose()),
    result: async () => ({ outputs: [await compute(x.ref).data()] }),
    dispose() {
      compute.dispose();
      x.dispose();
    },
  };
}

import { inPeers } from '../files.js';
import type { Trial } from '../harness/job.js';
import { asyncTimer } from '../measure.mjs';
import { onnxModel } from './onnx-model.js';
import type { LoadedWorkload } from './workload.js';

interface Session {
  inputNames: string[];
  outputNames: string[];
  run(feeds: object, fetches?: string[]): Promise<Record<string, { data: ArrayLike<number> }>>;
  release(): Promise<void>;
}
interface Ort {
  env: { wasm: { numThreads: number } };
  InferenceSession: { create(model: Uint8Array, options: object): Promise<Session> };
  Tensor: new (values: Float32Array | Int32Array, shape: number[]) => object;
}

/** onnxruntime-web on one thread. */
export async function loadOrt(): Promise<Ort> {
  const file = 'window' in globalThis ? 'ort.wasm.min.mjs' : 'ort.node.min.mjs';
  const ort: Ort = await import(inPeers(`onnxruntime-web/dist/${file}`));
  ort.env.wasm.numThreads = 1;
  return ort;
}

export async function ortTrial(workload: LoadedWorkload): Promise<Trial> {
  // Optimisation would fold the whole model into a constant.
  const options = { graphOptimizationLevel: 'disabled', logSeverityLevel: 3 };
  const session = await (await loadOrt()).InferenceSession.create(onnxModel(workload), options);
  return {
    time: asyncTimer(() => session.run({}, ['size'])),
    result: async () => ({
      outputs: [Float64Array.from((await session.run({}, ['y'])).y.data, Number)],
    }),
    dispose: () => session.release(),
  };
}

// LiteRT.js on one thread, and a network as the TFLite model that Keras's converter would make.
import { inPeers } from '../files.js';
import type { Numbers } from '../harness/job.js';
import { constant, EPSILON, type Network, type Node, writing } from './network.js';

interface LiteTensor {
  toTypedArray(): Numbers;
  delete(): void;
}
interface LiteRt {
  Tensor: new (values: Numbers, shape: number[]) => LiteTensor;
  loadAndCompile(
    model: string | Uint8Array,
    options: object,
  ): Promise<{ run(inputs: LiteTensor[]): Promise<LiteTensor[]> }>;
}

/** Its loader is made for pages and workers, so a Node process poses as a worker. */
async function poseAsWorker(): Promise<void> {
  const { readFileSync } = await import('node:fs');
  const require = (await import('node:module')).createRequire(import.meta.url);
  const importScripts = (script: string) => {
    const source = `${readFileSync(new URL(script), 'utf8')}; return ModuleFactory`;
    const factory = new Function('require', '__dirname', '__filename', source)(require, '.', '.');
    const wasmBinary = readFileSync(new URL(script.replace(/js$/, 'wasm')));
    const ModuleFactory = (options: object) => factory({ ...options, wasmBinary, printErr() {} });
    Object.assign(globalThis, { ModuleFactory });
  };
  Object.assign(globalThis, { self: globalThis, importScripts });
  // It would warn that there is no WebGPU.
  console.warn = () => {};
}

async function start(): Promise<LiteRt> {
  if (!('window' in globalThis)) await poseAsWorker();
  const litert = await import(inPeers('@litertjs/core/dist/index.js'));
  await litert.loadLiteRt(inPeers('@litertjs/core/wasm/'), { threads: false });
  return litert;
}

let started: Promise<LiteRt> | undefined;

type Operand = { values: Numbers; shape: number[] };

/** Gives a call of the model that makes its first input anew, and reads `read` of its outputs. */
export async function liteRtCall(
  file: string | Uint8Array,
  [first, ...others]: Operand[],
  read?: number,
): Promise<() => Promise<Numbers[]>> {
  started ??= start();
  const { Tensor, loadAndCompile } = await started;
  const model = await loadAndCompile(file, { accelerator: 'wasm' });
  const resident = others.map(({ values, shape }) => new Tensor(values, shape));
  return async () => {
    const x = new Tensor(first.values, first.shape);
    const outputs = await model.run([x, ...resident]);
    const arrays = outputs.slice(0, read).map((output) => output.toTypedArray());
    for (const tensor of [x, ...outputs]) tensor.delete();
    return arrays;
  };
}

/** The codes of each operator and of its options, from TFLite's schema.fbs. */
const OPERATORS = {
  ...{ add: [0, 11], concat: [2, 10], conv: [3, 1], dense: [9, 8], maxPool: [17, 5] },
  ...{ mul: [18, 21], relu: [19, 0], reshape: [22, 0], softmax: [25, 9], gather: [36, 23] },
  ...{ transpose: [39, 26], mean: [40, 27], sub: [41, 28], slice: [65, 0], rsqrt: [76, 0] },
  ...{ resize: [97, 74], squaredDifference: [99, 76], matMul: [126, 101], gelu: [150, 116] },
};

export async function tfliteModel({ inputs, outputs }: Network): Promise<Uint8Array> {
  const builder = new (await import(inPeers('flatbuffers/js/flatbuffers.js'))).Builder();
  builder.forceDefaults(true);
  type Offset = { offset: number };
  /** A number takes 32 bits, which also does for a narrower field. */
  function table(...fields: (number | Offset | undefined)[]): Offset {
    builder.startObject(fields.length);
    for (const [i, field] of fields.entries()) {
      if (typeof field === 'number') builder.addFieldInt32(i, field, 0);
      else if (field) builder.addFieldOffset(i, field.offset, 0);
    }
    return { offset: builder.endObject() };
  }
  function list(items: (number | Offset)[]): Offset {
    builder.startVector(4, items.length, 4);
    for (const item of items.toReversed()) {
      if (typeof item === 'number') builder.addInt32(item);
      else builder.addOffset(item.offset);
    }
    return { offset: builder.endVector() };
  }
  const text = (value: string): Offset => ({ offset: builder.createString(value) });

  const [tensors, operators, buffers]: Offset[][] = [[], [], [table()]];
  function tensor({ shape, values }: Pick<Node, 'shape' | 'values'>, buffer = 0): number {
    const type = values instanceof Int32Array ? 2 : 0;
    return tensors.push(table(list(shape), type, buffer, text(`t${tensors.length}`))) - 1;
  }
  function stored(node: Required<Node>): number {
    builder.prep(16, node.values.byteLength);
    const bytes = { offset: builder.createByteVector(new Uint8Array(node.values.buffer)) };
    return tensor(node, buffers.push(table(bytes)) - 1);
  }
  const ints = (...values: number[]) => stored(constant([values.length], Int32Array.from(values)));
  type Operator = keyof typeof OPERATORS;
  function op(name: Operator, shape: number[], from: number[], ...options: number[]): number {
    const result = tensor({ shape });
    const index = Object.keys(OPERATORS).indexOf(name);
    const kind = OPERATORS[name][1];
    operators.push(
      table(index, list(from), list([result]), kind, kind ? table(...options) : undefined),
    );
    return result;
  }
  const plain =
    (name: Operator, ...options: number[]) =>
    ({ shape, args }: Node, ...from: number[]) =>
      op(name, shape, from, ...options, ...args);

  const [SAME, FLOAT_ONE] = [0, 0x3f800000];
  const write = writing<number>(
    {
      input: (node) => tensor(node),
      constant: stored,
      gather: plain('gather'),
      dense: plain('dense', 0, 0, 1),
      matMul: plain('matMul', 0),
      conv: ({ shape, args: [stride, relu] }, ...from) =>
        op('conv', shape, from, SAME, stride, stride, relu),
      maxPool: ({ shape, args: [taps] }, x) => op('maxPool', shape, [x], SAME, 2, 2, taps, taps),
      upsample: ({ shape }, x) => op('resize', shape, [x, ints(shape[1], shape[2])]),
      meanOfPixels: ({ shape }, x) => op('mean', shape, [x, ints(1, 2)], 0),
      layerNorm({ shape }, x, gain, offset) {
        const thin = shape.with(-1, 1);
        const meanOf = (y: number) => op('mean', thin, [y, ints(shape.length - 1)], 1);
        const mean = meanOf(x);
        const variance = meanOf(op('squaredDifference', shape, [x, mean]));
        const raised = op('add', thin, [variance, stored(constant([], Float32Array.of(EPSILON)))]);
        const factor = op('mul', shape, [op('rsqrt', thin, [raised]), gain]);
        const shift = op('sub', shape, [offset, op('mul', shape, [mean, factor])]);
        return op('add', shape, [op('mul', shape, [x, factor]), shift]);
      },
      add: plain('add'),
      mul: plain('mul'),
      relu: plain('relu'),
      gelu: plain('gelu'),
      softmax: plain('softmax', FLOAT_ONE),
      reshape: ({ shape }, x) => op('reshape', shape, [x, ints(...shape)]),
      transpose: ({ shape, args }, x) => op('transpose', shape, [x, ints(...args)]),
      concat: plain('concat'),
      firstToken: ({ shape }, x) => op('slice', shape, [x, ints(0, 0, 0), ints(...shape)]),
    },
    { dense: [1, 0], conv: [3, 0, 1, 2] },
  );
  const ends = [inputs, outputs].map((nodes) => list(nodes.map(write)));
  const graph = table(list(tensors), ...ends, list(operators), text('main'));
  const codes = Object.values(OPERATORS).map(([code]) =>
    table(Math.min(127, code), undefined, 1, code),
  );
  builder.finish(table(3, list(codes), list([graph]), undefined, list(buffers)).offset, 'TFL3');
  return builder.asUint8Array().slice();
}

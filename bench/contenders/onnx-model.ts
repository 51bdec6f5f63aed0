// Writes a workload as an ONNX model. The field numbers are those of onnx.proto.
import { isReduction, type LoadedWorkload, type Op } from './workload.js';

type Field = [number: number, value: number | string | Uint8Array];

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

/** A protocol buffer. */
function message(...fields: Field[]): Uint8Array {
  const parts = fields.flatMap(([number, value]): ArrayLike<number>[] => {
    if (typeof value === 'number') return [varint(number * 8), varint(value)];
    const bytes = typeof value === 'string' ? new TextEncoder().encode(value) : value;
    return [varint(number * 8 + 2), varint(bytes.length), bytes];
  });
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let end = 0;
  for (const part of parts) {
    joined.set(part, end);
    end += part.length;
  }
  return joined;
}

const repeated = (number: number, values: readonly Field[1][]): Field[] =>
  values.map((value) => [number, value]);

// A mask goes in as bytes, whose ReduceMax is `any`.
const TYPES = { float32: 1, bool: 2, int32: 6, int64: 7 };

function tensor(name: string, type: number, shape: number[], data: ArrayBufferView): Uint8Array {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return message(...repeated(1, shape), [2, type], [8, name], [9, bytes]);
}

const integer = (name: string, value: number) => message([1, name], [3, value], [20, 2]);
const integers = (name: string, values: number[]) =>
  message([1, name], ...repeated(8, values), [20, 7]);

function node(op: string, inputs: string[], output: string, attributes: Uint8Array[] = []) {
  return message(...repeated(1, inputs), [2, output], [4, op], ...repeated(5, attributes));
}

const OP_TYPES: Record<Op, string> = {
  sum: 'ReduceSum',
  mean: 'ReduceMean',
  prod: 'ReduceProd',
  min: 'ReduceMin',
  max: 'ReduceMax',
  any: 'ReduceMax',
  argmax: 'ArgMax',
  softmax: 'Softmax',
  cumsum: 'CumSum',
  transpose: 'Transpose',
};

function mainNode(workload: LoadedWorkload): Uint8Array {
  const { op, axes } = workload;
  const attributes = isReduction(workload) ? [integer('keepdims', 0)] : [];
  if (op === 'transpose') attributes.push(integers('perm', axes));
  else if (op === 'argmax' || op === 'softmax') attributes.push(integer('axis', axes[0]));
  else return node(OP_TYPES[op], ['x', 'axes'], 'y', attributes);
  return node(OP_TYPES[op], ['x'], 'y', attributes);
}

/**
 * The model holds its input as an initializer, and has two outputs: the result `y`, and its `size`.
 * A run that fetches only the size computes the result but copies nothing large, in or out.
 */
export function onnxModel(workload: LoadedWorkload): Uint8Array {
  const { op, dtype, shape, axes, input } = workload;
  const axesShape = op === 'cumsum' ? [] : [axes.length];
  const graph = message(
    ...repeated(1, [mainNode(workload), node('Size', ['y'], 'size')]),
    [2, 'workload'],
    [5, tensor('x', TYPES[dtype], shape, input)],
    [5, tensor('axes', TYPES.int64, axesShape, BigInt64Array.from(axes, BigInt))],
    ...repeated(12, [message([1, 'y']), message([1, 'size'])]),
  );
  const [irVersion, opset] = [8, 18];
  return message([1, irVersion], [7, graph], [8, message([2, opset])]);
}

// Writes a workload or a network as an ONNX model. The field numbers are those of onnx.proto.
import { type Network, type Node, writing } from './network.js';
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
const TYPES = { float32: 1, bool: 2, int8: 3, int32: 6, int64: 7 };

function tensor(name: string, type: number, shape: number[], data: ArrayBufferView): Uint8Array {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return message(...repeated(1, shape), [2, type], [8, name], [9, bytes]);
}

const integer = (name: string, value: number) => message([1, name], [3, value], [20, 2]);
const integers = (name: string, values: number[]) =>
  message([1, name], ...repeated(8, values), [20, 7]);

const text = (name: string, value: string) => message([1, name], [4, value], [20, 3]);

function node(op: string, inputs: string[], outputs: string[], attributes: Uint8Array[] = []) {
  return message(
    ...repeated(1, inputs),
    ...repeated(2, outputs),
    [4, op],
    ...repeated(5, attributes),
  );
}

function model(...graph: Field[]): Uint8Array {
  const [irVersion, opset] = [8, 18];
  return message([1, irVersion], [7, message([2, 'main'], ...graph)], [8, message([2, opset])]);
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
  else return node(OP_TYPES[op], ['x', 'axes'], ['y'], attributes);
  return node(OP_TYPES[op], ['x'], ['y'], attributes);
}

/**
 * The model holds its input as an initializer, and has two outputs: the result `y`, and its `size`.
 * A run that fetches only the size computes the result but copies nothing large, in or out.
 */
export function onnxModel(workload: LoadedWorkload): Uint8Array {
  const { op, dtype, shape, axes, input } = workload;
  const axesShape = op === 'cumsum' ? [] : [axes.length];
  return model(
    ...repeated(1, [mainNode(workload), node('Size', ['y'], ['size'])]),
    [5, tensor('x', TYPES[dtype], shape, input)],
    [5, tensor('axes', TYPES.int64, axesShape, BigInt64Array.from(axes, BigInt))],
    ...repeated(12, [message([1, 'y']), message([1, 'size'])]),
  );
}

/**
 * The ops are those that PyTorch exports, and with `int8` those of onnxruntime's dynamic
 * quantization. Its optimiser removes the transposes between the layers of a picture.
 */
export function onnxNetwork({ inputs, outputs }: Network, int8: boolean): Uint8Array {
  const fields: Field[] = [];
  const typeOf = ({ values }: Node) => (values instanceof Int32Array ? TYPES.int32 : TYPES.float32);
  function stored(type: number, shape: number[], values: ArrayBufferView): string {
    const name = `c${fields.length}`;
    fields.push([5, tensor(name, type, shape, values)]);
    return name;
  }
  const float = (value: number) => stored(TYPES.float32, [], Float32Array.of(value));
  const longs = (...values: number[]) =>
    stored(TYPES.int64, [values.length], BigInt64Array.from(values, BigInt));
  function op(type: string, from: string[], ...attributes: Uint8Array[]): string {
    const name = `v${fields.length}`;
    fields.push([1, node(type, from, [name], attributes)]);
    return name;
  }
  const plain =
    (type: string) =>
    (_: Node, ...from: string[]) =>
      op(type, from);
  const transpose = (x: string, ...order: number[]) =>
    op('Transpose', [x], integers('perm', order));
  const onPicture = (x: string, layer: (channelsFirst: string) => string) =>
    transpose(layer(transpose(x, 0, 3, 1, 2)), 0, 2, 3, 1);
  function window({ shape, inputs: [x] }: Node, taps: number, stride: number): Uint8Array[] {
    const padding = Math.max(0, (shape[1] - 1) * stride + taps - x.shape[1]);
    const [before, after] = [Math.floor(padding / 2), Math.ceil(padding / 2)];
    return [
      integers('kernel_shape', [taps, taps]),
      integers('strides', [stride, stride]),
      integers('pads', [before, before, after, after]),
    ];
  }

  const quantized = new Set<string>();
  function integerProduct(x: string, weights: Node): string {
    const { shape, values } = weights as { shape: number[]; values: Float32Array };
    const [small, scale, zero] = ['small', 'scale', 'zero'].map((part) => `${x}.${part}`);
    if (!quantized.has(x))
      fields.push([1, node('DynamicQuantizeLinear', [x], [small, scale, zero])]);
    quantized.add(x);
    const step = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / 127;
    const rounded = new Int8Array(values.map((value) => Math.round(value / step)));
    const operands = [small, stored(TYPES.int8, shape, rounded), zero];
    const sums = op('MatMulInteger', [...operands, stored(TYPES.int8, [], Int8Array.of(0))]);
    const floats = op('Cast', [sums], integer('to', TYPES.float32));
    return op('Mul', [floats, op('Mul', [scale, float(step)])]);
  }

  const write = writing<string>(
    {
      input: (input) => `x${inputs.indexOf(input)}`,
      constant: (weights) => stored(typeOf(weights), weights.shape, weights.values),
      gather: plain('Gather'),
      dense: (dense, x, matrix, bias) =>
        op('Add', [int8 ? integerProduct(x, dense.inputs[1]) : op('MatMul', [x, matrix]), bias]),
      matMul: ({ args }, a, b) => op('MatMul', [a, args[0] ? transpose(b, 0, 1, 3, 2) : b]),
      conv: (conv, x, ...operands) =>
        onPicture(x, (y) => {
          const [stride, relu] = conv.args;
          const sums = op(
            'Conv',
            [y, ...operands],
            ...window(conv, conv.inputs[1].shape[0], stride),
          );
          return relu ? op('Relu', [sums]) : sums;
        }),
      maxPool: (pool, x) =>
        onPicture(x, (y) => op('MaxPool', [y], ...window(pool, pool.args[0], 2))),
      upsample: (_, x) =>
        onPicture(x, (y) =>
          op(
            'Resize',
            [y, '', stored(TYPES.float32, [4], Float32Array.of(1, 1, 2, 2))],
            text('coordinate_transformation_mode', 'asymmetric'),
            text('nearest_mode', 'floor'),
          ),
        ),
      meanOfPixels: (_, x) => op('Flatten', [op('GlobalAveragePool', [transpose(x, 0, 3, 1, 2)])]),
      layerNorm: plain('LayerNormalization'),
      add: plain('Add'),
      mul: plain('Mul'),
      relu: plain('Relu'),
      gelu(_, x) {
        const twice = op('Add', [op('Erf', [op('Div', [x, float(Math.SQRT2)])]), float(1)]);
        return op('Mul', [op('Mul', [x, twice]), float(0.5)]);
      },
      softmax: plain('Softmax'),
      reshape: ({ shape }, x) => op('Reshape', [x, longs(...shape)]),
      transpose: ({ args }, x) => transpose(x, ...args),
      concat: ({ args }, ...from) => op('Concat', from, integer('axis', args[0])),
      firstToken: (_, x) => op('Slice', [x, longs(0), longs(1), longs(1)]),
    },
    { conv: [3, 2, 0, 1] },
  );
  function declared(end: Node): Uint8Array {
    const shape = message(
      ...repeated(
        1,
        end.shape.map((extent) => message([1, extent])),
      ),
    );
    return message([1, write(end)], [2, message([1, message([1, typeOf(end)], [2, shape])])]);
  }
  const ends = [...repeated(11, inputs.map(declared)), ...repeated(12, outputs.map(declared))];
  return model(...fields, ...ends);
}

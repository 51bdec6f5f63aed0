// Networks with seeded weights, as graphs from which each runtime's own format is written.
// Pictures are square, have their channels last, and are padded as by 'same'.
import { sizeOf, uniform } from '../data.js';

/** The comments name a node's inputs, and after a semicolon its `args`. */
export type NodeOp =
  | 'input'
  | 'constant'
  | 'gather' // table, indices
  | 'dense' // x, weights, bias
  | 'matMul' // a, b; whether b is transposed
  | 'conv' // x, filter, bias; stride, whether a ReLU follows
  | 'maxPool' // x; side of the window, whose stride is 2
  | 'upsample'
  | 'meanOfPixels'
  | 'layerNorm' // x, gain, offset
  | 'add'
  | 'mul'
  | 'relu'
  | 'gelu'
  | 'softmax'
  | 'reshape'
  | 'transpose' // x; the permutation
  | 'concat' // a, b; axis
  | 'firstToken';

export interface Node {
  op: NodeOp;
  shape: number[];
  inputs: Node[];
  args: number[];
  values?: Float32Array | Int32Array;
}

export interface Network {
  /** The first is made anew for each call. The others may stay in the runtime. */
  inputs: Required<Node>[];
  /** Only the first is read back. */
  outputs: Node[];
}

/** How one format writes each op, given what it has made of the node's inputs. */
export type Writers<Value> = Record<NodeOp, (node: Required<Node>, ...inputs: Value[]) => Value>;

/**
 * Gives a function that writes a node and all that it needs, each only once. `layouts` has the
 * format's order of axes for the weights of `dense` and `conv`, where it differs.
 */
export function writing<Value>(
  writers: Writers<Value>,
  layouts: Partial<Record<NodeOp, number[]>> = {},
): (node: Node) => Value {
  const written = new Map<Node, Value>();
  return function write(node) {
    if (!written.has(node)) {
      const order = layouts[node.op];
      const inputs = order ? node.inputs.with(1, permuted(node.inputs[1], order)) : node.inputs;
      written.set(node, writers[node.op](node as Required<Node>, ...inputs.map(write)));
    }
    return written.get(node) as Value;
  };
}

function permuted(weights: Node, order: number[]): Node {
  const { shape, values } = weights as Required<Node>;
  const moved = new Float32Array(values.length);
  let done = 0;
  (function copy([axis, ...inner]: number[], start: number) {
    const step = sizeOf(shape.slice(axis + 1));
    for (let i = 0; i < shape[axis]; i++) {
      if (inner.length > 0) copy(inner, start + i * step);
      else moved[done++] = values[start + i * step];
    }
  })(order, 0);
  return constant(
    order.map((axis) => shape[axis]),
    moved,
  );
}

export const EPSILON = 1e-5;

const node = (op: NodeOp, shape: number[], inputs: Node[], ...args: number[]): Node => ({
  op,
  shape,
  inputs,
  args,
});
const map = (op: NodeOp, ...inputs: Node[]): Node => node(op, inputs[0].shape, inputs);
const lastOf = ({ shape }: Node): number => shape[shape.length - 1];

export const constant = (shape: number[], values: Float32Array | Int32Array): Required<Node> => ({
  ...node('constant', shape, []),
  values,
});

/** The sizes that each kind has by default. `float16` makes the weights fit that type. */
const SIZES = {
  encoder: { layers: 6, width: 384, heads: 12, hidden: 1536, vocabulary: 4096, tokens: 128 },
  decode: { layers: 6, width: 512, heads: 8, hidden: 2048, vocabulary: 16384, cache: 128 },
  vit: { layers: 12, width: 192, heads: 3, hidden: 768, side: 224, patch: 16, classes: 1000 },
  resnet: { side: 160, width: 64, stages: 4, blocks: 2, classes: 1000 },
  unet: { side: 96, width: 16, stages: 4, classes: 4 },
};
type Kind = keyof typeof SIZES;
type Sizes = Record<{ [K in Kind]: keyof (typeof SIZES)[K] }[Kind] | 'float16', number>;

/** Reads a network as the command line spells it: `vit` or `resnet:side=97,width=24`. */
export function parseNetwork(name: string): [Kind, Sizes] {
  const [, kind, changes] = name.match(/^(\w+)(?::(\w+=[1-9]\d*(?:,\w+=[1-9]\d*)*))?$/) ?? [];
  if (!Object.hasOwn(SIZES, kind)) {
    throw new Error(`'${name}' is not KIND[:SIZE=N,...], with KIND one of ${Object.keys(SIZES)}`);
  }
  const sizes: Record<string, number> = { ...SIZES[kind as Kind], float16: 0 };
  for (const [size, value] of changes?.split(',').map((change) => change.split('=')) ?? []) {
    if (!Object.hasOwn(sizes, size)) throw new Error(`${kind} has only ${Object.keys(sizes)}`);
    sizes[size] = Number(value);
  }
  if (sizes.width % (sizes.heads ?? 1) !== 0) throw new Error(`'${name}': heads must divide width`);
  if (kind === 'unet' && sizes.side % 2 ** (sizes.stages - 1) !== 0) {
    throw new Error(`'${name}': each stage but the last must halve side exactly`);
  }
  return [kind as Kind, sizes as Sizes];
}

export function buildNetwork(name: string): Network {
  const [kind, sizes] = parseNetwork(name);
  const { layers, width, heads, hidden, vocabulary, side, stages, classes } = sizes;
  const inputs: Required<Node>[] = [];
  const caches: Node[] = [];
  let seed = 0;

  function weights(shape: number[], deviation: number, mean = 0): Required<Node> {
    const reach = deviation * Math.sqrt(3);
    const values = uniform(sizeOf(shape), ++seed, mean - reach, mean + reach);
    const bits = new Int32Array(values.buffer);
    for (let i = 0; sizes.float16 && i < bits.length; i++) {
      bits[i] = Math.abs(values[i]) < 2 ** -14 ? 0 : bits[i] & ~0x1fff;
    }
    return constant(shape, values);
  }
  const input = (given: Required<Node>) => inputs[inputs.push({ ...given, op: 'input' }) - 1];
  const picture = () => input(weights([1, side, side, 3], 1));
  const reshape = (x: Node, ...shape: number[]) => node('reshape', shape, [x]);
  const concat = (a: Node, b: Node, axis: number) =>
    node('concat', a.shape.with(axis, a.shape[axis] + b.shape[axis]), [a, b], axis);
  const norm = (x: Node) => map('layerNorm', x, weights([width], 0.1, 1), weights([width], 0.1));
  const withPositions = (x: Node) => map('add', x, weights(x.shape, 1));

  function dense(x: Node, units: number): Node {
    const matrix = weights([lastOf(x), units], lastOf(x) ** -0.5);
    return node('dense', x.shape.with(-1, units), [x, matrix, weights([units], 0.1)]);
  }

  function embedding(tokens: number): Node {
    const ids = input(constant([1, tokens], new Int32Array(uniform(tokens, 1, 0, vocabulary))));
    return withPositions(
      node('gather', [1, tokens, width], [weights([vocabulary, width], 1), ids]),
    );
  }

  function attention(x: Node, mask?: Node): Node {
    const swap = (y: Node) =>
      node('transpose', [1, y.shape[2], y.shape[1], y.shape[3]], [y], 0, 2, 1, 3);
    const project = () => swap(reshape(dense(x, width), 1, x.shape[1], heads, width / heads));
    const remember = (row: Node) => {
      if (!sizes.cache) return row;
      const past = input(weights(row.shape.with(2, sizes.cache), 1));
      return caches[caches.push(concat(past, row, 2)) - 1];
    };
    const [queries, keys, values] = [project(), remember(project()), remember(project())];
    const products = node('matMul', queries.shape.with(3, keys.shape[2]), [queries, keys], 1);
    const scores = map('mul', products, constant([], Float32Array.of((heads / width) ** 0.5)));
    const shares = map('softmax', mask ? map('add', scores, mask) : scores);
    const mixed = node('matMul', queries.shape, [shares, values], 0);
    return dense(reshape(swap(mixed), ...x.shape), width);
  }
  const feedForward = (x: Node) => dense(map('gelu', dense(x, hidden)), width);

  function normFirstBlocks(first: Node): Node {
    let x = first;
    for (let i = 0; i < layers; i++) {
      x = map('add', x, attention(norm(x)));
      x = map('add', x, feedForward(norm(x)));
    }
    return norm(x);
  }

  function conv(x: Node, units: number, taps: number, stride = 1, relu = 0): Node {
    const out = Math.ceil(x.shape[1] / stride);
    const deviation = Math.sqrt((1 + relu) / (taps * taps * lastOf(x)));
    const operands = [x, weights([taps, taps, lastOf(x), units], deviation), weights([units], 0.1)];
    return node('conv', [1, out, out, units], operands, stride, relu);
  }
  const rectified = (x: Node, units: number, stride = 1) => conv(x, units, 3, stride, 1);
  const resized = (x: Node, factor: number) =>
    x.shape.map((extent, axis) => (axis % 3 === 0 ? extent : Math.ceil(extent * factor)));
  const pool = (x: Node, taps: number) => node('maxPool', resized(x, 0.5), [x], taps);

  function unetStage(x: Node, stage: number): Node {
    const twice = (y: Node) => rectified(rectified(y, width << stage), width << stage);
    const skip = twice(x);
    if (stage + 1 === stages) return skip;
    const deeper = unetStage(pool(skip, 2), stage + 1);
    return twice(concat(node('upsample', resized(deeper, 2), [deeper]), skip, 3));
  }

  const kinds: Record<Kind, () => Node> = {
    encoder() {
      const { tokens } = sizes;
      let x = norm(embedding(tokens));
      const mask = input(constant([1, 1, 1, tokens], new Float32Array(tokens).fill(-1e4, -2)));
      for (let i = 0; i < layers; i++) {
        x = norm(map('add', x, attention(x, mask)));
        x = norm(map('add', x, feedForward(x)));
      }
      return x;
    },
    decode: () => dense(normFirstBlocks(embedding(1)), vocabulary),
    vit() {
      const patches = conv(picture(), width, sizes.patch, sizes.patch);
      const tokens = reshape(patches, 1, patches.shape[1] ** 2, width);
      const x = normFirstBlocks(withPositions(concat(weights([1, 1, width], 1), tokens, 1)));
      return dense(node('firstToken', [1, 1, width], [x]), classes);
    },
    resnet() {
      let x = pool(conv(picture(), width, 7, 2, 1), 3);
      for (let i = 0; i < stages * sizes.blocks; i++) {
        const stride = i > 0 && i % sizes.blocks === 0 ? 2 : 1;
        const units = stride * lastOf(x);
        const y = conv(rectified(x, units, stride), units, 3);
        x = map('relu', map('add', y, stride === 1 ? x : conv(x, units, 1, stride)));
      }
      return dense(node('meanOfPixels', [1, lastOf(x)], [x]), classes);
    },
    unet: () => conv(unetStage(picture(), 0), classes, 1),
  };
  return { outputs: [kinds[kind](), ...caches], inputs };
}

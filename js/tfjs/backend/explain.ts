import { checkOptions, unknownOp } from '../../common/options.js';
import { type Axes, axisMask, MAX_ELEMENTS, show, sizeOf } from '../../common/shapes.js';
import { DTypeIds, ReduceOpIds } from '../commands.js';
import { settings } from '../config.js';
import { type HeapDtype, isHeapDtype } from '../dtypes.js';
import { outputDtype, REDUCE_OPS, type ReduceOp } from '../reduce-ops.js';
import { loadedHeap } from './startup.js';

export interface ExplainOptions {
  /** Default: all of them. */
  axes?: Axes;
  keepDims?: boolean;
  /** Default: `'bool'` for `all` and `any`, otherwise `'float32'`. */
  dtype?: HeapDtype;
}

/** `LoopClass` in src/kernels/reduce/schedule.h. */
const LOOPS = ['long rows', 'short rows', 'wide columns', 'narrow columns'] as const;

export interface Explanation {
  op: ReduceOp;
  /** The reduced axes, ascending and not negative. */
  axes: number[];
  /** TF.js's four steps, each with the shape that it gives. */
  steps: [
    /** `permutation` is null where the axes are innermost already. */
    { step: 'transpose'; permutation: number[] | null; shape: number[] },
    { step: 'reshape'; shape: [batch: number, inSize: number] },
    { step: 'reduce'; shape: [batch: number] },
    { step: 'reshape'; shape: number[] },
  ];
  outputShape: number[];
  outputDtype: HeapDtype;
  /** Whether one walk does all the steps, or the transpose is made. */
  flow: 'fused' | 'transposed';
  /** What the loop sees, once unit axes are dropped and like neighbours merged. */
  merged: { shape: number[]; axes: number[] };
  /** `'none'` for an empty input. */
  loop: (typeof LOOPS)[number] | 'none';
}

function parseOp(name: unknown): ReduceOp {
  // TF.js says argMax where NumPy says argmax.
  const op = REDUCE_OPS.find((known) => known.toLowerCase() === String(name).toLowerCase());
  if (op) return op;
  throw unknownOp('explain', name, REDUCE_OPS);
}

function checkShape(shape: readonly number[]): void {
  if (!Array.isArray(shape) || !shape.every((extent) => Number.isInteger(extent) && extent >= 0)) {
    throw new TypeError(`explain: shape ${show(shape)} is not a list of whole numbers`);
  }
  if (sizeOf(shape.filter((extent) => extent > 0)) > MAX_ELEMENTS) {
    throw new RangeError(`explain: shape ${show(shape)} has more than ${MAX_ELEMENTS} elements`);
  }
}

/** How the backend would run a reduction. It must have started, since the planner is in wasm. */
export function explain(
  name: ReduceOp | 'argMin' | 'argMax',
  shape: readonly number[],
  options: ExplainOptions = {},
): Explanation {
  const op = parseOp(name);
  checkOptions('explain', options, ['axes', 'keepDims', 'dtype']);
  const {
    axes,
    keepDims = false,
    dtype = op === 'all' || op === 'any' ? 'bool' : 'float32',
  } = options;
  if (!isHeapDtype(dtype)) {
    throw new TypeError(`explain: dtype ${show(dtype)} is not one of float32, int32 and bool`);
  }
  checkShape(shape);
  const mask = axisMask('explain', axes, shape.length);

  const { module } = loadedHeap('explain');
  const { flow } = settings;
  module.recover();
  const plan = module.exports.explain(
    ReduceOpIds[op],
    DTypeIds[dtype],
    [...shape],
    mask,
    keepDims,
    flow === 'transposed',
  );
  return {
    op,
    axes: [...shape.keys()].filter((axis) => mask & (1 << axis)),
    steps: [
      {
        step: 'transpose',
        permutation: plan.transposes ? plan.permutation : null,
        shape: plan.transposedShape,
      },
      { step: 'reshape', shape: [plan.batch, plan.inSize] },
      { step: 'reduce', shape: [plan.batch] },
      { step: 'reshape', shape: plan.outputShape },
    ],
    outputShape: [...plan.outputShape],
    outputDtype: outputDtype(op, dtype),
    flow,
    merged: { shape: plan.mergedShape, axes: plan.mergedAxes },
    loop: LOOPS[plan.loop] ?? 'none',
  };
}

// Each op of lanefold/ops with its reference and the scale of its error, and inputs to compare them on.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  linesOf,
  logSoftmax,
  orderOf,
  powerNorm,
  quantileOf,
  REFERENCES,
  sizeOf,
  softmax,
  variance,
  withoutNan,
} from './float64-reference.mjs';

const { logSumExp, sumAbs } = REFERENCES;
const meanAbs = (xs) => sumAbs(xs) / xs.length;
const inOrder = (xs) => orderOf(xs).map((i) => xs[i]);

const quantile = (q, method) => ({
  run: (ops, x, axes, keepDims) => ops.quantile(x, q, axes, keepDims, { method }),
  exact: (xs) => (xs.some(Number.isNaN) ? NaN : quantileOf(inOrder(xs), q, method)),
  scale: (xs) =>
    REFERENCES.maxAbs(['lower', 'higher'].map((end) => quantileOf(inOrder(xs), q, end))),
  needsScratch: true,
});

const norm = (order, exact, more) => ({
  run: (ops, x, axes, keepDims) => ops.norm(x, order, axes, keepDims),
  exact,
  oneAxis: true,
  ...more,
});

/**
 * `exact` gives one output from its elements, or for `keepsShape` one for each; by default it is the
 * reference of the same name. Errors are measured against `scale`, by default the result itself.
 * Results are float32, unless `keepsType`.
 */
export const CASES = {
  mean: {
    run: (ops, ...args) => ops.moments(...args).mean,
    scale: meanAbs,
  },
  'moments.variance': {
    run: (ops, ...args) => ops.moments(...args).variance,
    exact: REFERENCES.variance,
  },
  variance: { run: (ops, ...args) => ops.variance(...args, 1), exact: (xs) => variance(xs, 1) },
  std: {
    run: (ops, ...args) => ops.std(...args, { correction: 0.5 }),
    exact: (xs) => Math.sqrt(variance(xs, 0.5)),
  },
  median: { ...quantile(0.5), run: undefined },
  'quantile linear': quantile(0.3),
  'quantile lower': quantile(0.7, 'lower'),
  'quantile higher': quantile(0.1, 'higher'),
  'quantile nearest': quantile(0.5, 'nearest'),
  'quantile midpoint': quantile(0.9, 'midpoint'),
  logSumExp: { scale: (xs) => 1 + Math.abs(logSumExp(xs)) },
  sumAbs: {},
  sumSquare: {},
  nanSum: { scale: (xs) => sumAbs(withoutNan(xs)) },
  nanMean: { scale: (xs) => meanAbs(withoutNan(xs)) },
  nanVariance: {},
  nanStd: {
    run: (ops, ...args) => ops.nanStd(...args, 0.5),
    exact: (xs) => Math.sqrt(variance(withoutNan(xs), 0.5)),
  },
  nanMin: { keepsType: true, empty: { float32: Infinity, int32: 2 ** 31 - 1, bool: 1 } },
  nanMax: { keepsType: true, empty: { float32: -Infinity, int32: -(2 ** 31), bool: 0 } },
  'norm 1': norm(1, sumAbs),
  'norm 2': norm(2, REFERENCES.norm),
  'norm 3': norm(3, (xs) => powerNorm(xs, 3)),
  'norm 0.5': norm(0.5, (xs) => powerNorm(xs, 0.5)),
  'norm Infinity': norm(Infinity, REFERENCES.maxAbs),
  'norm -Infinity': norm(-Infinity, REFERENCES.minAbs),
  softmax: {
    run: (ops, x, [axis]) => ops.softmax(x, axis),
    exact: softmax,
    scale: () => 1,
    oneAxis: true,
    keepsShape: true,
  },
  logSoftmax: {
    run: (ops, x, [axis]) => ops.logSoftmax(x, axis),
    exact: logSoftmax,
    scale: (_, value) => 1 + Math.abs(value),
    oneAxis: true,
    keepsShape: true,
  },
};
for (const [name, entry] of Object.entries(CASES)) {
  entry.run ??= (ops, ...args) => ops[name](...args);
  entry.exact ??= REFERENCES[name];
}

/** The shape of the result, and for each element its exact value and the scale of its error. */
export function evaluate(entry, { values, shape, axes, keepDims, dtype }) {
  const isReduced = (axis) => axes.includes(axis) || axes.includes(axis - shape.length);
  const kept = shape.map((extent, axis) => (isReduced(axis) ? 1 : extent));
  const outputs = [];
  for (const [group, members] of linesOf(shape, axes).entries()) {
    const xs = members.map((i) => values[i]);
    const describe = (value) => ({ value, scale: entry.scale?.(xs, value) ?? Math.abs(value) });
    const exact = (xs.length === 0 ? entry.empty?.[dtype] : undefined) ?? entry.exact(xs);
    if (entry.keepsShape) for (const [j, i] of members.entries()) outputs[i] = describe(exact[j]);
    else outputs[group] = describe(exact);
  }
  if (entry.keepsShape) return { shape, outputs };
  return { shape: keepDims ? kept : shape.filter((_, axis) => !isReduced(axis)), outputs };
}

/** Denormal results are only held to be about as small. */
export function assertClose(actual, { value, scale }, tolerance) {
  const rounded = Math.fround(value);
  const isClose =
    Number.isFinite(value) && Math.abs(actual - value) <= tolerance * scale + 2 ** -126;
  assert.ok(isClose || Object.is(actual, rounded), `got ${actual}, expected ${value}`);
}

const SPECIALS = [NaN, Infinity, -Infinity, 0, -0, 1e-42, 2e-25, -3e-25, 4e20, 2e38, -2e38];
const ORDINARY = fc.integer({ min: -999, max: 999 }).map((n) => n / 97);
const ELEMENTS = [
  ['float32', ORDINARY],
  ['float32', ORDINARY.map((x) => 1000 + x / 8)],
  ['float32', fc.oneof({ weight: 8, arbitrary: ORDINARY }, fc.constantFrom(...SPECIALS))],
  ['float32', fc.constantFrom(...SPECIALS)],
  ...[1e-25, 1e25, 1e37].map((factor) => ['float32', ORDINARY.map((x) => x * factor)]),
  ['int32', fc.integer({ min: -999, max: 999 })],
  ['int32', fc.integer()],
  ['int32', fc.integer({ min: 1_700_003_800, max: 1_700_003_899 })],
  ['bool', fc.integer({ min: 0, max: 1 })],
];

/** Tensors of every kind, with axes for `entry`: in any order, and some negative. */
export function problems(entry) {
  const extent = fc.constantFrom(1, 2, 3, 1, 2, 3, 4, 5, 17, 33, 0);
  const shapes = fc
    .array(extent, { minLength: entry.oneAxis ? 1 : 0, maxLength: 4 })
    .filter((shape) => sizeOf(shape) <= 400);
  return fc.tuple(shapes, fc.constantFrom(...ELEMENTS)).chain(([shape, [dtype, element]]) => {
    const limits = entry.oneAxis ? { minLength: 1, maxLength: 1 } : {};
    const size = sizeOf(shape);
    return fc.record({
      shape: fc.constant(shape),
      dtype: fc.constant(dtype),
      values: fc.array(dtype === 'float32' ? element.map(Math.fround) : element, {
        minLength: size,
        maxLength: size,
      }),
      axes: fc.shuffledSubarray(
        shape.map((_, i) => (i % 2 ? i - shape.length : i)),
        limits,
      ),
      keepDims: fc.boolean(),
    });
  });
}

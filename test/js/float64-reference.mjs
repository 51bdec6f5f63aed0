// The right answers, by plain float64 loops, for every test and benchmark in JavaScript. It imports
// nothing, so that it shares no mistake with the code that it judges.

/** @typedef {readonly number[] | Float64Array} Line The elements that go into one output. */
/** @typedef {readonly number[]} Numbers */

/** @param {Numbers} shape */
export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/**
 * The offset of every element of the given axes, in row-major order of those axes.
 * @param {Numbers} shape
 * @param {Numbers} axes
 */
export function offsetsAlong(shape, axes) {
  let offsets = new Int32Array(1);
  for (const axis of axes) {
    const [extent, stride] = [shape[axis], sizeOf(shape.slice(axis + 1))];
    const longer = new Int32Array(offsets.length * extent);
    for (let i = 0; i < offsets.length; i++) {
      for (let j = 0; j < extent; j++) longer[i * extent + j] = offsets[i] + j * stride;
    }
    offsets = longer;
  }
  return offsets;
}

/**
 * Where each line along `axes` starts, and where its elements lie from there. Negative axes count
 * from the end.
 * @param {Numbers} shape
 * @param {Numbers} axes
 */
function layoutOf(shape, axes) {
  const isAlong = (/** @type {number} */ axis) =>
    axes.includes(axis) || axes.includes(axis - shape.length);
  const all = [...shape.keys()];
  const kept = all.filter((axis) => !isAlong(axis));
  return { starts: offsetsAlong(shape, kept), offsets: offsetsAlong(shape, all.filter(isAlong)) };
}

/**
 * For each output of a reduction over `axes`, the row-major positions of its elements.
 * @param {Numbers} shape
 * @param {Numbers} axes
 */
export function linesOf(shape, axes) {
  const { starts, offsets } = layoutOf(shape, axes);
  return Array.from(starts, (start) => Array.from(offsets, (offset) => start + offset));
}

/** @typedef {{ input: ArrayLike<number>, shape: Numbers, axes: Numbers }} Lines */

/**
 * One number for each line. The lines share a buffer, so that large inputs need little memory.
 * @param {Lines} lines
 * @param {(xs: Float64Array) => number} reduce
 */
export function reduceLines({ input, shape, axes }, reduce) {
  const { starts, offsets } = layoutOf(shape, axes);
  const xs = new Float64Array(offsets.length);
  return new Float64Array(starts.length).map((_, line) => {
    for (let i = 0; i < xs.length; i++) xs[i] = input[starts[line] + offsets[i]];
    return reduce(xs);
  });
}

/**
 * The input, with `map` of each line in that line's place.
 * @param {Lines} lines
 * @param {(xs: Float64Array) => Line} map
 */
export function mapLines({ input, shape, axes }, map) {
  const { starts, offsets } = layoutOf(shape, axes);
  const xs = new Float64Array(offsets.length);
  const output = new Float64Array(input.length);
  for (const start of starts) {
    for (let i = 0; i < xs.length; i++) xs[i] = input[start + offsets[i]];
    const ys = map(xs);
    for (let i = 0; i < xs.length; i++) output[start + offsets[i]] = ys[i];
  }
  return output;
}

/**
 * Neumaier's compensated sum of the terms.
 * @param {Line} xs
 * @param {(x: number, i: number) => number} term
 */
function sumOf(xs, term) {
  let total = 0;
  let lost = 0;
  for (let i = 0; i < xs.length; i++) {
    const x = term(xs[i], i);
    const next = total + x;
    lost += Math.abs(total) >= Math.abs(x) ? total - next + x : x - next + total;
    total = next;
  }
  return Number.isFinite(total) ? total + lost : total;
}

/**
 * @param {Line} xs
 * @param {number} start
 * @param {(soFar: number, x: number) => number} combine
 */
function fold(xs, start, combine) {
  let result = start;
  for (let i = 0; i < xs.length; i++) result = combine(result, xs[i]);
  return result;
}

/** @param {Line} xs */
export const withoutNan = (xs) => xs.filter((x) => !Number.isNaN(x));

/** @typedef {(xs: Line) => number} Reducer */

/** @type {Reducer} */
const sum = (xs) => sumOf(xs, (x) => x);
/** @type {Reducer} */
const mean = (xs) => sum(xs) / xs.length;
/** @type {Reducer} */
const min = (xs) => fold(xs, Infinity, Math.min);
/** @type {Reducer} */
const max = (xs) => fold(xs, -Infinity, Math.max);
/** @type {Reducer} */
const sumSquare = (xs) => sumOf(xs, (x) => x * x);

/**
 * The exponent is kept apart, so that no partial product overflows or underflows.
 * @type {Reducer}
 */
function prod(xs) {
  let exponent = 0;
  const nearOne = (/** @type {number} */ x) => {
    const own = x === 0 || !Number.isFinite(x) ? 0 : Math.trunc(Math.log2(Math.abs(x)));
    exponent += own;
    return x / 2 ** own;
  };
  const fraction = fold(xs, 1, (product, x) => nearOne(product * nearOne(x)));
  return fraction === 0 || !Number.isFinite(fraction) ? fraction : fraction * 2 ** exponent;
}

/**
 * @param {Line} xs
 * @param {number} correction
 */
export function variance(xs, correction) {
  const center = mean(xs);
  return sumOf(xs, (x) => (x - center) ** 2) / Math.max(xs.length - correction, 0);
}

/**
 * @param {Line} xs
 * @param {number} order Finite and positive.
 */
export const powerNorm = (xs, order) => sumOf(xs, (x) => Math.abs(x) ** order) ** (1 / order);

/** @type {Reducer} */
function logSumExp(xs) {
  const top = max(xs);
  return Number.isFinite(top) ? top + Math.log(sumOf(xs, (x) => Math.exp(x - top))) : top;
}

/**
 * An index passes over NaN, and is 0 if there is nothing else.
 * @param {(a: number, b: number) => number} pick
 * @param {'indexOf' | 'lastIndexOf'} find
 * @returns {Reducer}
 */
const indexOf = (pick, find) => (xs) => {
  const best = fold(xs, -pick(-Infinity, Infinity), (soFar, x) =>
    Number.isNaN(x) ? soFar : pick(soFar, x),
  );
  return Math.max(xs[find](best), 0);
};

/**
 * @param {Reducer} reduce
 * @returns {Reducer} It gives NaN where there is no number.
 */
const skippingNan = (reduce) => (xs) => {
  const numbers = withoutNan(xs);
  return numbers.length > 0 ? reduce(numbers) : Number.NaN;
};

/** @type {Reducer} */
const populationVariance = (xs) => variance(xs, 0);
/** @type {Reducer} */
const std = (xs) => Math.sqrt(variance(xs, 0));

/**
 * The reductions, by their names in lanefold/core and with their default options.
 * @satisfies {Record<string, Reducer>}
 */
export const REFERENCES = {
  sum,
  mean,
  min,
  max,
  variance: populationVariance,
  std,
  sumSquare,
  prod,
  all: (xs) => Number(xs.every((x) => x !== 0)),
  any: (xs) => Number(xs.some((x) => x !== 0)),
  argmin: indexOf(Math.min, 'indexOf'),
  argmax: indexOf(Math.max, 'indexOf'),
  lastArgmin: indexOf(Math.min, 'lastIndexOf'),
  lastArgmax: indexOf(Math.max, 'lastIndexOf'),
  sumAbs: (xs) => sumOf(xs, Math.abs),
  minAbs: (xs) => min(xs.map(Math.abs)),
  maxAbs: (xs) => Math.max(max(xs.map(Math.abs)), 0),
  norm: (xs) => Math.sqrt(sumSquare(xs)),
  logSum: (xs) => Math.log(sum(xs)),
  logSumExp,
  nanSum: (xs) => sum(withoutNan(xs)),
  nanMean: skippingNan(mean),
  nanMin: skippingNan(min),
  nanMax: skippingNan(max),
  nanVariance: skippingNan(populationVariance),
  nanStd: skippingNan(std),
};

/**
 * The greatest term is left out of the sum, so that a dominant class keeps its tiny logarithm.
 * @param {Line} xs
 */
export function logSoftmax(xs) {
  const top = max(xs);
  const place = xs.indexOf(top);
  const rest = sumOf(xs, (x, i) => (i === place ? 0 : Math.exp(x - top)));
  const log = Number.isFinite(top) ? Math.log1p(rest) : Number.NaN;
  return xs.map((x) => x - top - log);
}

/** @param {Line} xs */
export const softmax = (xs) => logSoftmax(xs).map(Math.exp);

/** @param {Line} xs */
export function cumsum(xs) {
  let total = 0;
  return xs.map((x) => (total += x));
}

/** @param {Line} xs */
export function cumprod(xs) {
  let total = 1;
  return xs.map((x) => (total *= x));
}

/**
 * As NumPy defines it. Between opposite infinities the nearer wins, and halfway is 0.
 * @param {Line} sorted Numbers in rising order.
 * @param {number} q
 * @param {'linear' | 'lower' | 'higher' | 'nearest' | 'midpoint'} method
 */
export function quantileOf(sorted, q, method = 'linear') {
  if (sorted.length === 0) return Number.NaN;
  const place = q * (sorted.length - 1);
  const rank = Math.floor(place);
  const [low, high] = [sorted[rank], sorted[Math.ceil(place)]];
  const linear = place - rank;
  const nearest = linear === 0.5 ? rank % 2 : Math.round(linear);
  const fraction = { linear, lower: 0, higher: 1, nearest, midpoint: 0.5 }[method];
  if (low === high || fraction === 0 || fraction === 1) return fraction === 1 ? high : low;
  const mixed = low * (1 - fraction) + high * fraction;
  return Number.isNaN(mixed) ? Math.sign(fraction - 0.5) * Infinity || 0 : mixed;
}

/**
 * The positions of `xs` in a stable sort with NaN last.
 * @param {Line} xs
 * @param {boolean} descending
 */
export function orderOf(xs, descending = false) {
  const [before, after] = descending ? [1, -1] : [-1, 1];
  const isNan = (/** @type {number} */ i) => Number(Number.isNaN(xs[i]));
  return [...xs.keys()].sort((i, j) =>
    xs[i] < xs[j] ? before : xs[i] > xs[j] ? after : isNan(i) - isNan(j),
  );
}

// For the tests of lanefold/core: inputs of every dtype, view and pattern of gaps, and the check of a result.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { REFERENCES, reduceLines, sizeOf } from './float64-reference.mjs';

export const METHODS = ['linear', 'lower', 'higher', 'nearest', 'midpoint'];

export const reference = (op, input, shape, axes) =>
  reduceLines({ input, shape, axes }, REFERENCES[op]);

export function uniform(Type, length, low, high, seed = 1) {
  const data = new Type(length);
  for (let i = 0, state = seed; i < length; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    data[i] = low + (high - low) * (state / 2 ** 32);
  }
  return data;
}

/** Within `units` roundings of the result's type, relative to the expected value or to `scale`. */
export function assertClose({ data, dtype }, expected, units, scale = 0) {
  const unit = { float32: 2 ** -24, float64: 2 ** -53 }[dtype] ?? 0;
  assert.equal(data.length, expected.length);
  expected.forEach((x, i) => {
    const allowed = Number.isFinite(x) ? units * unit * Math.max(Math.abs(x), scale) : 0;
    if (Object.is(data[i], x) || Math.abs(data[i] - x) <= allowed) return;
    assert.fail(`output ${i} is ${data[i]}, not ${x}`);
  });
}

/** The number that the bits of a finite float16 stand for. */
export function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const digits = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  return (bits >> 15 ? -1 : 1) * digits * 2 ** (Math.max(exponent, 1) - 25);
}

/** The bits of float16s nearest to `values`. */
export function toHalves(values) {
  return Uint16Array.from(values, (x) => {
    const exponent = Math.max(Math.floor(Math.log2(Math.abs(x))), -14);
    return (
      (x < 0 ? 0x8000 : 0) +
      ((exponent + 14) << 10) +
      Math.round(Math.abs(x) * 2 ** (10 - exponent))
    );
  });
}

const big = (Type) => (xs) => Type.from(xs, (x) => BigInt(Math.floor(x)));
/** Makes an array of each dtype from numbers in [0, 9). */
export const ARRAYS = {
  float16: toHalves,
  float32: (xs) => Float32Array.from(xs),
  float64: (xs) => Float64Array.from(xs),
  int8: (xs) => Int8Array.from(xs, (x) => x - 4),
  int16: (xs) => Int16Array.from(xs, (x) => 4000 * x - 9000),
  int32: (xs) => Int32Array.from(xs, (x) => 1e8 * x),
  int64: big(BigInt64Array),
  uint8: (xs) => Uint8Array.from(xs),
  uint16: (xs) => Uint16Array.from(xs, (x) => 7000 * x),
  uint32: (xs) => Uint32Array.from(xs, (x) => 4e8 * x),
  uint64: big(BigUint64Array),
  bool: (xs) => Uint8Array.from(xs, (x) => x / 3),
};
export const numberIn = (dtype, x) =>
  dtype === 'float16' ? fromHalf(x) : dtype === 'bool' ? Math.min(x, 1) : Number(x);

/** The position of each element of a view, from an offset of 0. */
export function positionsOf(shape, strides) {
  return shape.reduce(
    (positions, extent, axis) =>
      positions.flatMap((at) => Array.from({ length: extent }, (_, i) => at + i * strides[axis])),
    [0],
  );
}

const SPECIALS = [Number.NaN, Infinity, -Infinity, 0, -0, -1e-40, 3e38, -3e38, -4];

/**
 * `input` is a view of any dtype, or one of a plain array with nulls. `xs` has its elements in
 * row-major order, with null for the missing.
 */
export function makeInput({ dtype, layout, seed, hasTies, specials }) {
  const shape = layout.map(({ extent }) => extent);
  const strides = shape.map((_, axis) => layout[axis].step * sizeOf(shape.slice(axis + 1)));
  const positions = positionsOf(shape, strides);
  const offset = -positions.reduce((a, b) => Math.min(a, b), 0);
  const length = offset + positions.reduce((a, b) => Math.max(a, b), 0) + 1;
  const numbers = uniform(Float64Array, length, 0, 9, seed).map(hasTies ? Math.floor : Number);
  const isPlain = dtype === 'plain';
  const data = isPlain ? [...numbers] : ARRAYS[dtype](numbers);
  const odd = isPlain ? [...specials, null] : /float(32|64)/.test(dtype) ? specials : [];
  uniform(Int32Array, odd.length > 0 ? length : 0, 0, 8 * odd.length, seed + 1).forEach(
    (pick, i) => {
      if (pick < odd.length) data[i] = odd[pick];
    },
  );
  return {
    shape,
    input: { data, shape, strides, offset, dtype: isPlain ? undefined : dtype },
    xs: positions.map((at) =>
      data[offset + at] === null ? null : numberIn(dtype, data[offset + at]),
    ),
  };
}

/** What `makeInput` takes. Each axis also has a flag, `isChosen`. */
export function recipes({ minRank = 1, maxRank = 3 } = {}) {
  const axis = fc.record({
    extent: fc.constantFrom(1, 2, 3, 4, 5, 9, 13, 30, 97, 130, 300, 0),
    step: fc.constantFrom(1, 1, -1, 2, 0),
    isChosen: fc.boolean(),
  });
  return fc.record({
    dtype: fc.constantFrom(...Object.keys(ARRAYS), 'plain', 'plain', 'float32', 'float64'),
    layout: fc
      .array(axis, { minLength: minRank, maxLength: maxRank })
      .filter((axes) => sizeOf(axes.map(({ extent }) => extent || 1)) < 2000),
    seed: fc.nat(1e6),
    hasTies: fc.boolean(),
    specials: fc.subarray(SPECIALS, { maxLength: 3 }),
  });
}

/** A `where` for the whole shape, or none; and `xs` with null for what it leaves out. */
export function masked({ shape, xs }, seed) {
  if (seed % 2 === 0) return { xs };
  const data = uniform(Uint8Array, xs.length, 0, 3, seed + 2);
  return { where: { data, shape }, xs: xs.map((x, i) => (data[i] === 0 ? null : x)) };
}

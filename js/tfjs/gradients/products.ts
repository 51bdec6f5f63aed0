/**
 * Gradients of `prod` and `cumprod`. A slope is a product without one of its factors, and may be an
 * ordinary number where the product with that factor overflows or underflows.
 */
import {
  abs,
  add,
  backend_util,
  type CumsumAttrs,
  cast,
  clone,
  concat,
  cumprod,
  cumsum,
  customGrad,
  div,
  equal,
  fill,
  greaterEqual,
  isFinite as isFiniteAt,
  less,
  logicalAnd,
  logicalNot,
  logicalOr,
  minimum,
  mul,
  prod,
  reshape,
  reverse,
  type SumAttrs,
  slice,
  type Tensor,
  transpose,
  util,
} from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import { isTaped } from '../hooks/engine.js';
import { type Gradient, select } from './gradient.js';

/** Below this, a sum may have lost terms to underflow. */
const TINY = 2 ** -100;
/** The square roots of the scales that bring a huge product, and a tiny one, into float32. */
const [SHRINK, GROW] = [2 ** -64, 2 ** 63];

/** `rows` after a column of `value`. */
const after = (value: number, rows: Tensor): Tensor =>
  concat([fill([rows.shape[0], 1], value), rows], 1);

/** A product whose `dy` is zero adds nothing, even if it has overflowed. */
const weigh = (dy: Tensor, products: Tensor): Tensor => mul(dy, select(equal(dy, 0), 0, products));

/**
 * Divides each element of `rows` out of `total`: the weighted sum of the products that it went
 * into, each begun with `scale`. The kernels multiply in float64, so a scale is all that a total
 * beyond float32 needs. A row's first zero, infinity or NaN cannot be divided out, so the products
 * are taken again without it.
 */
function withoutEach(rows: Tensor, total: (rows: Tensor, scale: number) => Tensor): Tensor {
  const isZero = equal(rows, 0);
  const isOdd = logicalOr(isZero, logicalNot(isFiniteAt(rows)));
  const isFirstOdd = logicalAnd(isOdd, equal(cumsum(cast(isOdd, 'float32'), 1), 1));

  const [plain, shrunk, grown] = [1, SHRINK, GROW].map((root) => total(rows, root * root));
  const isHuge = logicalNot(isFiniteAt(plain));
  const isTiny = logicalAnd(less(abs(plain), TINY), isFiniteAt(grown));
  const scaled = select(isHuge, shrunk, select(isTiny, grown, plain));
  const root = select(isHuge, SHRINK, select(isTiny, GROW, 1));
  const quotient = div(div(scaled, mul(select(isZero, 1, rows), root)), root);
  // The divisor may have underflowed.
  const divided = select(equal(scaled, 0), scaled, quotient);
  return select(isFirstOdd, total(select(isFirstOdd, 1, rows), 1), divided);
}

/** `value`, with the derivatives of `polynomial`, which is the same function without its guards. */
function differentiatedAs(polynomial: () => Tensor, value: () => Tensor): Tensor {
  if (!isTaped()) return value();
  return customGrad(() => ({ value: value(), gradFunc: (dy: Tensor) => clone(dy) }))(polynomial());
}

/** Applies `slopes` to a matrix whose rows run along the `axes` of each of `tensors`. */
function byRows(tensors: Tensor[], axes: number[], slopes: (...rows: Tensor[]) => Tensor): Tensor {
  const [{ shape, size }] = tensors;
  if (size === 0) return fill(shape, 0);
  const all = [...shape.keys()];
  const order = [...all.filter((i) => !axes.includes(i)), ...all.filter((i) => axes.includes(i))];
  const length = sizeOf(axes.map((axis) => shape[axis]));
  const rows = tensors.map((one) => reshape(cast(transpose(one, order), 'float32'), [-1, length]));
  const moved = reshape(
    slopes(...rows),
    order.map((axis) => shape[axis]),
  );
  return transpose(moved, backend_util.getUndoAxesPermutation(order));
}

/** The product of all the others is that of those before times that of those after. */
function productSlopes(rows: Tensor, dy: Tensor): Tensor {
  const [before, behind] = [false, true].map((backwards) => cumprod(rows, 1, true, backwards));
  const others = mul(before, behind);
  const direct = mul(others, dy);
  return differentiatedAs(
    () => direct,
    () => {
      const least = minimum(minimum(abs(before), abs(behind)), abs(others));
      const isSound = logicalAnd(greaterEqual(least, 2 ** -126), isFiniteAt(others));
      const total = (of: Tensor, scale: number) => weigh(dy, prod(after(scale, of), 1, true));
      return select(isSound, direct, withoutEach(rows, total));
    },
  );
}

const product: Gradient = {
  kernelName: 'Prod',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [x]: [Tensor], { axis }: SumAttrs) => ({
    x: () =>
      byRows([x], util.parseAxisParam(axis, x.shape), (rows) =>
        productSlopes(rows, reshape(dy, [dy.size, 1])),
      ),
  }),
};

/** Each column takes the values of the one that lies `by` further on, or zeros. */
function shifted(rows: Tensor, by: number): Tensor {
  return slice(concat([rows, fill([rows.shape[0], by], 0)], 1), [0, by]);
}

/** r[i] = dy[i] + x[i + 1] r[i + 1], in steps that double, and with no division. */
function laterTerms(rows: Tensor, dy: Tensor): Tensor {
  let sums = dy;
  let factors = shifted(rows, 1);
  for (let span = 1; span < (rows.shape[1] as number); span *= 2) {
    sums = add(sums, mul(factors, shifted(sums, span)));
    factors = mul(factors, shifted(factors, span));
  }
  return sums;
}

function scanSlopes(rows: Tensor, given: Tensor, exclusive: boolean): Tensor {
  // An exclusive scan is an inclusive one, moved on by one place.
  const dy = exclusive ? shifted(given, 1) : given;
  const total = (of: Tensor, scale: number) =>
    cumsum(weigh(dy, slice(cumprod(after(scale, of), 1), [0, 1])), 1, false, true);
  return differentiatedAs(
    () => mul(cumprod(rows, 1, true), laterTerms(rows, dy)),
    () => withoutEach(rows, total),
  );
}

const cumulativeProduct: Gradient = {
  kernelName: 'Cumprod',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [x]: [Tensor], attrs: CumsumAttrs) => ({
    x() {
      const turn = (rows: Tensor) => (attrs.reverse ? reverse(rows, 1) : rows);
      return byRows([x, dy], util.parseAxisParam(attrs.axis, x.shape), (rows, weights) =>
        turn(scanSlopes(turn(rows), turn(weights), attrs.exclusive)),
      );
    },
  }),
};

export const productGradients: Gradient[] = [product, cumulativeProduct];

// The one form that every input takes once it has been checked.
import { describe } from '../common/options.js';
import { checkRank, show, sizeOf } from '../common/shapes.js';
import { ARRAY_TYPES, isTypedArray } from './dtypes.js';
import type { Storage } from './storage.js';
import type { DType } from './types.js';

/** As src/core/view.h has it. Every element that it names lies within `data`. */
export interface View {
  data: Storage;
  dtype: DType;
  shape: readonly number[];
  strides: readonly number[];
  offset: number;
}

export interface Tensor extends View {
  /** Of the same shape. An element is missing where one of them is zero. */
  masks: readonly View[];
  /** The values are float64 milliseconds that stand for dates. */
  isDates?: boolean;
  /** For an Arrow column of dates finer than milliseconds: the integers that the values round. */
  ticks?: View;
}

const NO_MASKS: readonly View[] = [];

export function rowMajorStrides(shape: readonly number[]): number[] {
  const strides = shape.slice();
  for (let axis = shape.length - 1, stride = 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

/** In row-major order. `present` has a byte or a bit for each element, and is zero for the missing. */
export function denseTensor(
  data: Storage,
  dtype: DType,
  shape: readonly number[],
  present?: Storage,
): Tensor {
  const masks = present === undefined ? NO_MASKS : [denseTensor(present, 'bool', shape)];
  return { data, dtype, shape, strides: rowMajorStrides(shape), offset: 0, masks };
}

/** A tensor in which every element is missing. It takes no room. */
export function allMissing(dtype: DType, shape: readonly number[]): Tensor {
  const one = denseTensor(
    new ARRAY_TYPES[dtype](1),
    dtype,
    [],
    sizeOf(shape) > 0 ? new Uint8Array(1) : undefined,
  );
  return relaid(one, () => ({ shape, strides: shape.map(() => 0) }));
}

/** Makes one change of layout to the values and to every mask. */
export function relaid(x: Tensor, change: (view: View) => Partial<View>): Tensor {
  return { ...x, ...change(x), masks: x.masks.map((mask) => ({ ...mask, ...change(mask) })) };
}

/** `length` steps along `axis`, from `start` on. */
export function sliced(x: Tensor, axis: number, start: number, length: number): Tensor {
  const shape = x.shape.map((extent, i) => (i === axis ? length : extent));
  return relaid(x, ({ offset, strides }) => ({ shape, offset: offset + start * strides[axis] }));
}

/** A copy of a plain or typed array, which has one number for each axis. */
export function parseList(who: string, name: string, list: unknown): number[] {
  if (!Array.isArray(list) && !isTypedArray(list)) {
    throw new TypeError(`${who}: ${name} must be a list of numbers, got ${describe(list)}`);
  }
  checkRank(who, list.length);
  return Array.isArray(list) ? [...list] : Array.from(list as ArrayLike<number>, Number);
}

export function parseShape(who: string, name: string, shape: unknown): number[] {
  const extents = parseList(who, name, shape);
  let size = 1;
  for (const extent of extents) {
    if (!Number.isSafeInteger(extent) || extent < 0) {
      throw new RangeError(`${who}: ${name} ${show(extents)} must hold whole numbers from 0 up`);
    }
    size *= extent || 1;
  }
  if (Number.isSafeInteger(size)) return extents;
  throw new RangeError(`${who}: the extents of ${name} ${show(extents)} multiply to 2^53 or more`);
}

type Layout = Omit<View, 'data' | 'dtype'>;

/** The least and the greatest position that a layout names. It must not be empty. */
export function reachOf({ shape, strides, offset }: Layout): { lowest: number; highest: number } {
  let lowest = offset;
  let highest = offset;
  shape.forEach((extent, axis) => {
    lowest += Math.min(strides[axis], 0) * (extent - 1);
    highest += Math.max(strides[axis], 0) * (extent - 1);
  });
  return { lowest, highest };
}

/** Refuses a layout that names anything but elements of an array of `length`. */
export function checkWithin(who: string, layout: Layout, length: number): void {
  const { shape, strides, offset } = layout;
  if (strides.length !== shape.length || !strides.every(Number.isSafeInteger)) {
    throw new RangeError(
      `${who}: strides ${show(strides)} must be an integer for each axis of shape ${show(shape)}`,
    );
  }
  if (!Number.isSafeInteger(offset)) {
    throw new RangeError(`${who}: offset must be an integer, got ${describe(offset)}`);
  }
  if (sizeOf(shape) === 0) return;
  const { lowest, highest } = reachOf(layout);
  if (lowest >= 0 && highest < length) return;
  throw new RangeError(
    `${who}: shape ${show(shape)} with strides ${show(strides)} and offset ${offset} reaches ` +
      `element ${lowest < 0 ? lowest : highest}, outside data of ${length} elements`,
  );
}

/**
 * Suggests a shape that would broadcast to `shape`: it puts each of `extents` on the next axis in the
 * mask `axes` that has that extent, and 1 on the others. It gives nothing if they do not all fit.
 */
function aligned(
  extents: readonly number[],
  shape: readonly number[],
  axes: number,
): number[] | undefined {
  const left = extents.filter((extent) => extent !== 1);
  const result = shape.map((extent, axis) =>
    axes & (1 << axis) && extent === left[0] ? (left.shift() as number) : 1,
  );
  return left.length === 0 ? result : undefined;
}

/** Repeats `x`, the option `name`, along its axes of 1. `reduced` only helps to word a refusal. */
export function broadcast(
  who: string,
  name: string,
  x: Tensor,
  shape: readonly number[],
  reduced: number,
): Tensor {
  if (
    x.shape.length !== shape.length ||
    x.shape.some((extent, axis) => extent !== 1 && extent !== shape[axis])
  ) {
    const wanted = aligned(x.shape, shape, reduced) ?? aligned(x.shape, shape, -1) ?? shape;
    throw new RangeError(
      `${who}: ${name} has shape ${show(x.shape)}, but needs the extents of the input's ` +
        `${show(shape)}, with 1 where it repeats. Give it shape ${show(wanted)}.`,
    );
  }
  return relaid(x, ({ strides }) => ({
    shape,
    strides: strides.map((stride, axis) => (x.shape[axis] === 1 ? 0 : stride)),
  }));
}

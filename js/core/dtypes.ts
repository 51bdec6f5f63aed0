import { classOf, describe } from '../common/options.js';
import { sizeOf } from '../common/shapes.js';
import type { Arrays, DType, InputArray, Result } from './types.js';

interface ArrayType {
  new (length: number): Arrays[DType];
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): InputArray;
  readonly BYTES_PER_ELEMENT: number;
}

export const ARRAY_TYPES: Record<DType, ArrayType> = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
};

export const DTYPES = Object.keys(ARRAY_TYPES) as DType[];

/** Where two dtypes share a class, it stands for the earlier. */
const DTYPES_BY_CLASS = new Map<unknown, DType>(
  DTYPES.map((dtype) => [ARRAY_TYPES[dtype], dtype] as const).reverse(),
);

export function parseDtype(who: string, dtype: unknown): DType {
  if (DTYPES.includes(dtype as DType)) return dtype as DType;
  throw new TypeError(
    `${who}: dtype ${describe(dtype)} is not supported; the dtypes are ${DTYPES.join(', ')}`,
  );
}

export const isFloat = (dtype: DType): boolean => dtype.startsWith('float');
export const isBig = (dtype: DType): boolean => dtype === 'int64' || dtype === 'uint64';

export function isTypedArray(value: unknown): value is InputArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

export function detached(who: string, cause: unknown): TypeError {
  return new TypeError(`${who}: the array is detached: its buffer was transferred, or has shrunk`, {
    cause,
  });
}

/** The dtype that the class of `array` stands for. An array that has lost its bytes is refused. */
export function dtypeOfArray(who: string, array: InputArray): DType {
  if (array.length === 0) {
    // Such an array looks empty, but its methods throw.
    try {
      array.at(0);
    } catch (cause) {
      throw detached(who, cause);
    }
  }
  return (
    DTYPES_BY_CLASS.get(array.constructor) ??
    parseDtype(
      who,
      classOf(array)
        .replace(/Big|Clamped|Array/g, '')
        .toLowerCase(),
    )
  );
}

/** A zeroed array. */
export function allocate<D extends DType>(who: string, dtype: D, length: number): Arrays[D] {
  try {
    return new ARRAY_TYPES[dtype](length) as Arrays[D];
  } catch (cause) {
    throw new RangeError(`${who}: out of memory: no room for a result of ${length} elements`, {
      cause,
    });
  }
}

/** A zeroed result. Once it has been written, `withValue` completes it. */
export function newResult<D extends DType>(who: string, dtype: D, shape: number[]): Result<D> {
  return { data: allocate(who, dtype, sizeOf(shape)), shape, dtype } as Result<D>;
}

/** Gives a result of one element its `value`. */
export function withValue<R extends Result<DType>>(result: R): R {
  if (result.data.length === 1) result.value = result.data[0];
  return result;
}

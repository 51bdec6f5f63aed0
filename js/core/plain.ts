// Plain arrays, flat or nested, as JSON gives them.
import { describe } from '../common/options.js';
import { checkRank } from '../common/shapes.js';
import { isDate } from './dates.js';
import { allocate, dtypeOfArray, isTypedArray } from './dtypes.js';
import { Parts } from './storage.js';
import type { DType } from './types.js';
import { denseTensor, type Tensor } from './view.js';

type List = ArrayLike<unknown>;

const isList = (value: unknown): value is List => Array.isArray(value) || isTypedArray(value);

/** "[1][0]", for the item at row-major `position` in `shape`. */
function pathTo(position: number, shape: readonly number[]): string {
  let path = '';
  for (let axis = shape.length - 1, rest = position; axis >= 0; axis--) {
    path = `[${rest % shape[axis]}]${path}`;
    rest = Math.floor(rest / shape[axis]);
  }
  return path;
}

/** The innermost lists. It fills in `shape`, which begins with the length of `array`. */
function rowsOf(who: string, array: List, shape: number[]): List[] {
  let rows = [array];
  while (isList(rows[0][0])) {
    checkRank(who, shape.length + 1);
    const { length } = rows[0][0];
    const inner: List[] = [];
    for (const row of rows) {
      for (let i = 0; i < row.length; i++) {
        const item = row[i];
        if (!isList(item) || item.length !== length) {
          const found = isList(item) ? `has length ${item.length}` : `is ${describe(item)}`;
          throw new RangeError(
            `${who}: the array is ragged: ${pathTo(inner.length, shape)} ${found}, but ${pathTo(0, shape)} has length ${length}`,
          );
        }
        inner.push(item);
      }
    }
    shape.push(length);
    rows = inner;
  }
  return rows;
}

/** The dtype of rows that are all typed arrays of one kind. */
function sharedDtype(who: string, rows: readonly List[]): DType | undefined {
  if (!rows.every(isTypedArray)) return undefined;
  const dtype = dtypeOfArray(who, rows[0]);
  return rows.every((row) => dtypeOfArray(who, row) === dtype) ? dtype : undefined;
}

const KINDS = {
  number: { dtype: 'float64', expected: 'a number' },
  boolean: { dtype: 'bool', expected: 'true or false' },
  bigint: { dtype: 'int64', expected: 'a BigInt that fits int64' },
  date: { dtype: 'float64', expected: 'a Date' },
} as const;

/** The kind of the first item that is not missing. */
function kindOf(rows: readonly List[]): keyof typeof KINDS {
  for (const row of rows) {
    for (let i = 0; i < row.length; i++) {
      if (isDate(row[i])) return 'date';
      const kind = typeof row[i];
      if (row[i] != null) return kind === 'boolean' || kind === 'bigint' ? kind : 'number';
    }
  }
  return 'number';
}

/** Copies the numbers that `row` has from `first` on, and returns where they stop. */
function copyNumbers(row: List, first: number, data: Float64Array, start: number): number {
  let i = first;
  for (; i < row.length; i++) {
    const item = row[i];
    if (typeof item !== 'number') break;
    data[start + i] = item;
  }
  return i;
}

function parsePlain(who: string, array: List): Tensor {
  const shape = [array.length];
  const rows = rowsOf(who, array, shape);
  const shared = sharedDtype(who, rows);
  if (shared) return denseTensor(new Parts(rows as unknown as ArrayBufferView[]), shared, shape);

  const kind = kindOf(rows);
  const { dtype, expected } = KINDS[kind];
  const { length } = rows[0];
  const data = allocate(who, dtype, rows.length * length);
  let present: Uint8Array | undefined;
  for (let r = 0, start = 0; r < rows.length; r++, start += length) {
    for (let i = 0; i < length; i++) {
      if (kind === 'number') i = copyNumbers(rows[r], i, data as Float64Array, start);
      if (i === length) break;
      const item = rows[r][i];
      if (item == null) {
        present ??= new Uint8Array(data.length).fill(1);
        present[start + i] = 0;
      } else if (kind === 'date' && isDate(item)) {
        data[start + i] = item.getTime();
      } else if (
        typeof item === kind &&
        (typeof item !== 'bigint' || item === BigInt.asIntN(64, item))
      ) {
        data[start + i] = item as number;
      } else {
        const cause = isList(item) ? 'the array is ragged: ' : '';
        throw new TypeError(
          `${who}: ${cause}${pathTo(start + i, shape)} must be ${expected}, got ${describe(item)}`,
        );
      }
    }
  }
  const x = denseTensor(data, dtype, shape, present);
  return kind === 'date' ? { ...x, isDates: true } : x;
}

/** Returns where the numbers that `list` has from `first` on stop. */
function skipNumbers(list: List, first: number): number {
  let i = first;
  while (i < list.length && typeof list[i] === 'number') i++;
  return i;
}

/**
 * Reads a flat array of numbers where it lies, or gives nothing for any other. Each reading is
 * slower than that of a copy, but long copies set off collections of the program's whole heap.
 */
export function parseInPlace(who: string, list: readonly unknown[]): Tensor | undefined {
  let present: Uint8Array | undefined;
  for (let i = skipNumbers(list, 0); i < list.length; i = skipNumbers(list, i + 1)) {
    if (list[i] != null) return undefined;
    present ??= allocate(who, 'bool', list.length).fill(1);
    present[i] = 0;
  }
  return denseTensor(new Parts([{ numbers: list as number[] }]), 'float64', [list.length], present);
}

/** Items of any kind, as flags that are missing where the items are. */
export function parsePresence(who: string, array: List): Tensor {
  const shape = [array.length];
  const rows = rowsOf(who, array, shape);
  const { length } = rows[0];
  const present = allocate(who, 'bool', rows.length * length);
  for (let r = 0, at = 0; r < rows.length; r++) {
    for (let i = 0; i < length; i++, at++) {
      const item = rows[r][i];
      if (typeof item === 'object' && isList(item)) {
        throw new RangeError(
          `${who}: the array is ragged: ${pathTo(at, shape)} is a list, but ${pathTo(0, shape)} is not`,
        );
      }
      present[at] = item == null ? 0 : 1;
    }
  }
  return denseTensor(present, 'bool', shape, present);
}

/** Gives nothing if `data` is neither a typed nor a plain array. */
export function parseArray(who: string, data: unknown, onlyCounts = false): Tensor | undefined {
  if (isTypedArray(data)) return denseTensor(data, dtypeOfArray(who, data), [data.length]);
  if (!Array.isArray(data)) return undefined;
  return onlyCounts ? parsePresence(who, data) : parsePlain(who, data);
}

/** Whether `value` is another library's list of values, such as a dictionary column of Arquero's. */
export function isListLike(value: unknown): value is Iterable<unknown> {
  if (typeof value !== 'object' || value === null || 'shape' in value || 'dims' in value)
    return false;
  return 'length' in value && 'at' in value && Symbol.iterator in value;
}

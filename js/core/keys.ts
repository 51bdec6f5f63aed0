// Numbers the distinct keys of groupBy in order of first appearance. The module does that for numbers
// and dates, several times faster than a Map and with the same outcome.
import { show } from '../common/shapes.js';
import {
  type ArrowColumn,
  isArrowColumn,
  NUMERIC_TYPES,
  nameOf,
  readArrow,
  TEMPORAL_TYPES,
  valueTypeOf,
} from './arrow.js';
import { isDate } from './dates.js';
import { allocate, isTypedArray } from './dtypes.js';
import { engineFor } from './engine.js';
import {
  type Key,
  MISSING,
  type Numbered,
  numberCodes,
  numberItems,
  numberTexts,
  numberWith,
} from './key-map.js';
import { isListLike, parseInPlace } from './plain.js';
import { parseTensor } from './tensor.js';
import type { Input, ListLike } from './types.js';
import { denseTensor, sliced, type Tensor } from './view.js';

/** `null` and `undefined` are missing keys. */
export type KeyColumn = readonly (Key | null | undefined)[] | ListLike<Key> | Input;
export type Keys = KeyColumn | readonly KeyColumn[];

/** The id of each element of a vector. */
function idsOf(who: string, x: Tensor): Int32Array {
  const engine = engineFor(who);
  const ids = allocate(who, 'int32', x.shape[0]);
  const module = engine.begin();
  engine.end(
    who,
    module.numberValues(engine.input(x), engine.output({ data: ids, dtype: 'int32' })),
  );
  return ids;
}

/** The row where each id first appears. */
function firstRows(ids: Int32Array): number[] {
  const firsts: number[] = [];
  for (let row = 0, next = 0; row < ids.length; row++) {
    if (ids[row] === next) next = firsts.push(row);
  }
  return firsts;
}

/** The elements of a vector at `rows`. */
function keysAt(who: string, x: Tensor, rows: readonly number[]): Key[] {
  const engine = engineFor(who);
  const head = sliced(x, 0, 0, (rows.at(-1) ?? -1) + 1);
  const { data } = engine.dense(who, head, engine.resultType('max', x.dtype));
  return rows.map((row) => (x.dtype === 'bool' ? data[row] !== 0 : data[row]));
}

/** A list whose keys are all numbers or all Dates, as a vector. */
function asVector(who: string, list: unknown[]): Tensor | undefined {
  const isOfDates = isDate(list.find((key) => key != null));
  if (!isOfDates) return parseInPlace(who, list);
  return list.every((key) => key == null || isDate(key)) ? parseTensor(who, list) : undefined;
}

/**
 * Instants are numbered by the integers that Arrow stores. Their keys are as the column's library
 * gives them, in milliseconds or as Dates, unless that would make two of them look alike.
 */
function numberStored(who: string, name: string, column: ArrowColumn): Numbered {
  const x = readArrow(`${who}: ${name}`, column);
  const ids = idsOf(who, x);
  const firsts = firstRows(ids);
  if (['Date', 'Timestamp'].includes(valueTypeOf(column))) {
    const keys = firsts.map((row) => column.get(row) as Key);
    if (new Set(keys.map(Number)).size === keys.length) return { ids, keys };
  }
  return { ids, keys: keysAt(who, x, firsts) };
}

/** The Arrow types whose keys the column's own library decodes. */
const DECODED_TYPES: readonly string[] = ['Utf8', 'LargeUtf8', 'Utf8View', 'Union'];

function numberArrow(who: string, name: string, column: ArrowColumn): Numbered {
  const type = valueTypeOf(column);
  if (NUMERIC_TYPES.includes(type) || TEMPORAL_TYPES.includes(type))
    return numberStored(who, name, column);
  if (!DECODED_TYPES.includes(type))
    throw new TypeError(`${who}: an Arrow column of type ${type} cannot be the keys`);
  if (nameOf(column.type) === 'Dictionary') return numberWith(who, name, column, numberCodes);
  if (type === 'Utf8') return numberWith(who, name, column, numberTexts);
  return numberWith(who, name, [...column], numberItems);
}

export function checkOneARow(who: string, name: string, shape: readonly number[], rows: number) {
  if (shape.length === 1 && shape[0] === rows) return;
  throw new RangeError(
    `${who}: ${name} must have shape [${rows}], one for each row, got ${show(shape)}`,
  );
}

function numberColumn(who: string, name: string, given: unknown, rows: number): Numbered {
  if (isArrowColumn(given)) {
    checkOneARow(who, name, [given.length], rows);
    return numberArrow(who, name, given);
  }
  if (Array.isArray(given) || (!isTypedArray(given) && isListLike(given))) {
    const list = Array.isArray(given) ? given : [...given];
    checkOneARow(who, name, [list.length], rows);
    const x = asVector(who, list);
    if (!x) return numberWith(who, name, list, numberItems);
    const ids = idsOf(who, x);
    return { ids, keys: firstRows(ids).map((row) => list[row]) };
  }
  const { data } = (given ?? {}) as { data?: unknown };
  const isText = Array.isArray(data) && data.some((key) => typeof key === 'string');
  // Counting reads the layout of any items.
  const x = parseTensor(`${who}: ${name}`, given as Input, isText);
  checkOneARow(who, name, x.shape, rows);
  if (isText) {
    const list = Array.from({ length: rows }, (_, row) => data[x.offset + row * x.strides[0]]);
    return numberWith(who, name, list, numberItems);
  }
  const ids = idsOf(who, x);
  return { ids, keys: keysAt(who, x, firstRows(ids)) };
}

/** A zero for each id that is missing, or nothing if none is. */
function presenceOfIds(ids: Int32Array): Uint8Array | undefined {
  if (!ids.includes(MISSING)) return undefined;
  const present = new Uint8Array(ids.length);
  for (let row = 0; row < ids.length; row++) present[row] = (ids[row] >> 31) + 1;
  return present;
}

/** Gives each row a pair of ids as one number, and numbers those. */
function numberPairs(who: string, left: Int32Array, { ids: right, keys }: Numbered): Int32Array {
  const pairs = allocate(who, 'float64', left.length);
  const present = allocate(who, 'bool', left.length);
  for (let row = 0, width = keys.length; row < pairs.length; row++) {
    pairs[row] = left[row] * width + right[row];
    present[row] = ((left[row] | right[row]) >> 31) + 1;
  }
  return idsOf(who, denseTensor(pairs, 'float64', [pairs.length], present));
}

function numberColumns(who: string, columns: readonly unknown[], rows: number): Numbered<Key[]> {
  const [head] = columns;
  if (Array.isArray(head) && head.length !== rows && columns.length === rows) {
    throw new RangeError(
      `${who}: keys has a list for each of the ${rows} rows. Give a list of columns, as in [species, sex].`,
    );
  }
  const parts = Array.from(columns, (column, i) => numberColumn(who, `keys[${i}]`, column, rows));
  const ids = parts.slice(1).reduce((left, part) => numberPairs(who, left, part), parts[0].ids);
  return { ids, keys: firstRows(ids).map((row) => parts.map((part) => part.keys[part.ids[row]])) };
}

/** No key is an object other than a Date, so a list that begins with a column is a list of columns. */
function isListOfColumns(given: unknown): given is readonly unknown[] {
  const first: unknown = Array.isArray(given) ? given.find((key) => key != null) : undefined;
  return (
    typeof first === 'object' &&
    first !== null &&
    ['length', 'shape', 'dims'].some((field) => field in first)
  );
}

/** The distinct keys, and for each of `rows` rows the place of its own among them. */
export function numberKeys(
  who: string,
  given: Keys,
  rows: number,
): { keys: unknown[]; ids: Tensor } {
  const { keys, ids } = isListOfColumns(given)
    ? numberColumns(who, given, rows)
    : numberColumn(who, 'keys', given, rows);
  return { keys, ids: denseTensor(ids, 'int32', [rows], presenceOfIds(ids)) };
}

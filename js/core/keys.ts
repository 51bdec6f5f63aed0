// Numbers the distinct keys of groupBy in order of first appearance. Keys are JavaScript's values,
// so a Map tells them apart, as it does for the caller.
import { classOf, describe } from '../common/options.js';
import { show } from '../common/shapes.js';
import {
  type ArrowColumn,
  chunksOf,
  isArrowColumn,
  NO_CODE,
  NUMERIC_TYPES,
  nameOf,
  presenceOf,
  readArrow,
  readCodes,
  TEMPORAL_TYPES,
  valueTypeOf,
} from './arrow.js';
import { allocate, isTypedArray } from './dtypes.js';
import { engineFor } from './engine.js';
import { isListLike } from './plain.js';
import { reduce } from './reduce.js';
import { parseTensor } from './tensor.js';
import type { Input, ListLike } from './types.js';
import { denseTensor, type Tensor } from './view.js';

export type Key = string | number | bigint | boolean | Date;

/** `null` and `undefined` are missing keys. */
export type Keys = readonly (Key | null | undefined)[] | ListLike<Key> | Input;

/** The most that a Map holds in V8. */
const MAX_KEYS = 2 ** 24;
const MISSING = -1;
const UNSEEN = -2;

class Numbering {
  keys: Key[] = [];
  readonly #byValue = new Map<unknown, number>();
  readonly #byTime = new Map<unknown, number>();

  constructor(readonly who: string) {}

  /** `row` is only for the message that refuses a key. */
  idOf(key: unknown, row: number): number {
    if (key == null) return MISSING;
    const isPlain = typeof key !== 'object' && typeof key !== 'function' && typeof key !== 'symbol';
    if (isPlain) return this.#byValue.get(key) ?? this.#add(this.#byValue, key, key as Key);
    if (classOf(key) === 'Date') {
      const time = (key as Date).getTime();
      return this.#byTime.get(time) ?? this.#add(this.#byTime, time, key as Date);
    }
    // Told apart by identity, equal lists or records would each be a group of their own.
    throw new TypeError(
      `${this.who}: keys[${row}] must be text, a number, a BigInt, a boolean or a Date, got ${describe(key)}`,
    );
  }

  #add(ids: Map<unknown, number>, name: unknown, key: Key): number {
    if (this.keys.length === MAX_KEYS) {
      throw new RangeError(`${this.who}: there are more than ${MAX_KEYS} distinct keys`);
    }
    ids.set(name, this.keys.length);
    return this.keys.push(key) - 1;
  }
}

/** Integers that lie close together find their ids in a table, which is several times faster. */
function numberIntegers(list: Int32Array, numbering: Numbering, ids: Int32Array): boolean {
  const { min, max } = reduce(['min', 'max'], list);
  const least = min.value;
  if (max.value - least > Math.max(list.length, 256)) return false;
  const table = new Int32Array(max.value - least + 1).fill(UNSEEN);
  for (let row = 0; row < ids.length; row++) {
    const place = list[row] - least;
    if (table[place] === UNSEEN) table[place] = numbering.idOf(list[row], row);
    ids[row] = table[place];
  }
  return true;
}

function numberList(list: ArrayLike<unknown>, numbering: Numbering, ids: Int32Array): void {
  const isWhole = ids.length > 0 && /^(Int|Uint)/.test(classOf(list));
  if (isWhole && numberIntegers(list as Int32Array, numbering, ids)) return;
  for (let row = 0; row < ids.length; row++) ids[row] = numbering.idOf(list[row], row);
}

/** Any other input, as a list in which missing elements are null. */
function listOf(who: string, x: Tensor): ArrayLike<unknown> {
  const engine = engineFor(who);
  const dtype = engine.resultType('max', x.dtype);
  const { data, present } = engine.dense(who, x, dtype);
  if (!present && dtype !== 'bool') return data;
  return Array.from(data as ArrayLike<unknown>, (key, i) =>
    present?.[i] === 0 ? null : dtype === 'bool' ? key !== 0 : key,
  );
}

/** Each entry of a dictionary is decoded once, and not once for each row. */
function numberCodes(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
  const stretches = readCodes(numbering.who, column, ids);
  const entries = stretches.reduce((most, { dictionary }) => Math.max(most, dictionary.length), 0);
  // A row before the stretch in hand had another dictionary, so one table serves them all.
  const rowWithCode = new Int32Array(entries).fill(UNSEEN);
  for (const { dictionary, start, end } of stretches) {
    for (let row = start; row < end; row++) {
      const code = ids[row];
      if (code === NO_CODE) {
        ids[row] = MISSING;
      } else if (rowWithCode[code] >= start) {
        ids[row] = ids[rowWithCode[code]];
      } else {
        ids[row] = numbering.idOf(dictionary.get(code), row);
        rowWithCode[code] = row;
      }
    }
  }
}

const RECENT_TEXTS = 4096;

/** Row i of a Utf8 chunk has the `bytes` from `starts[i]` up to the next. */
function isSameText(bytes: Uint8Array, starts: Int32Array, a: number, b: number): boolean {
  const length = starts[a + 1] - starts[a];
  if (length !== starts[b + 1] - starts[b]) return false;
  for (let i = 0; i < length; i++) {
    if (bytes[starts[a] + i] !== bytes[starts[b] + i]) return false;
  }
  return true;
}

/** Decoding is slow, so a row first looks for its bytes in the last row that had their hash. */
function numberTexts(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
  const recent = new Int32Array(RECENT_TEXTS).fill(MISSING);
  const present = presenceOf(numbering.who, column);
  let first = 0;
  for (const { length, values, valueOffsets, offsets } of chunksOf(column)) {
    const bytes = values as Uint8Array;
    const starts = (valueOffsets ?? offsets) as Int32Array;
    for (let i = 0, row = first; i < length; i++, row++) {
      ids[row] = MISSING;
      if (present?.[row] === 0) continue;
      let hash = 0;
      for (let at = starts[i]; at < starts[i + 1]; at++)
        hash = (31 * hash + bytes[at]) % RECENT_TEXTS;
      const other = recent[hash];
      const isKnown = other >= first && isSameText(bytes, starts, other - first, i);
      ids[row] = isKnown ? ids[other] : numbering.idOf(column.get(row), row);
      recent[hash] = row;
    }
    first += length;
  }
}

/**
 * Instants are numbered by the integers that Arrow stores. This gives them as the column's library
 * does, in milliseconds or as Dates, unless that would make two of them look alike.
 */
function showInstants(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
  const shown: Key[] = [];
  for (let row = 0; shown.length < numbering.keys.length; row++) {
    if (ids[row] === shown.length) shown.push(column.get(row) as Key);
  }
  if (new Set(shown.map(Number)).size === shown.length) numbering.keys = shown;
}

/** The Arrow types whose keys the column's own library decodes. */
const DECODED_TYPES: readonly string[] = ['Utf8', 'LargeUtf8', 'Utf8View', 'Union'];

function numberArrow(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
  const { who } = numbering;
  const type = valueTypeOf(column);
  if (NUMERIC_TYPES.includes(type) || TEMPORAL_TYPES.includes(type)) {
    numberList(listOf(who, readArrow(`${who}: keys`, column)), numbering, ids);
    if (type === 'Date' || type === 'Timestamp') showInstants(column, numbering, ids);
  } else if (!DECODED_TYPES.includes(type)) {
    throw new TypeError(`${who}: an Arrow column of type ${type} cannot be the keys`);
  } else if (nameOf(column.type) === 'Dictionary') {
    numberCodes(column, numbering, ids);
  } else if (type === 'Utf8') {
    numberTexts(column, numbering, ids);
  } else {
    numberList([...column], numbering, ids);
  }
}

export function checkOneARow(who: string, name: string, shape: readonly number[], rows: number) {
  if (shape.length === 1 && shape[0] === rows) return;
  throw new RangeError(
    `${who}: ${name} must have shape [${rows}], one for each row, got ${show(shape)}`,
  );
}

/** The distinct keys, and for each of `rows` rows the place of its own among them. */
export function numberKeys(who: string, given: Keys, rows: number): { keys: Key[]; ids: Tensor } {
  const numbering = new Numbering(who);
  const ids = allocate(who, 'int32', rows);
  if (isArrowColumn(given)) {
    checkOneARow(who, 'keys', [given.length], rows);
    numberArrow(given, numbering, ids);
  } else if (Array.isArray(given) || isTypedArray(given) || isListLike(given)) {
    const list = Array.isArray(given) || isTypedArray(given) ? given : [...given];
    checkOneARow(who, 'keys', [list.length], rows);
    numberList(list, numbering, ids);
  } else {
    const x = parseTensor(`${who}: keys`, given as Input);
    checkOneARow(who, 'keys', x.shape, rows);
    numberList(listOf(who, x), numbering, ids);
  }
  let present: Uint8Array | undefined;
  for (let row = ids.indexOf(MISSING); row >= 0; row = ids.indexOf(MISSING, row + 1)) {
    present ??= new Uint8Array(rows).fill(1);
    present[row] = 0;
  }
  return { keys: numbering.keys, ids: denseTensor(ids, 'int32', [rows], present) };
}

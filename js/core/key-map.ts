// Numbers keys that are JavaScript's values, text above all. A Map tells them apart, as it does for the caller.
import { describe } from '../common/options.js';
import { type ArrowColumn, chunksOf, NO_CODE, presenceOf, readCodes } from './arrow.js';
import { isDate } from './dates.js';
import { allocate } from './dtypes.js';

export type Key = string | number | bigint | boolean | Date;

/** The distinct keys, and for each row the place of its own among them, or MISSING. */
export interface Numbered<K = Key> {
  keys: K[];
  ids: Int32Array;
}

/** The most that a Map holds in V8. */
const MAX_KEYS = 2 ** 24;
/** As in src/core/stats/numbering.h. */
export const MISSING = -1;
const UNSEEN = -2;

class Numbering {
  keys: Key[] = [];
  readonly #byValue = new Map<unknown, number>();
  readonly #byTime = new Map<unknown, number>();

  constructor(
    readonly who: string,
    readonly name: string,
  ) {}

  /** `row` is only for the message that refuses a key. */
  idOf(key: unknown, row: number): number {
    if (key == null) return MISSING;
    const isPlain = typeof key !== 'object' && typeof key !== 'function' && typeof key !== 'symbol';
    if (isPlain) return this.#byValue.get(key) ?? this.#add(this.#byValue, key, key as Key);
    if (isDate(key)) {
      const time = key.getTime();
      return this.#byTime.get(time) ?? this.#add(this.#byTime, time, key);
    }
    // Told apart by identity, equal lists or records would each be a group of their own.
    throw new TypeError(
      `${this.who}: ${this.name}[${row}] must be text, a number, a BigInt, a boolean or a Date, got ${describe(key)}`,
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

export function numberItems(list: readonly unknown[], numbering: Numbering, ids: Int32Array): void {
  for (let row = 0; row < ids.length; row++) ids[row] = numbering.idOf(list[row], row);
}

/** Each entry of a dictionary is decoded once, and not once for each row. */
export function numberCodes(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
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
export function numberTexts(column: ArrowColumn, numbering: Numbering, ids: Int32Array): void {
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

/** Numbers keys that are JavaScript's values, with a function that fills in the ids. */
export function numberWith<Column extends { length: number }>(
  who: string,
  name: string,
  column: Column,
  fill: (column: Column, numbering: Numbering, ids: Int32Array) => void,
): Numbered {
  const numbering = new Numbering(who, name);
  const ids = allocate(who, 'int32', column.length);
  fill(column, numbering, ids);
  return { ids, keys: numbering.keys };
}

// Columns in Arrow's format, as apache-arrow and Flechette hold them. Both have a type and a list of
// chunks, and differ in the names of a few fields. Numbers are read where they lie.
import { ticksToMilliseconds } from './dates.js';
import { ARRAY_TYPES, allocate, dtypeOfArray, isTypedArray, parseDtype } from './dtypes.js';
import { engineFor } from './engine.js';
import { parsePresence } from './plain.js';
import { type Part, Parts } from './storage.js';
import type { DType, InputArray } from './types.js';
import { allMissing, denseTensor, type Tensor } from './view.js';

export interface ArrowType {
  typeId: number;
  bitWidth?: number;
  precision?: number;
  scale?: number;
  unit?: number;
  /** Flechette calls it `signed`. */
  isSigned?: boolean;
  signed?: boolean;
  /** For a dictionary column, the types of its codes and of its entries. */
  indices?: ArrowType;
  dictionary?: ArrowType;
}

export interface Chunk {
  length: number;
  nullCount: number;
  values: InputArray;
  /** A slice has its own `values`, unless they are bits. Bits start here. Flechette has no slices. */
  offset?: number;
  /** Flechette calls it `validity`. */
  nullBitmap?: Uint8Array;
  validity?: Uint8Array;
  /** Where the bytes of each text start. Flechette calls it `offsets`. */
  valueOffsets?: Int32Array;
  offsets?: Int32Array;
  dictionary: ArrowColumn;
}

export interface ArrowColumn extends Iterable<unknown> {
  type: ArrowType;
  data: readonly Chunk[];
  length: number;
  nullCount: number;
  get(row: number): unknown;
}

/** In the order of their ids in Arrow's Schema.fbs, after the -1 that both libraries give a dictionary. */
// biome-ignore format: a table.
const TYPE_NAMES = [
  'Dictionary', 'NONE', 'Null', 'Int', 'Float', 'Binary', 'Utf8', 'Bool', 'Decimal', 'Date', 'Time',
  'Timestamp', 'Interval', 'List', 'Struct', 'Union', 'FixedSizeBinary', 'FixedSizeList', 'Map',
  'Duration', 'LargeBinary', 'LargeUtf8', 'LargeList', 'RunEndEncoded', 'BinaryView', 'Utf8View',
  'ListView', 'LargeListView',
] as const;

type TypeName = (typeof TYPE_NAMES)[number];

export const nameOf = ({ typeId }: ArrowType): TypeName => TYPE_NAMES[typeId + 1] ?? typeId;

/** The name of the type of a column's values, whether or not a dictionary holds them. */
export const valueTypeOf = ({ type }: ArrowColumn): TypeName => nameOf(type.dictionary ?? type);

export const NUMERIC_TYPES: readonly TypeName[] = ['Int', 'Float', 'Bool', 'Decimal', 'Null'];
export const TEMPORAL_TYPES: readonly TypeName[] = ['Date', 'Time', 'Timestamp', 'Duration'];

export function isArrowColumn(value: unknown): value is ArrowColumn {
  const column = value as Partial<ArrowColumn> | null | undefined;
  return typeof column?.type?.typeId === 'number' && Array.isArray(column.data);
}

function unknownLayout(who: string, field: string): TypeError {
  return new TypeError(
    `${who}: the column has an Arrow type, but not the ${field} of apache-arrow's or Flechette's`,
  );
}

/** Of the numeric and temporal types. A time is the count of its unit that Arrow stores. */
function dtypeOf(who: string, type: ArrowType): DType {
  switch (nameOf(type)) {
    case 'Bool':
      return 'bool';
    case 'Int': {
      const isSigned = type.isSigned ?? type.signed;
      if (isSigned === undefined) throw unknownLayout(who, 'signedness');
      return parseDtype(who, `${isSigned ? '' : 'u'}int${type.bitWidth}`);
    }
    case 'Float':
      return parseDtype(who, `float${16 << Number(type.precision)}`);
    case 'Date':
      return type.unit === 0 ? 'int32' : 'int64';
    case 'Time':
      return parseDtype(who, `int${type.bitWidth}`);
    case 'Timestamp':
    case 'Duration':
      return 'int64';
    default:
      return 'float64';
  }
}

function firstBytes(who: string, array: unknown, count: number): InputArray {
  if (!isTypedArray(array)) throw unknownLayout(who, 'buffers');
  dtypeOfArray(who, array); // This refuses an array that is detached.
  if (array.byteLength >= count)
    return array.byteLength === count ? array : array.subarray(0, count / array.BYTES_PER_ELEMENT);
  throw new RangeError(`${who}: a chunk of the Arrow column is shorter than its length`);
}

function bitsOf(who: string, bits: unknown, { offset = 0, length }: Chunk): Part {
  return {
    bits: firstBytes(who, bits, Math.ceil((offset + length) / 8)) as Uint8Array,
    first: offset,
    length,
  };
}

export const chunksOf = ({ data }: ArrowColumn): Chunk[] => data.filter(({ length }) => length > 0);

/** A flag for each row that is not null, or nothing if none is null. */
function validityOf(who: string, column: ArrowColumn): Parts | undefined {
  const chunks = chunksOf(column);
  if (!chunks.every(({ nullCount }) => nullCount >= 0)) throw unknownLayout(who, 'null counts');
  if (chunks.every(({ nullCount }) => nullCount === 0)) return undefined;
  return new Parts(
    chunks.map((chunk) =>
      chunk.nullCount > 0
        ? bitsOf(who, chunk.nullBitmap ?? chunk.validity, chunk)
        : { bits: undefined, first: 0, length: chunk.length },
    ),
  );
}

/** The same, with a byte for each row. */
export function presenceOf(who: string, column: ArrowColumn): Uint8Array | undefined {
  const validity = validityOf(who, column);
  if (!validity) return undefined;
  const flags = denseTensor(validity, 'bool', [column.length]);
  return engineFor(who).dense(who, flags, 'bool').data as Uint8Array;
}

function readInPlace(who: string, column: ArrowColumn, dtype: DType): Tensor {
  const chunks = chunksOf(column);
  const size = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  const values = chunks.map((chunk) =>
    dtype === 'bool'
      ? bitsOf(who, chunk.values, chunk)
      : firstBytes(who, chunk.values, chunk.length * size),
  );
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  return denseTensor(new Parts(values), dtype, [length], validityOf(who, column));
}

/** The number that prints as the decimal does. Such numbers compare as their decimals do. */
function parseDecimal(
  who: string,
  bytes: DataView,
  at: number,
  size: number,
  scale: number,
): number {
  let whole = BigInt(bytes.getInt32(at + size - 4, true));
  for (let word = at + size - 8; word >= at; word -= 4)
    whole = (whole << 32n) + BigInt(bytes.getUint32(word, true));
  const text = `${whole}e${-scale}`;
  const digitsOf = (numeral: string): string => numeral.replace(/e.*|\D/g, '').replace(/0+$/, '');
  const value = Number(text);
  if (digitsOf(value.toExponential()) === digitsOf(text)) return value;
  throw new RangeError(
    `${who}: the Arrow Decimal ${text} has more digits than float64 holds. Cast the column to Float64 to round it.`,
  );
}

function readDecimals(who: string, column: ArrowColumn): Tensor {
  const { bitWidth = 128, scale = 0 } = column.type;
  const size = bitWidth / 8;
  // Up to 15 digits over a power of ten that float64 holds, one division gives the same number.
  const divisor = Number(`1e${scale}`);
  const quickBelow = scale >= 0 && scale <= 22 ? 1e15 : 0;
  const data = allocate(who, 'float64', column.length);
  const present = presenceOf(who, column);
  let row = 0;
  for (const { values, length } of chunksOf(column)) {
    const { buffer, byteOffset } = firstBytes(who, values, length * size);
    const bytes = new DataView(buffer, byteOffset);
    for (let at = 0; at < length * size; at += size, row++) {
      if (present?.[row] === 0) continue;
      let whole = bytes.getInt32(at + size - 4, true);
      for (let word = at + size - 8; word >= at; word -= 4)
        whole = whole * 2 ** 32 + bytes.getUint32(word, true);
      data[row] =
        Math.abs(whole) < quickBelow ? whole / divisor : parseDecimal(who, bytes, at, size, scale);
    }
  }
  return denseTensor(data, 'float64', [data.length], present);
}

/** The rows from `start` up to `end`, whose codes are all places in one dictionary. */
interface CodedRows {
  dictionary: ArrowColumn;
  start: number;
  end: number;
}

function isPrefix({ data: shorter }: ArrowColumn, { data: longer }: ArrowColumn): boolean {
  return shorter === longer || shorter.every((chunk, i) => chunk === longer[i]);
}

/** The code of a null. */
export const NO_CODE = -1;

/** Gives the nulls among the rows from `start` up to `end` their code, and checks the others'. */
function checkCodes(
  who: string,
  codes: Int32Array,
  present: Uint8Array | undefined,
  start: number,
  end: number,
  entries: number,
): void {
  for (let row = start; row < end; row++) {
    const code = codes[row];
    if (present !== undefined && present[row] === 0) codes[row] = NO_CODE;
    else if (code < 0 || code >= entries)
      throw new RangeError(`${who}: row ${row} of the Arrow column lies outside its dictionary`);
  }
}

/**
 * Writes the code of each row of a dictionary column, and returns the dictionaries. In a stream, each
 * batch's dictionary extends the one before, so the longest serves them all.
 */
export function readCodes(who: string, column: ArrowColumn, codes: Int32Array): CodedRows[] {
  const { indices } = column.type;
  if (!indices) throw unknownLayout(who, 'codes');
  const x = readInPlace(who, column, dtypeOf(who, indices));
  const present = x.masks.length > 0 ? allocate(who, 'bool', codes.length) : undefined;
  engineFor(who).copy(who, x, { data: codes, dtype: 'int32' }, present);

  const stretches: CodedRows[] = [];
  let row = 0;
  for (const { dictionary, length } of chunksOf(column)) {
    if (!isArrowColumn(dictionary)) throw unknownLayout(who, 'dictionary');
    const end = row + length;
    const last = stretches.at(-1);
    if (last && isPrefix(last.dictionary, dictionary)) Object.assign(last, { dictionary, end });
    else stretches.push({ dictionary, start: row, end });
    checkCodes(who, codes, present, row, end, dictionary.length);
    row = end;
  }
  return stretches;
}

function readDictionary(who: string, column: ArrowColumn, dtype: DType): Tensor {
  const codes = allocate(who, 'int32', column.length);
  const data = allocate(who, dtype, codes.length);
  const present = allocate(who, 'bool', codes.length);
  for (const { dictionary, start, end } of readCodes(who, column, codes)) {
    const entries = engineFor(who).dense(who, readArrow(who, dictionary), dtype);
    for (let row = start; row < end; row++) {
      if (codes[row] === NO_CODE) continue;
      data[row] = entries.data[codes[row]];
      present[row] = entries.present?.[codes[row]] ?? 1;
    }
  }
  return denseTensor(data, dtype, [data.length], present.includes(0) ? present : undefined);
}

/** For a column whose values are of a numeric or a temporal type. */
export function readArrow(who: string, column: ArrowColumn): Tensor {
  const { type, length } = column;
  if (type.dictionary) return readDictionary(who, column, dtypeOf(who, type.dictionary));
  if (nameOf(type) === 'Null') return allMissing('float64', [length]);
  if (nameOf(type) === 'Decimal') return readDecimals(who, column);
  return readInPlace(who, column, dtypeOf(who, type));
}

/** The milliseconds in each of Arrow's DateUnit and TimeUnit. */
const UNITS = { Date: [864e5, 1], Timestamp: [1e3, 1, 1e-3, 1e-6] };

function readDates(who: string, column: ArrowColumn, units: readonly number[]): Tensor {
  const unit = units[Number((column.type.dictionary ?? column.type).unit)];
  if (unit === undefined) throw unknownLayout(who, 'unit');
  const stored = readArrow(who, column);
  const { data } = engineFor(who).dense(
    who,
    { ...stored, masks: [] },
    unit < 1 ? 'int64' : 'float64',
  );
  const dates: Tensor = { ...stored, data, dtype: 'float64', isDates: true };
  if (data instanceof BigInt64Array)
    return { ...dates, data: ticksToMilliseconds(data, Math.round(1 / unit)), ticks: stored };
  for (let i = 0; unit > 1 && i < data.length; i++) (data as Float64Array)[i] *= unit;
  return dates;
}

export function parseArrow(who: string, column: ArrowColumn): Tensor {
  const name = valueTypeOf(column);
  if (NUMERIC_TYPES.includes(name)) return readArrow(who, column);
  if (name === 'Date' || name === 'Timestamp') return readDates(who, column, UNITS[name]);
  throw new TypeError(
    `${who}: an Arrow column of type ${name} is not numeric, boolean or of dates`,
  );
}

/** The types whose nulls are not those of a validity bitmap. */
const UNFLAGGED_TYPES: readonly TypeName[] = ['Null', 'Union', 'RunEndEncoded'];

/** A column of any type, as flags that are missing where it is null. */
export function parseArrowPresence(who: string, column: ArrowColumn): Tensor {
  const hasNullEntries =
    column.type.dictionary && chunksOf(column).some(({ dictionary }) => dictionary.nullCount > 0);
  if (hasNullEntries || UNFLAGGED_TYPES.includes(valueTypeOf(column)))
    return parsePresence(
      who,
      Array.from(column, (item) => (item == null ? null : true)),
    );
  const { length } = column;
  const flags = new Parts([{ bits: undefined, first: 0, length }]);
  return denseTensor(flags, 'bool', [length], validityOf(who, column));
}

// Objects that have data and a shape: our own, and those of ONNX Runtime, numpy-ts, ndarray and .npy
// readers. One whose layout is in doubt is refused.
import { describe, parseFlag } from '../common/options.js';
import { show, sizeOf } from '../common/shapes.js';
import { ARRAY_TYPES, parseDtype } from './dtypes.js';
import { parseArray, parsePresence } from './plain.js';
import type { DType, OrtTensor, Shaped } from './types.js';
import {
  allMissing,
  checkWithin,
  parseList,
  parseShape,
  reachOf,
  rowMajorStrides,
  type Tensor,
} from './view.js';

type Given = Partial<Shaped & OrtTensor> & {
  /** Where an array of numpy-ts keeps its offset. */
  storage?: { data?: unknown; offset?: number };
};

/** The names that `ndarray` and stdlib have for the class of their data. The data itself says as much. */
const CLASS_LABELS: readonly unknown[] = [
  'array',
  'generic',
  'buffer',
  'binary',
  'uint8_clamped',
  'uint8c',
  'bigint64',
  'biguint64',
];

const NUMPY_KINDS: Record<string, string> = { i: 'int', u: 'uint', f: 'float' };

/** Takes our own names, and NumPy's codes such as `f4` and `<i8`. */
function parseLabel(who: string, label: unknown): DType | undefined {
  if (label === undefined || CLASS_LABELS.includes(label)) return undefined;
  const code = /^([<>|=]?)(b1|[iu][1248]|f[248])$/.exec(String(label));
  if (!code) return parseDtype(who, label);
  const [, order, [kind, bytes]] = code;
  if (order === '>' && bytes !== '1') {
    throw new TypeError(
      `${who}: dtype ${show(label)} is big-endian. Give data in a typed array's own byte order, without that dtype.`,
    );
  }
  return kind === 'b' ? 'bool' : parseDtype(who, `${NUMPY_KINDS[kind]}${8 * Number(bytes)}`);
}

/** The data as a tensor of the type that its label gives it. */
function parseData(who: string, input: Given): Tensor {
  // The label comes first, since a type that we lack may come in any array.
  const dtype = parseLabel(who, input.dtype ?? (input.dims && input.type));
  const data: unknown = input.data;
  const array = parseArray(who, data);
  if (array === undefined)
    throw new TypeError(`${who}: data must be an array, got ${describe(data)}`);
  if (dtype === undefined || dtype === array.dtype) return array;
  if (Array.isArray(data) && data.length === 0) return allMissing(dtype, [0]);
  // Libraries widen float16 to float32 where the engine has no Float16Array.
  if (dtype === 'float16' && array.dtype === 'float32') return array;
  if (ARRAY_TYPES[dtype] === ARRAY_TYPES[array.dtype] && array.dtype !== 'float16')
    return { ...array, dtype };
  throw new TypeError(`${who}: dtype ${show(dtype)} does not match data in ${describe(data)}`);
}

/** The fields that are read here, and those that our own results add. */
// biome-ignore format: a table.
const KNOWN_FIELDS = new Set([
  'data', 'shape', 'dtype', 'strides', 'stride', 'offset', 'fortranOrder', 'dims', 'type', 'value', 'keys',
]);

/** The names of any other fields and methods, short of those that every object has. */
function unknownFields(input: object): string[] {
  const names: string[] = [];
  for (const name in input) if (!KNOWN_FIELDS.has(name)) names.push(name);
  if (input.constructor === Object) return names;
  // A class's getters and methods are not enumerable.
  let holder = Object.getPrototypeOf(input);
  for (; holder && Object.getPrototypeOf(holder); holder = Object.getPrototypeOf(holder))
    names.push(...Object.getOwnPropertyNames(holder).filter((name) => !KNOWN_FIELDS.has(name)));
  return names;
}

// What other libraries call the fields that say where elements lie. They are matched in lower case,
// without underscores or a leading "is". The first kind is harmless when true, and the others when
// they are false or have a usual value.
const USUAL_IF_TRUE = /^(littleendian|rowmajor|c?contiguous)$/;
const USUAL_IF_FALSE =
  /^((byte|data|storage)?(offset|strides?|order)|layout|fortran(order)?|col(umn)?major|transposed|(big)?endian(ness)?)$/;
const USUAL_VALUE = /^(row-?major|little|le|<|=|[cnhwd]+)$/i;

/** Whether a field that we do not read suggests that the elements are not where we would look. */
function castsDoubt(input: object, field: string): boolean {
  const name = field.toLowerCase().replace(/^_*(is)?|_/g, '');
  if (USUAL_IF_TRUE.test(name)) return Reflect.get(input, field) === false;
  if (!USUAL_IF_FALSE.test(name)) return false;
  const value = Reflect.get(input, field);
  return Boolean(value) && !(typeof value === 'string' && USUAL_VALUE.test(value));
}

function unknownLayout(who: string, reason: string): TypeError {
  return new TypeError(
    `${who}: the layout of this object is unknown: ${reason}. Give { data, shape }, with strides and offset if it is a view.`,
  );
}

export function parseShaped(who: string, input: Given, onlyCounts: boolean): Tensor {
  const shape = parseShape(who, 'shape', input.shape ?? input.dims);
  const isCounted = onlyCounts && Array.isArray(input.data);
  const array = isCounted ? parsePresence(who, input.data as unknown[]) : parseData(who, input);
  const length = sizeOf(array.shape);
  const strides = input.strides ?? input.stride;
  const offset =
    input.offset ?? (input.storage?.data === input.data ? input.storage?.offset : undefined);

  // An object that states both has left nothing in doubt.
  const unknown = strides != null && offset != null ? [] : unknownFields(input);
  const doubtful = unknown.find((field) => castsDoubt(input, field));
  if (doubtful) throw unknownLayout(who, `it has ${doubtful}, which is not a field that we read`);
  if (strides == null && unknown.includes('get') && shape.filter((n) => n > 1).length > 1)
    throw unknownLayout(who, 'it finds its elements through get(), and has no strides');
  if (strides == null && offset == null && sizeOf(shape) !== length) {
    throw new RangeError(
      `${who}: shape ${show(shape)} has ${sizeOf(shape)} elements, but data has ${length}`,
    );
  }

  const layout = { shape, strides: rowMajorStrides(shape), offset: offset ?? 0 };
  if (strides != null) layout.strides = parseList(who, 'strides', strides);
  else if (parseFlag(who, 'fortranOrder', input.fortranOrder ?? false))
    layout.strides = rowMajorStrides([...shape].reverse()).reverse();
  checkWithin(who, layout, length);
  // Another library's view may keep its offset out of sight. It can only be 0 if the view ends with the data.
  if (
    offset == null &&
    unknown.length > 0 &&
    sizeOf(shape) > 0 &&
    reachOf(layout).highest < length - 1
  )
    throw unknownLayout(who, 'it is a view of part of its data, and has no offset');
  const masks = array.masks.map((mask) => ({ ...mask, ...layout }));
  const { data, dtype, isDates } = array;
  return { data, dtype, shape, strides: layout.strides, offset: layout.offset, masks, isDates };
}

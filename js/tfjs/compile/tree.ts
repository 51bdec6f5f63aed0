// The arguments and results of a compiled function: arrays and plain objects, around other things.
import { Tensor, Variable } from '@tensorflow/tfjs-core';
import { arrayOf, type Picture, sidesOf } from '../kernels/pixels.js';

/** Deeper than any real one, so this is how a cycle ends. */
const MAX_DEPTH = 64;
/** A longer list of numbers is data, and comparing it at each call would cost more than it gains. */
const MAX_LIST = 16;
const MAX_PLAIN_VALUES = 1024;

const [TENSOR, LIST, OBJECT, AGAIN, ARGUMENT, PICTURE] = Array.from({ length: 6 }, () => Symbol());

const serials = new WeakMap<object, number>();
let lastSerial = 0;

/** A number that stands for an object, without keeping it alive. */
export function serialOf(object: object): number {
  const known = serials.get(object);
  if (known) return known;
  serials.set(object, ++lastSerial);
  return lastSerial;
}

/** Of any realm. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function isTypedArray(value: unknown): value is Float64Array {
  return ArrayBuffer.isView(value) && 'length' in value;
}

/** Whether it could be one. A recording holds only if `fromPixels` has then taken it. */
function isPicture(value: object): value is Picture {
  const { width, height } = value as Picture;
  if (typeof width !== 'number' || typeof height !== 'number') return false;
  return !isPlainObject(value) || arrayOf(value as never) !== undefined;
}

const doubleSlot = new Float64Array(1);
const doubleSlotWords = new Int32Array(doubleSlot.buffer);

const mix = (hash: number, word: number): number =>
  Math.imul((hash << 5) ^ (hash >>> 27) ^ word, 0x9e3779b1);

function hashOf(token: unknown): number {
  if (typeof token === 'number') {
    doubleSlot[0] = token;
    return mix(mix(1, doubleSlotWords[0]), doubleSlotWords[1]);
  }
  if (typeof token === 'symbol') return 0;
  if (Object(token) === token) return serialOf(token as object);
  const text = String(token);
  let hash = 2;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return hash;
}

/** A tree as its tensors, and as tokens that stand for everything about it but their values. */
export class Flattened {
  readonly tokens: unknown[] = [];
  /** Each once. A variable is a token instead, since it is the same one whatever it holds. */
  readonly tensors: Tensor[] = [];
  /** Those among a function's arguments. Their pixels are no tokens, just as tensors' values. */
  readonly pictures: Picture[] = [];
  /** Its tensors, arrays and objects, each once. The tree itself comes first. */
  readonly parts: object[] = [];
  /** What it holds that could change unseen, such as "an instance of Map". */
  opaque: string | undefined;
  private plainValues = 0;
  /** The places in `parts`, once there are too many to search. */
  private places: Map<object, number> | undefined;

  /** For a result, `args` are the arguments: an array or object of theirs is not looked into. */
  constructor(
    tree: unknown,
    private readonly args?: Flattened,
  ) {
    this.add(tree, 0);
  }

  /** Equal for equal tokens. It fits a small integer, which makes it a quick key. */
  hash(): number {
    let hash = 0;
    for (const token of this.tokens) hash = mix(hash, hashOf(token));
    return hash >> 2;
  }

  /** Its place in `parts`, or -1. */
  placeOf(part: unknown): number {
    if (!this.places) return this.parts.indexOf(part as object);
    return this.places.get(part as object) ?? -1;
  }

  private add(value: unknown, depth: number): void {
    const { tokens } = this;
    if (this.opaque) return;
    if (typeof value !== 'object' || value === null) {
      tokens.push(value);
      if (!this.args && ++this.plainValues > MAX_PLAIN_VALUES) {
        this.opaque = `more than ${MAX_PLAIN_VALUES} plain values`;
      }
      return;
    }
    const isTensor = value instanceof Tensor;
    const place = this.placeOf(value);
    if (isTensor && value instanceof Variable) tokens.push(value);
    else if (isTensor && place >= 0) tokens.push(AGAIN, place);
    else if (isTensor) this.addTensor(value);
    else if (this.args && this.args.placeOf(value) >= 0) {
      tokens.push(ARGUMENT, this.args.placeOf(value));
    } else if (depth === MAX_DEPTH) this.opaque = 'a cycle';
    else {
      if (place >= 0) tokens.push(AGAIN, place);
      else this.addPart(value);
      this.addContents(value, depth + 1);
    }
  }

  private addTensor(tensor: Tensor): void {
    this.addPart(tensor);
    this.tensors.push(tensor);
    // A graph's Identity hands a kept tensor on, where it clones any other.
    this.tokens.push(TENSOR, tensor.dtype, tensor.kept, tensor.shape.length);
    for (const extent of tensor.shape) this.tokens.push(extent);
  }

  private addContents(value: object, depth: number): void {
    const { tokens } = this;
    if (Array.isArray(value) || isTypedArray(value)) {
      if (!this.args && value.length > MAX_LIST && typeof value[0] === 'number') {
        this.opaque = `a list of more than ${MAX_LIST} numbers`;
        return;
      }
      if (depth > 1 && Array.isArray(value) && Object.keys(value).length > value.length) {
        this.opaque = 'an array with named properties';
      }
      tokens.push(LIST, value.constructor, value.length);
      for (let i = 0; i < value.length; i++) this.add(value[i], depth);
    } else if (!this.args && isPicture(value)) {
      this.pictures.push(value);
      // A video's frames have sides of their own.
      tokens.push(PICTURE, value.height, value.width, ...sidesOf(value));
      // An array of pixels may come with other fields, such as a time.
      if (arrayOf(value)) this.addFields({ ...value, data: undefined }, depth);
    } else if (isPlainObject(value)) {
      this.addFields(value, depth);
    } else {
      this.opaque = `an instance of ${value.constructor?.name}`;
    }
  }

  private addFields(value: Record<string, unknown>, depth: number): void {
    const keys = Object.keys(value);
    this.tokens.push(OBJECT, keys.length);
    for (const key of keys) {
      this.tokens.push(key);
      this.add(value[key], depth);
    }
  }

  private addPart(part: object): void {
    const { parts } = this;
    if (parts.length === 32) this.places = new Map(parts.map((known, i) => [known, i]));
    this.places?.set(part, parts.length);
    parts.push(part);
  }
}

export function areSame(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}

/** A copy of a tree that is not opaque, but with each part that `replace` has another for. */
export function copyTree<T>(tree: T, replace: (part: unknown) => unknown): T {
  const other = replace(tree);
  if (other !== undefined) return other as T;
  if (isTypedArray(tree)) return tree.slice() as T;
  if (Array.isArray(tree)) return tree.map((item) => copyTree(item, replace)) as T;
  if (!isPlainObject(tree)) return tree;
  const entries = Object.entries(tree).map(([key, item]) => [key, copyTree(item, replace)]);
  return Object.fromEntries(entries) as T;
}

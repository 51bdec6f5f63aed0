// TF.js hands a kernel its arguments as the user wrote them, and its own kernels take whatever
// JavaScript can coerce. This puts them in the one form that ours read.
import type { TensorInfo } from '@tensorflow/tfjs-core';

type Named<T> = Record<string, T>;

/** Attributes in which a list of one number, or a boolean, stands for a number. */
const NUMBERS = new Set([
  ...['axis', 'dim', 'batchDims', 'k', 'depth', 'numSegments'],
  ...['beginMask', 'endMask', 'ellipsisMask', 'newAxisMask', 'shrinkAxisMask'],
  ...['blockSize', 'center', 'num', 'numSamples', 'maxOutputSize', 'filterSize', 'depthRadius'],
]);

/** Text that spells a number becomes it, and a list of any kind becomes a new array. */
function plain(value: unknown): unknown {
  if (typeof value === 'string') return /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return value;
  const list = value as ArrayLike<unknown>;
  const copy = new Array(list.length);
  for (let i = 0; i < list.length; i++) copy[i] = plain(list[i]);
  return copy;
}

/** Recognises the usual attributes of reductions and layers, whose copying would slow a tiny op. */
function isPlain(name: string, value: unknown): boolean {
  if (typeof value === 'number' || value == null) return true;
  // Digits and the minus sign sort before the letters.
  if (typeof value === 'string') return value >= 'A';
  if (name === 'keepDims') return typeof value === 'boolean';
  const isOnlyRead = name === 'axis' || name === 'strides' || name === 'dilations';
  return isOnlyRead && Array.isArray(value) && value.every(Number.isInteger);
}

function plainAttr(name: string, given: unknown): unknown {
  if (typeof given === 'boolean') return NUMBERS.has(name) ? Number(given) : given;
  // Fill's value may be meant as text.
  const value = name === 'value' ? given : plain(given);
  return Array.isArray(value) && value.length === 1 && NUMBERS.has(name) ? value[0] : value;
}

/** A kernel may keep or change any array in the result, except those that are only read. */
export function plainAttrs(attrs: Named<unknown>): Named<unknown> {
  let result = attrs;
  for (const name in attrs) {
    const given = attrs[name];
    if (isPlain(name, given)) continue;
    const value = plainAttr(name, given);
    if (value === given) continue;
    if (result === attrs) result = { ...attrs };
    result[name] = value;
  }
  return result;
}

/** A tensor that was made with a typed array for its shape still has that. */
export function plainInputs(inputs: Named<TensorInfo | undefined>): Named<TensorInfo | undefined> {
  let result = inputs;
  for (const name in inputs) {
    const input = inputs[name];
    if (input?.dataId == null || Array.isArray(input.shape)) continue;
    if (result === inputs) result = Object.assign(Array.isArray(inputs) ? [] : {}, inputs);
    result[name] = { dataId: input.dataId, dtype: input.dtype, shape: Array.from(input.shape) };
  }
  return result;
}

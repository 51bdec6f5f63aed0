import { checkRank, isExtent, MAX_ELEMENTS, show } from '../common/shapes.js';
import { DTypeIds } from './commands.js';
import { bitsOf, bytesPerElement, type HeapDtype } from './dtypes.js';

/** A dense tensor in the heap, as a command takes it. */
export interface Operand {
  readonly address: number;
  readonly dtype: HeapDtype;
  readonly shape: readonly number[];
  readonly size: number;
  /** While a function is recorded, this tells the recorder which of its values the operand is. */
  readonly origin?: unknown;
}

/** The same values under another shape of the same size. */
export function reshaped(
  { address, dtype, size, origin }: Operand,
  shape: readonly number[],
): Operand {
  return { address, dtype, shape, size, origin };
}

/** The same values as a vector, for a kernel to which shape and rank mean nothing. */
export function flat(operand: Operand): Operand {
  return reshaped(operand, [operand.size]);
}

/** Comparisons are quicker than a look-up by name. */
const idOf = (dtype: HeapDtype): number =>
  dtype === 'float32' ? DTypeIds.float32 : dtype === 'int32' ? DTypeIds.int32 : DTypeIds.bool;

const doubleSlot = new Float64Array(1);
const doubleSlotWords = new Int32Array(doubleSlot.buffer);

/** Takes one command at a time from the encoders, in the format of src/commands/reader.h. */
export abstract class CommandWriter {
  /** The name of the running kernel, for error messages. */
  op = '';
  /** Only the first `wordCount` are the command's. */
  words = new Int32Array(256);
  wordCount = 0;
  /** The address and the bytes of each of `bufferCount` buffers in turn. */
  readonly buffers: number[] = [];
  bufferCount = 0;

  begin(kernelId: number): void {
    this.wordCount = 0;
    this.bufferCount = 0;
    this.word(kernelId);
  }

  /** Runs the command that has been written. */
  abstract submit(): void;

  word(value: number): void {
    this.reserve(1)[this.wordCount++] = value;
  }

  count(value: number): void {
    this.word(this.extent(value));
  }

  float32(value: number): void {
    this.word(bitsOf(value, 'float32'));
  }

  float64(value: number): void {
    doubleSlot[0] = value;
    this.word(doubleSlotWords[0]);
    this.word(doubleSlotWords[1]);
  }

  counts(values: readonly number[]): void {
    checkRank(this.op, values.length);
    this.word(values.length);
    for (let i = 0; i < values.length; i++) this.count(values[i]);
  }

  ints(values: readonly number[]): void {
    checkRank(this.op, values.length);
    this.word(values.length);
    for (let i = 0; i < values.length; i++) this.word(values[i]);
  }

  tensor({ address, dtype, shape, size }: Operand): void {
    this.buffers[2 * this.bufferCount] = address | 0;
    this.buffers[2 * this.bufferCount + 1] = (size * bytesPerElement(dtype)) | 0;
    checkRank(this.op, shape.length);
    const words = this.reserve(3 + shape.length);
    let at = this.wordCount;
    words[at++] = this.bufferCount++;
    words[at++] = idOf(dtype);
    words[at++] = shape.length;
    // With shape[axis], V8 would convert each new list to the widest kind of array that it has met here.
    for (let axis = 0; axis < shape.length; axis++)
      words[at++] = this.extent(shape.at(axis) as number);
    this.wordCount = at;
  }

  optional(operand: Operand | undefined): void {
    if (operand) this.tensor(operand);
    else this.word(-1);
  }

  tensors(operands: readonly Operand[]): void {
    this.word(operands.length);
    for (const operand of operands) this.tensor(operand);
  }

  /** A larger number would cross into wasm as its low bits, so it is refused. */
  private extent(value: number): number {
    if (isExtent(value)) return value;
    throw new RangeError(`${this.op}: ${show(value)} is not an integer in [0, ${MAX_ELEMENTS}]`);
  }

  /** Makes room for `count` more words. No caller asks for more than the initial capacity. */
  private reserve(count: number): Int32Array {
    if (this.wordCount + count > this.words.length) {
      const words = new Int32Array(2 * this.words.length);
      words.set(this.words);
      this.words = words;
    }
    return this.words;
  }
}

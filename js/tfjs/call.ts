import type { TensorInfo } from '@tensorflow/tfjs-core';
import { isExtent, MAX_ELEMENTS, show, sizeOf } from '../common/shapes.js';
import type { LanefoldBackend } from './backend/backend.js';
import type { ComplexTensors } from './backend/complex.js';
import type { Heap } from './backend/heap.js';
import { CommandWriter, flat, type Operand } from './command-writer.js';
import { runCast } from './commands.js';
import {
  ARRAY_TYPES,
  bytesPerElement,
  type HeapArray,
  type HeapDtype,
  isHeapDtype,
} from './dtypes.js';
import { offerScratch, readFailure, stage, stagedBytes } from './staging.js';

export interface Output extends Operand {
  readonly tensor: TensorInfo;
}

/** At least 64 KB. V8 wants 40 KB just to compile a function on its first call. */
const CLEAN_UP_FRAMES = 2000;

/** Overflows now, if the stack has no room for so many frames. */
function needStack(frames: number): number {
  return frames === 0 ? 0 : 1 + needStack(frames - 1);
}

/** What `Call.derived` keeps a block under. Tensors of several shapes can share their values. */
export const derivedName = (source: TensorInfo, key: string): string => `${key} ${source.shape}`;

/**
 * What a JS kernel works with: it turns tensors into operands, runs commands on them, and remembers
 * what was allocated on the way, so that neither a result nor an exception leaves anything behind.
 *
 * A backend has one, reused for every call. Kernels are synchronous and never start another through
 * the engine, so calls cannot overlap.
 */
export class Call extends CommandWriter {
  /** Room for any command but one with a long list of tensors, which goes to scratch. */
  static readonly STAGING_BYTES = 2048;

  protected derivesLazily = true;
  private readonly heap: Heap;
  private readonly outputs: TensorInfo[] = [];
  private readonly scratchBlocks: { address: number; bytes: number }[] = [];
  private heapWords = new Int32Array(0);
  /** From `open` until `end` has finished. */
  private isOpen = false;

  constructor(private readonly backend: LanefoldBackend) {
    super();
    this.heap = backend.heap;
  }

  /** A timeout skips `end`, and a stack overflow puts it off, so this makes up for it. */
  open(op: string): void {
    if (this.isOpen) this.end(true);
    this.isOpen = true;
    this.op = op;
  }

  /** The tensor's type, which must be one that kernels read. */
  dtypeOf({ dtype }: Pick<TensorInfo, 'dtype'>): HeapDtype {
    if (isHeapDtype(dtype)) return dtype;
    throw new TypeError(`${this.op}: dtype ${dtype} is not one of float32, int32 and bool`);
  }

  /** The tensor's values as `dtype`; a converted copy if they are stored otherwise. */
  input(tensor: TensorInfo, dtype: HeapDtype = this.dtypeOf(tensor)): Operand {
    this.dtypeOf(tensor);
    const operand = this.stored(tensor);
    if (operand.dtype === dtype) return operand;
    const copy = this.temporary(tensor.shape, dtype);
    runCast(this, { input: flat(operand), output: flat(copy) });
    return copy;
  }

  /** A new tensor, uninitialised. The kernel must return it. */
  output(shape: number[], dtype: HeapDtype): Output {
    const size = this.checkedSize(shape);
    const address = this.heap.allocate(size * bytesPerElement(dtype));
    const tensor = { dataId: this.backend.data.adopt(address, size, dtype), shape, dtype };
    this.outputs.push(tensor);
    return { address, dtype, shape, size, tensor };
  }

  /** A new tensor that shares the values of another. */
  alias({ dataId, dtype }: TensorInfo, shape: number[]): TensorInfo {
    this.backend.incRef(dataId);
    return { dataId, shape, dtype };
  }

  discard(tensor: TensorInfo): void {
    this.backend.disposeData(tensor.dataId);
  }

  get complex(): ComplexTensors {
    return this.backend.complex;
  }

  /** Uninitialised values that last until the kernel returns. */
  temporary(shape: readonly number[], dtype: HeapDtype): Operand {
    const size = this.checkedSize(shape);
    return { address: this.scratch(size * bytesPerElement(dtype)), dtype, shape, size };
  }

  /**
   * Floats that `make` computes from `source` alone, such as packed weights, and that the backend then
   * keeps with it. `key` tells apart all that is made from one tensor.
   *
   * The kernel must be able to do without. There are none if the heap has no room, nor
   * the first time that they are asked for, since most tensors are used only once.
   */
  derived(
    source: TensorInfo,
    key: string,
    shape: readonly number[],
    make: (output: Operand) => void,
  ): Operand | undefined {
    const size = sizeOf(shape);
    if (size > MAX_ELEMENTS) return undefined;
    const { data } = this.backend;
    const record = data.locate(source.dataId, sizeOf(source.shape));
    const name = derivedName(source, key);
    const isRepeat = data.derived.has(record, name);
    const block = data.derived.get(record, name);
    const address = isRepeat || !this.derivesLazily ? block.tryReserve(4 * size) : 0;
    if (address === 0) return undefined;
    const output: Operand = { address, dtype: 'float32', shape, size };
    if (!block.isFilled) make(output);
    block.isFilled = true;
    return output;
  }

  /** A copy of the values. Only for a kernel whose output's shape depends on them. */
  read({ address, dtype, size }: Operand, first = 0, count = size - first): HeapArray {
    const start = address + first * bytesPerElement(dtype);
    return new ARRAY_TYPES[dtype](this.heap.module.memory.buffer, start, count).slice();
  }

  /** The operand's bytes in the heap, until the next allocation or command. */
  bytesOf({ address, dtype, size }: Operand): Uint8Array {
    return new Uint8Array(this.heap.module.memory.buffer, address, size * bytesPerElement(dtype));
  }

  submit(): void {
    const bytes = stagedBytes(this);
    const address = bytes <= Call.STAGING_BYTES ? this.heap.staging : this.scratch(bytes);
    stage(this.wordsUpTo(address + bytes), address, this);
    while (!this.heap.module.exports.run(address)) {
      const { problem, scratchBytes } = readFailure(this.heap.module.memory, address);
      if (scratchBytes === 0) throw new RangeError(this.op ? `${this.op}: ${problem}` : problem);
      const scratch = this.scratch(scratchBytes);
      offerScratch(this.wordsUpTo(address + bytes), address, scratch, scratchBytes);
    }
  }

  /** Frees the call's scratch, and its outputs too if it has failed. */
  end(failed: boolean): void {
    if (failed) {
      this.heap.module.recover();
      needStack(CLEAN_UP_FRAMES);
    }
    // Each is forgotten before it is freed: being cut short between may lose it, but not free it twice.
    for (let block = this.scratchBlocks.pop(); block; block = this.scratchBlocks.pop()) {
      this.heap.release(block.address, block.bytes);
    }
    for (let output = this.outputs.pop(); output; output = this.outputs.pop()) {
      if (failed) this.backend.disposeData(output.dataId);
    }
    this.heap.callsEnded++;
    this.isOpen = false;
  }

  /** The cpu backend's lossless casts only relabel, so this may not be of `tensor.dtype`. */
  protected stored(tensor: TensorInfo): Operand {
    const { shape } = tensor;
    const size = this.checkedSize(shape);
    const { address, dtype } = this.backend.data.locate(tensor.dataId, size);
    return { address, dtype, shape, size };
  }

  private scratch(bytes: number): number {
    const address = this.heap.allocate(bytes);
    this.scratchBlocks.push({ address, bytes });
    return address;
  }

  /** A view of the heap. After growth the old one is empty, or, if the memory is shared, too short. */
  private wordsUpTo(end: number): Int32Array {
    if (4 * this.heapWords.length < end)
      this.heapWords = new Int32Array(this.heap.module.memory.buffer);
    return this.heapWords;
  }

  private checkedSize(shape: readonly number[]): number {
    // Even an empty tensor's extents must survive the crossing into wasm, as 32 bits.
    let isShape = Array.isArray(shape);
    let size = 1;
    for (let axis = 0; isShape && axis < shape.length; axis++) {
      isShape = isExtent(shape[axis]);
      size *= shape[axis];
    }
    if (!isShape) {
      throw new RangeError(
        `${this.op}: shape ${show(shape)} is not a list of integers from 0 to ${MAX_ELEMENTS}`,
      );
    }
    if (size <= MAX_ELEMENTS) return size;
    throw new RangeError(`${this.op}: shape ${show(shape)} has more than ${MAX_ELEMENTS} elements`);
  }
}

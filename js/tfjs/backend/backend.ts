import {
  backend_util,
  buffer,
  type DataType,
  engine,
  KernelBackend,
  type Tensor,
  type TensorInfo,
  util,
} from '@tensorflow/tfjs-core';
import { Call } from '../call.js';
import { settings } from '../config.js';
import { ARRAY_TYPES, type HeapArray, isHeapDtype } from '../dtypes.js';
import { countTensors } from '../hooks/accounts.js';
import { ComplexTensors } from './complex.js';
import type { Heap } from './heap.js';
import { type DataId, HeapRecord, Records } from './records.js';

type Values = backend_util.BackendValues;

/** V8 keeps a typed array of up to this size among its objects, where a copy costs least. */
const SMALL_BYTES = 64;

/**
 * A backend on a wasm heap. It has the records and the methods that the cpu backend's kernels use, so
 * they run on it unchanged, yet it does not need that package.
 *
 * A tensor that starts as a JS array moves into the heap for good when a native kernel first reads
 * it. Nothing is allocated there while a cpu kernel runs: those hold views of their inputs while they
 * make their outputs, and growth would detach those.
 */
export class LanefoldBackend extends KernelBackend {
  /** Another takes its place while a function is recorded. */
  call: Call;
  readonly data: Records;
  readonly complex = new ComplexTensors(this);
  /** The cpu backend's matrix product reads this. */
  readonly blockSize = 48;
  /** Whether `tf.time` is timing the code that is running. */
  isTimed = false;
  private isDisposed = false;
  /** While a cpu kernel runs, how many references it has taken to each id, less those it has dropped. */
  private journal: Map<DataId, number> | undefined;

  constructor(
    readonly heap: Heap,
    private readonly onDispose: () => void,
  ) {
    super();
    this.data = new Records(this, heap);
    this.call = new Call(this);
  }

  /** The call for a native kernel that is starting. */
  callForKernel(): Call {
    // A cpu kernel that a timeout has cut short leaves its journal open.
    this.journal = undefined;
    return this.call;
  }

  /** Runs a cpu kernel, and frees its intermediates if it throws. */
  undoIfThrows<T>(kernel: () => T): T {
    const journal = new Map<DataId, number>();
    const tensors = countTensors();
    this.journal = journal;
    try {
      return kernel();
    } catch (error) {
      // If it has run other ops, or made Tensors, what is left is the engine's to drop.
      if (this.journal === journal && countTensors() === tensors) this.undo(journal);
      throw error;
    } finally {
      this.journal = undefined;
    }
  }

  override write(values: Values, _shape: number[], dtype: DataType): DataId {
    if (!this.journal) return this.writeCopy(values, dtype);
    // Some cpu kernels pass on a part of their input, which the heap may reuse later.
    const isView = ArrayBuffer.isView(values) && values.buffer === this.heap.module.memory.buffer;
    const dataId = this.data.add(isView ? values.slice() : values, dtype);
    this.note(dataId, 1);
    return dataId;
  }

  override move(id: DataId, values: Values, shape: number[], dtype: DataType, refs: number): void {
    const part = (first: number): TensorInfo => {
      const picked = (values as Float32Array).filter((_, i) => i % 2 === first);
      // The parts are the tensor's, so the journal of the kernel that has moved it in omits them.
      return { dataId: this.data.add(picked, 'float32'), shape, dtype: 'float32' };
    };
    const contents =
      dtype === 'complex64' ? { complexTensorInfos: { real: part(0), imag: part(1) } } : { values };
    this.data.set(id, { dtype, refCount: refs, ...contents });
  }

  /** Always a copy: users may write to it, and so does cpu's TensorScatterUpdate. */
  override readSync(dataId: DataId): Values {
    if (
      this.isDisposed &&
      (!this.data.has(dataId) || this.data.get(dataId) instanceof HeapRecord)
    ) {
      throw new Error('lanefold: this tensor went with its backend, which has been removed');
    }
    const { values, dtype, complexTensorInfos: parts } = this.data.get(dataId);
    if (parts) {
      const read = (part: TensorInfo) => this.readSync(part.dataId) as Float32Array;
      return backend_util.mergeRealAndImagArrays(read(parts.real), read(parts.imag));
    }
    return isHeapDtype(dtype) ? new ARRAY_TYPES[dtype](values as HeapArray) : (values as Values);
  }

  override async read(dataId: DataId): Promise<Values> {
    return this.readSync(dataId);
  }

  override refCount(dataId: DataId): number {
    return this.data.has(dataId) ? this.data.get(dataId).refCount : 0;
  }

  override incRef(dataId: DataId): void {
    this.data.get(dataId).refCount++;
    this.note(dataId, 1);
  }

  override disposeData(dataId: DataId, force = false): boolean {
    this.note(dataId, -1);
    if (!this.data.has(dataId)) return true;
    const record = this.data.get(dataId);
    if (--record.refCount > 0 && !force) return false;
    if (record.complexTensorInfos) this.complex.releaseParts(record);
    return this.data.delete(dataId);
  }

  override numDataIds(): number {
    return this.data.numDataIds();
  }

  override async time(run: () => void): Promise<{ kernelMs: number }> {
    const { isTimed } = this;
    const start = util.now();
    this.isTimed = true;
    try {
      run();
    } finally {
      this.isTimed = isTimed;
    }
    return { kernelMs: util.now() - start };
  }

  override floatPrecision(): 32 {
    return 32;
  }

  override memory() {
    return {
      unreliable: false,
      reasons: [],
      heapBytesInUse: this.heap.bytesInUse,
      heapBytesReserved: this.heap.module.memory.buffer.byteLength,
    };
  }

  /** The heap outlives this backend: `tf.engine().reset()` makes another on the same one. */
  override dispose(): void {
    this.isDisposed = true;
    this.data.evictAll();
    this.heap.module.stopWorkers();
    this.onDispose();
  }

  // The next four methods are what cpu kernels expect beyond `KernelBackend`.

  makeTensorInfo(shape: number[], dtype: DataType, values?: Values | string[]): TensorInfo {
    const isText = dtype === 'string' && util.isString(values?.[0] as string);
    const stored = isText ? (values as string[]).map((text) => util.encodeString(text)) : values;
    return { dataId: this.write(stored as Values, shape, dtype), shape, dtype };
  }

  makeOutput(values: Values, shape: number[], dtype: DataType): Tensor {
    return engine().makeTensorFromTensorInfo(this.makeTensorInfo(shape, dtype, values), this);
  }

  bufferSync({ dataId, shape, dtype }: TensorInfo): ReturnType<typeof buffer> {
    const values = this.readSync(dataId);
    const decode = (bytes: Uint8Array) => util.decodeString(bytes);
    const decoded = dtype === 'string' ? (values as Uint8Array[]).map(decode) : values;
    return buffer(shape, dtype, decoded as never);
  }

  disposeIntermediateTensorInfo({ dataId }: TensorInfo): void {
    this.disposeData(dataId);
  }

  /** The application may go on to change, resize or transfer the array that it has given. */
  private writeCopy(values: Values, dtype: DataType): DataId {
    if (!ArrayBuffer.isView(values) || !isHeapDtype(dtype)) return this.data.add(values, dtype);
    // Under a limit, room is taken only for what ops need.
    const goesToHeap = values.byteLength > SMALL_BYTES && settings.maxMemoryBytes === Infinity;
    const resident = goesToHeap ? this.data.tryCopy(values, dtype) : undefined;
    // Not slice(), which shares the bytes of a Node Buffer.
    return resident ?? this.data.add(new ARRAY_TYPES[dtype](values), dtype);
  }

  private note(dataId: DataId, change: 1 | -1): void {
    this.journal?.set(dataId, (this.journal.get(dataId) ?? 0) + change);
  }

  /** Drops the references that the open journal still shows. */
  private undo(journal: Map<DataId, number>): void {
    const ids = [...journal.keys()].filter((id) => this.data.has(id));
    // A complex tensor drops its parts itself, so it goes first.
    const complex = ids.filter((id) => this.data.get(id).dtype === 'complex64');
    for (const id of [...complex, ...ids]) {
      while ((journal.get(id) as number) > 0) this.disposeData(id);
    }
  }
}

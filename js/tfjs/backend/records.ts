import {
  type backend_util,
  DataStorage,
  type DataType,
  engine,
  type KernelBackend,
  type TensorInfo,
} from '@tensorflow/tfjs-core';
import { ARRAY_TYPES, bytesPerElement, type HeapArray, type HeapDtype } from '../dtypes.js';
import { DerivedBlocks } from './derived.js';
import type { Heap } from './heap.js';

export type DataId = TensorInfo['dataId'];

/** A tensor's values in the form that cpu kernels read. */
export interface DataRecord {
  readonly values?: backend_util.BackendValues;
  readonly dtype: DataType;
  refCount: number;
  complexTensorInfos?: { real: TensorInfo; imag: TensorInfo };
}

/** A record whose values are in the heap. */
export class HeapRecord implements DataRecord {
  readonly #memory: WebAssembly.Memory;

  /** `slot` is its place among the residents of its `Records`. */
  constructor(
    memory: WebAssembly.Memory,
    readonly address: number,
    readonly size: number,
    readonly dtype: HeapDtype,
    public refCount: number,
    public slot: number,
  ) {
    this.#memory = memory;
  }

  /** A fresh view each time, because the heap may have grown since the last. */
  get values(): HeapArray {
    return new ARRAY_TYPES[this.dtype](this.#memory.buffer, this.address, this.size);
  }
}

/**
 * A backend's table of records, which also owns their blocks in the heap.
 *
 * The record of a native kernel's output is its own id. That spares it an entry in the WeakMap,
 * which would take longer than a tiny kernel does.
 */
export class Records extends DataStorage<DataRecord> {
  private readonly residents: HeapRecord[] = [];
  /** What the base class's count of ids is short by. */
  private uncounted = 0;
  readonly derived: DerivedBlocks;

  constructor(
    backend: KernelBackend,
    private readonly heap: Heap,
  ) {
    super(backend, engine());
    this.derived = new DerivedBlocks(heap);
  }

  isResident(record: object): record is HeapRecord {
    return record instanceof HeapRecord && this.residents[record.slot] === record;
  }

  override get(id: DataId): DataRecord {
    return this.isResident(id) ? id : super.get(id);
  }

  override has(id: DataId): boolean {
    return this.isResident(id) || super.has(id);
  }

  override delete(id: DataId): boolean {
    if (this.isResident(id)) {
      this.evict(id);
      this.uncounted--;
      return true;
    }
    const record = super.get(id);
    if (this.isResident(record)) this.evict(record);
    return super.delete(id);
  }

  override numDataIds(): number {
    return super.numDataIds() + this.uncounted;
  }

  /** Keeps `values` outside the heap, and gives their id. */
  add(values: backend_util.BackendValues, dtype: DataType): DataId {
    const id = {};
    this.set(id, { values, dtype, refCount: 1 });
    return id;
  }

  /** Takes over an allocated block, and gives the id of its values. */
  adopt(address: number, size: number, dtype: HeapDtype): DataId {
    this.uncounted++;
    return this.admit(address, size, dtype, 1);
  }

  /** The record of `id`, whose `size` values move into the heap unless they are there already. */
  locate(id: DataId, size: number): HeapRecord {
    const record = this.get(id);
    if (record instanceof HeapRecord) return record;
    const values = record.values as HeapArray;
    if (values.length !== size) {
      throw new RangeError(`lanefold: a tensor of ${size} elements has ${values.length} values`);
    }
    const dtype = record.dtype as HeapDtype;
    const address = this.heap.allocate(size * bytesPerElement(dtype));
    const moved = this.admit(address, size, dtype, record.refCount);
    // By value, never by bytes: a few cpu kernels store int32 results in other kinds of array.
    moved.values.set(values);
    // One step replaces the record, so that a timeout leaves the old one or the new.
    super.set(id, moved);
    this.uncounted--;
    return moved;
  }

  /** The id of a copy of `values` in the heap, if there is room for one. */
  tryCopy(values: HeapArray, dtype: HeapDtype): DataId | undefined {
    const address = this.heap.tryAllocate(values.length * bytesPerElement(dtype));
    if (address === 0) return undefined;
    const id = this.adopt(address, values.length, dtype);
    (id as HeapRecord).values.set(values);
    return id;
  }

  evictAll(): void {
    while (this.residents.length > 0) this.evict(this.residents[0] as HeapRecord);
  }

  private admit(address: number, size: number, dtype: HeapDtype, refCount: number): HeapRecord {
    const { memory } = this.heap.module;
    const record = new HeapRecord(memory, address, size, dtype, refCount, this.residents.length);
    this.residents.push(record);
    return record;
  }

  private evict(record: HeapRecord): void {
    const last = this.residents.pop() as HeapRecord;
    if (last !== record) {
      last.slot = record.slot;
      this.residents[last.slot] = last;
    }
    this.derived.forget(record);
    this.heap.release(record.address, record.size * bytesPerElement(record.dtype));
  }
}

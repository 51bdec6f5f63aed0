import type { TensorInfo } from '@tensorflow/tfjs-core';
import type { Heap } from './heap.js';

interface Entry {
  /** Zero while there is no block. */
  address: number;
  readonly bytes: number;
  /** The last call to have used it. */
  usedBy: number;
}

/**
 * Blocks that were computed from a tensor's values, such as packed weights. Those values never
 * change: `assign` gives a variable other ones. So a block is good until its tensor is freed.
 */
export class DerivedBlocks {
  private readonly byRecord = new Map<object, Map<string, Entry>>();
  private call = 0;

  /** `recordOf` gives the object that stands for a tensor's values in the heap. */
  constructor(
    private readonly heap: Heap,
    private readonly recordOf: (tensor: TensorInfo) => object,
  ) {}

  /** The address of the block for `key`, which `fill` writes if it is new; or else zero. */
  obtain(source: TensorInfo, key: string, bytes: number, fill: (address: number) => void): number {
    const record = this.recordOf(source);
    const entries = this.byRecord.get(record) ?? new Map<string, Entry>();
    const entry = entries.get(key);
    if (!entry) {
      this.byRecord.set(record, entries.set(key, { address: 0, bytes, usedBy: this.call }));
      return 0;
    }
    entry.usedBy = this.call;
    if (entry.address !== 0) return entry.address;
    const address = this.heap.tryAllocate(bytes);
    if (address === 0) return 0;
    try {
      fill(address);
      entry.address = address;
    } finally {
      if (entry.address === 0) this.heap.release(address, bytes);
    }
    return address;
  }

  /** Until this is called, no block that has been obtained is given up. */
  endCall(): void {
    this.call++;
  }

  /** Frees all that was made from the values of `record`. */
  forget(record: object): void {
    const entries = this.byRecord.size > 0 && this.byRecord.get(record);
    if (!entries) return;
    this.byRecord.delete(record);
    for (const entry of entries.values()) this.release(entry);
  }

  /** Frees every block that the running call has not used. */
  free(): void {
    for (const entries of this.byRecord.values()) {
      for (const entry of entries.values()) if (entry.usedBy !== this.call) this.release(entry);
    }
  }

  private release(entry: Entry): void {
    const { address, bytes } = entry;
    entry.address = 0;
    if (address !== 0) this.heap.release(address, bytes);
  }
}

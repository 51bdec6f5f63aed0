import type { Heap } from './heap.js';
import { Spare } from './spare.js';

/**
 * Blocks that were computed from a tensor's values, such as packed weights. Those values never
 * change: `assign` gives a variable other ones. So a block is good until its tensor is freed.
 * Kernels and replays find the same ones here.
 */
export class DerivedBlocks {
  private readonly byRecord = new Map<object, Map<string, Spare>>();

  constructor(private readonly heap: Heap) {}

  /** Whether anyone has asked for it before. */
  has(record: object, name: string): boolean {
    return this.byRecord.get(record)?.has(name) ?? false;
  }

  get(record: object, name: string): Spare {
    const blocks = this.byRecord.get(record) ?? new Map<string, Spare>();
    const known = blocks.get(name);
    if (known) return known;
    const block = new Spare(this.heap);
    this.byRecord.set(record, blocks.set(name, block));
    return block;
  }

  /** Frees all that was made from the values of `record`. */
  forget(record: object): void {
    const blocks = this.byRecord.size > 0 && this.byRecord.get(record);
    if (!blocks) return;
    this.byRecord.delete(record);
    for (const block of blocks.values()) block.free();
  }
}

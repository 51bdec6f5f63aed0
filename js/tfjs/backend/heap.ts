import type { LoadedModule } from '../../loader/module.js';
import { Call } from '../call.js';
import { settings } from '../config.js';
import type { Spare } from './spare.js';

/** A wasm32 memory holds 4 GiB. A larger count would cross into wasm as its low 32 bits. */
const MAX_HEAP_BYTES = 2 ** 32;

/** The Embind module's heap, with the accounts that its allocator does not keep. */
export class Heap {
  bytesInUse = 0;
  readonly staging: number;
  /** Those that hold a block. */
  readonly spares = new Set<Spare>();
  /** Tells the running call from earlier ones. */
  callsEnded = 0;

  constructor(readonly module: LoadedModule) {
    this.staging = module.allocate(Call.STAGING_BYTES);
  }

  /** Uninitialised bytes. Any allocation may replace `module.memory.buffer`: take views last. */
  allocate(bytes: number): number {
    let address = this.tryAllocate(bytes);
    if (address !== 0) return address;
    for (const spare of this.spares) spare.freeIfIdle();
    address = this.tryAllocate(bytes);
    if (address !== 0) return address;
    const limit = this.isWithinLimit(bytes)
      ? 'the heap holds at most 4 GiB'
      : `maxMemoryBytes is ${settings.maxMemoryBytes}`;
    throw new RangeError(
      `lanefold: out of memory: asked for ${bytes} bytes with ${this.bytesInUse} in use (${limit}). ` +
        'Dispose of tensors that are no longer needed, or work in smaller pieces.',
    );
  }

  /** Zero if there is no room. */
  tryAllocate(bytes: number): number {
    if (!this.isWithinLimit(bytes) || bytes >= MAX_HEAP_BYTES) return 0;
    const address = this.module.allocate(bytes);
    if (address !== 0) this.bytesInUse += bytes;
    return address;
  }

  release(address: number, bytes: number): void {
    this.module.release(address);
    this.bytesInUse -= bytes;
  }

  private isWithinLimit(bytes: number): boolean {
    return this.bytesInUse + bytes <= settings.maxMemoryBytes;
  }
}

import type { Heap } from './heap.js';

/**
 * A block that is kept only for speed, such as packed weights or an arena. It is allocated when it is
 * first needed, and the heap takes it back when it is short, unless the running call is using it.
 */
export class Spare {
  /** For its owner to set. It is false again whenever the contents are lost. */
  isFilled = false;
  private address = 0;
  private bytes = 0;
  private usedInCall = -1;

  constructor(private readonly heap: Heap) {}

  /** The address of at least `bytes`, which is good until the call ends. Throws if there is no room. */
  reserve(bytes: number): number {
    if (this.makeWayFor(bytes)) this.take(this.heap.allocate(bytes), bytes);
    return this.address;
  }

  /** The same, but it displaces no other spare, and gives zero if there is no room. */
  tryReserve(bytes: number): number {
    if (this.makeWayFor(bytes)) this.take(this.heap.tryAllocate(bytes), bytes);
    return this.address;
  }

  freeIfIdle(): void {
    if (this.usedInCall !== this.heap.callsEnded) this.free();
  }

  free(): void {
    const { address, bytes } = this;
    this.isFilled = false;
    if (address === 0) return;
    this.address = this.bytes = 0;
    this.heap.spares.delete(this);
    this.heap.release(address, bytes);
  }

  /** Says whether a new block is needed, and if so frees the old one first. */
  private makeWayFor(bytes: number): boolean {
    this.usedInCall = this.heap.callsEnded;
    if (bytes <= this.bytes) return false;
    this.free();
    return true;
  }

  private take(address: number, bytes: number): void {
    if (address === 0) return;
    this.bytes = bytes;
    this.address = address;
    this.heap.spares.add(this);
  }
}

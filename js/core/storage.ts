// Where the elements of a tensor lie, and how they get into the heap.
import type { InputArray } from './types.js';

/** A stretch of an array: its bytes, flags that each become a byte in the heap, or plain numbers. */
export type Part =
  | ArrayBufferView
  /** Each becomes a float64, and a missing one 0. */
  | { numbers: readonly (number | null | undefined)[] }
  /** `length` bits, the lowest of each byte first, from bit `first` on. With no `bits`, all are set. */
  | { bits: Uint8Array | undefined; first: number; length: number };

export interface Heap {
  readonly bytes: Uint8Array;
  readonly floats: Float64Array;
  unpackBits(bits: Uint8Array, first: number, count: number, address: number): void;
}

/** Up to this many bytes, a loop is quicker than making a view. */
const SHORT_RUN = 24;

function copyNumbers(
  numbers: readonly (number | null | undefined)[],
  first: number,
  count: number,
  to: Float64Array,
  at: number,
): void {
  for (let i = 0; i < count; i++) to[at + i] = numbers[first + i] ?? 0;
}

/** Parts that are read as one array, without being joined. */
export class Parts {
  readonly #parts: readonly Part[];
  /** In bytes, of each part and of the end. */
  readonly #starts = [0];
  #reader: { part: Part; view: DataView } | undefined;

  constructor(parts: readonly Part[]) {
    this.#parts = parts;
    let end = 0;
    for (const part of parts) {
      end += ArrayBuffer.isView(part)
        ? part.byteLength
        : 'numbers' in part
          ? 8 * part.numbers.length
          : part.length;
      this.#starts.push(end);
    }
  }

  /** Copies `count` bytes, from `position` on, to `address`. */
  copy(position: number, count: number, heap: Heap, address: number): void {
    const starts = this.#starts;
    let index = 0;
    for (let end = this.#parts.length; end - index > 1; ) {
      const middle = (index + end) >>> 1;
      if (starts[middle] <= position) index = middle;
      else end = middle;
    }
    for (let done = 0; done < count; index++) {
      const some = Math.min(count - done, starts[index + 1] - position - done);
      this.#copyFrom(
        this.#parts[index],
        position + done - starts[index],
        some,
        heap,
        address + done,
      );
      done += some;
    }
  }

  #copyFrom(part: Part, skip: number, count: number, heap: Heap, address: number): void {
    const { bytes } = heap;
    if (!ArrayBuffer.isView(part)) {
      if ('numbers' in part)
        copyNumbers(part.numbers, skip / 8, count / 8, heap.floats, address / 8);
      else if (part.bits) heap.unpackBits(part.bits, part.first + skip, count, address);
      else bytes.fill(1, address, address + count);
    } else if (count > SHORT_RUN) {
      bytes.set(new Uint8Array(part.buffer, part.byteOffset + skip, count), address);
    } else {
      if (this.#reader?.part !== part) {
        this.#reader = { part, view: new DataView(part.buffer, part.byteOffset, part.byteLength) };
      }
      const { view } = this.#reader;
      for (let i = 0; i < count; i++) bytes[address + i] = view.getUint8(skip + i);
    }
  }
}

/** A number is an address in the heap. */
export type Storage = InputArray | Parts | number;

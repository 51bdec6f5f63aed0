import {
  checkOptions,
  classOf,
  parseThreads,
  parseWasmModule,
  parseWasmUrl,
} from '../common/options.js';
import type { ReductionName } from '../common/reductions.js';
import { sizeOf } from '../common/shapes.js';
import { type CoreModule, type LoadedCore, loadCore } from '../loader/core.js';
import { ARRAY_TYPES, allocate, DTYPES } from './dtypes.js';
import { type Heap, Parts } from './storage.js';
import type { Arrays, DType, InputArray } from './types.js';
import type { Tensor, View } from './view.js';

export interface InitOptions {
  /** Where the package's .wasm files are served, for hosts that move assets. */
  wasmUrl?: string | URL;
  /** dist/wasm/lanefold-core.wasm, compiled, for hosts that forbid compiling. It runs on one thread. */
  wasmModule?: WebAssembly.Module;
  /** How many threads may work, the caller's included. Results have the same bits. Default: 1. */
  threads?: number | 'auto';
}

/** Where a result goes: an array of the plain class for `dtype`, or an address in the heap. */
export interface Destination {
  data: InputArray | number;
  dtype: DType;
}

// The mailbox has room for the lists that describe one call, for its small arrays, which cross
// without a call back to JavaScript, and for bits on their way to becoming bytes.
const LIST_BYTES = 32 << 10;
const ARRAY_BYTES = 32 << 10;
const BIT_BYTES = 16 << 10;
const SMALL_ARRAY_BYTES = 4 << 10;

/** The name of a value of an Embind enum. */
export function nameIn<Enum extends object>(values: Enum, value: unknown): keyof Enum {
  return (Object.keys(values) as (keyof Enum)[]).find(
    (name) => values[name] === value,
  ) as keyof Enum;
}

/** What the engine knows of a dtype. */
interface Kind {
  readonly id: number;
  readonly size: number;
  readonly resultTypes: Partial<Record<ReductionName, DType>>;
  /** A view, of this dtype, of the mailbox's room for arrays. */
  small: Float64Array;
}

/**
 * The loaded module. A call into it goes:
 *
 *     const module = engine.begin();
 *     engine.end(who, module.something(engine.input(x), engine.output(result)));
 *
 * The module then pulls its input and pushes its results, a piece at a time.
 */
export class Engine implements Heap {
  bytes: Uint8Array = new Uint8Array();
  floats: Float64Array = new Float64Array();
  readonly exports: CoreModule;
  readonly #core: LoadedCore;
  readonly #mailbox: number;
  readonly #kinds = {} as Record<DType, Kind>;
  #lists: Float64Array = new Float64Array();

  // These fields describe the call in hand.
  #listsUsed = 0;
  #bytesUsed = 0;
  /** The arrays that the module reads or writes through `#move`, by number. */
  #large: { data: Parts | InputArray; size: number }[] = [];
  /** The results that wait in the mailbox. */
  #waiting: { data: Float64Array; kind: Kind; first: number }[] = [];

  constructor(core: LoadedCore, threads: boolean) {
    this.#core = core;
    this.exports = core.exports;
    this.#mailbox =
      core.exports.connect(this.#move, LIST_BYTES + ARRAY_BYTES + BIT_BYTES, threads) >>> 0;
    for (const dtype of DTYPES) {
      const size = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
      this.#kinds[dtype] = {
        id: core.exports.DType[dtype].value,
        size,
        resultTypes: {},
        small: this.#lists,
      };
    }
    this.#viewHeap();
  }

  /** The type of what `reduce` gives. */
  resultType(op: ReductionName, dtype: DType): DType {
    const { exports } = this;
    const { resultTypes } = this.#kinds[dtype];
    resultTypes[op] ??= nameIn(
      exports.DType,
      exports.resultType(exports.ReduceOp[op], exports.DType[dtype]),
    );
    return resultTypes[op];
  }

  begin(): CoreModule {
    this.#core.recover();
    this.#forget();
    if (this.#lists.length === 0) this.#viewHeap();
    return this.exports;
  }

  // Each of the next four returns an address, for the function of its name in wasm/core/values.h.

  list(numbers: readonly number[]): number {
    const first = this.#startList(numbers.length);
    for (let i = 0; i < numbers.length; i++) this.#lists[first + i] = numbers[i];
    return this.#addressOfList(first);
  }

  view({ data, dtype, shape, strides, offset }: View): number {
    const kind = this.#kinds[dtype];
    let address = typeof data === 'number' ? data : 0;
    if (ArrayBuffer.isView(data) && data.constructor === kind.small.constructor) {
      const first = this.#findRoom(kind, data.length);
      if (first >= 0) {
        kind.small.set(data as Float64Array, first);
        address = this.#mailbox + LIST_BYTES + first * kind.size;
      }
    }
    const first = this.#startArray(4 + 2 * shape.length, kind, address);
    if (address === 0) {
      this.#large.push({
        data: data instanceof Parts ? data : new Parts([data as InputArray]),
        size: kind.size,
      });
    }
    const lists = this.#lists;
    lists[first + 3] = offset;
    for (let axis = 0; axis < shape.length; axis++) {
      lists[first + 4 + 2 * axis] = shape[axis];
      lists[first + 5 + 2 * axis] = strides[axis];
    }
    return this.#addressOfList(first);
  }

  input(x: Tensor): number {
    const views = [this.view(x)];
    for (const mask of x.masks) views.push(this.view(mask));
    return this.list(views);
  }

  output({ data, dtype }: Destination): number {
    const kind = this.#kinds[dtype];
    if (typeof data === 'number') return this.#addressOfList(this.#startArray(3, kind, data));
    const first = this.#findRoom(kind, data.length);
    const address = first < 0 ? 0 : this.#mailbox + LIST_BYTES + first * kind.size;
    const list = this.#startArray(3, kind, address);
    if (first < 0) this.#large.push({ data, size: kind.size });
    else this.#waiting.push({ data: data as Float64Array, kind, first });
    return this.#addressOfList(list);
  }

  /** Completes the outputs, or throws the module's problem. */
  end(who: string, succeeded: boolean): void {
    if (this.#lists.length === 0) this.#viewHeap();
    if (succeeded) {
      for (const { data, kind, first } of this.#waiting) {
        if (data.length === 1) data[0] = kind.small[first];
        else data.set(kind.small.subarray(first, first + data.length));
      }
    }
    this.#forget();
    if (!succeeded) throw new RangeError(`${who}: ${this.exports.problem()}`);
  }

  /** A whole call: writes `x` in row-major order, and if asked, a byte for whether each element is present. */
  copy(who: string, x: Tensor, to: Destination, present?: Uint8Array | number): void {
    const module = this.begin();
    const mask = present === undefined ? 0 : this.output({ data: present, dtype: 'bool' });
    this.end(who, module.copy(this.input(x), this.output(to), mask));
  }

  /** The same, into new arrays. There is no `present` if nothing can be missing. */
  dense(who: string, x: Tensor, dtype: DType): { data: Arrays[DType]; present?: Uint8Array } {
    const data = allocate(who, dtype, sizeOf(x.shape));
    const present = x.masks.length > 0 ? allocate(who, 'bool', data.length) : undefined;
    this.copy(who, x, { data, dtype }, present);
    return { data, present };
  }

  /** A function that frees `address`, and keeps nothing else alive. */
  releaser(address: number): () => void {
    return () => this.#core.release(address);
  }

  unpackBits(bits: Uint8Array, first: number, count: number, address: number): void {
    const room = this.#mailbox + LIST_BYTES + ARRAY_BYTES;
    const atOnce = (BIT_BYTES - 1) * 8;
    for (let done = 0; done < count; done += atOnce) {
      const start = first + done;
      const some = Math.min(atOnce, count - done);
      this.bytes.set(bits.subarray(Math.floor(start / 8), Math.ceil((start + some) / 8)), room);
      this.exports.unpackBits(room, start % 8, some, address + done);
    }
  }

  readonly #move = (
    array: number,
    position: number,
    count: number,
    runs: number,
    step: number,
    address: number,
  ): void => {
    if (this.bytes.buffer !== this.#core.memory.buffer) this.#viewHeap();
    const { data, size } = this.#large[array];
    const bytes = count * size;
    if (data instanceof Parts) {
      for (let run = 0; run < runs; run++)
        data.copy((position + run * step) * size, bytes, this, address + run * bytes);
    } else {
      new Uint8Array(data.buffer, data.byteOffset + position * size, bytes).set(
        this.bytes.subarray(address, address + bytes),
      );
    }
  };

  #forget(): void {
    this.#listsUsed = 0;
    this.#bytesUsed = 0;
    if (this.#large.length > 0) this.#large = [];
    // Popping keeps the array's room, which a new array would have to allocate in every call.
    while (this.#waiting.length > 0) this.#waiting.pop();
  }

  /** Growing the memory empties the views of it, or leaves them short if it is shared. */
  #viewHeap(): void {
    const { buffer } = this.#core.memory;
    this.bytes = new Uint8Array(buffer);
    this.floats = new Float64Array(buffer);
    this.#lists = new Float64Array(buffer, this.#mailbox, LIST_BYTES / 8);
    for (const dtype of DTYPES) {
      const kind = this.#kinds[dtype];
      kind.small = new ARRAY_TYPES[dtype](
        buffer,
        this.#mailbox + LIST_BYTES,
        ARRAY_BYTES / kind.size,
      ) as Float64Array;
    }
  }

  /** The index in `kind.small` for an array, or -1 if it is too large. */
  #findRoom(kind: Kind, length: number): number {
    const bytes = length * kind.size;
    const start = this.#bytesUsed;
    if (bytes > SMALL_ARRAY_BYTES || start + bytes > ARRAY_BYTES) return -1;
    this.#bytesUsed += (bytes + 15) & -16;
    return start / kind.size;
  }

  /** Returns the index of the list's first number. */
  #startList(length: number): number {
    const at = this.#listsUsed;
    this.#listsUsed += 1 + length;
    if (this.#listsUsed > this.#lists.length)
      throw new RangeError(`a list of ${length} numbers is too long for one call`);
    this.#lists[at] = length;
    return at + 1;
  }

  /** An array with no address is the next of `#large`. */
  #startArray(length: number, kind: Kind, address: number): number {
    const first = this.#startList(length);
    this.#lists[first] = kind.id;
    this.#lists[first + 1] = address;
    this.#lists[first + 2] = this.#large.length;
    return first;
  }

  #addressOfList(first: number): number {
    return this.#mailbox + 8 * (first - 1);
  }
}

let loading: { engine: Promise<void>; threads: number | 'auto' } | undefined;
let loaded: Engine | undefined;

/** Loads the WebAssembly module, once. After a failure, another call tries again. */
export async function init(options: InitOptions = {}): Promise<void> {
  checkOptions('init', options, ['wasmUrl', 'threads', 'wasmModule']);
  const wasmUrl = parseWasmUrl('init', options.wasmUrl);
  const wasmModule = parseWasmModule('init', options.wasmModule);
  const threads = parseThreads('init', options.threads ?? loading?.threads ?? 1);
  loading ??= {
    threads,
    engine: loadCore({ wasmUrl, wasmModule, threads }).then(
      (core) => {
        loaded = new Engine(core, classOf(core.memory.buffer) === 'SharedArrayBuffer');
      },
      (error) => {
        loading = undefined;
        throw error;
      },
    ),
  };
  if (threads === loading.threads) return loading.engine;
  throw new Error(
    `init: an earlier call has set threads to ${loading.threads}, and it cannot change`,
  );
}

export function engineFor(who: string): Engine {
  if (loaded) return loaded;
  throw new Error(`${who}: lanefold/core is not loaded yet. Call \`await init()\` first.`);
}

// A recording in the planner's hands: its program, and the constants that the program prepares.
import type { Program } from '../../../build/wasm/lanefold.mjs';
import type { LanefoldBackend } from '../backend/backend.js';
import type { DataId } from '../backend/records.js';
import { Spare } from '../backend/spare.js';
import { ValueKindIds } from '../commands.js';
import { bytesPerElement } from '../dtypes.js';
import { type Recipe, recipeOf, SharedMemory } from './shared.js';
import type { Trace, Value } from './trace.js';
import { serialOf } from './tree.js';

/** The planner cannot survive a full heap. This is more than it takes for each word of a recording. */
const PLANNING_BYTES_PER_WORD = 256;
const ALIGNMENT = 16;

export type ValueKind = keyof typeof ValueKindIds;

/** A large prepared constant, such as packed weights, which other recordings may use too. */
interface SharedConstant {
  readonly value: Value;
  /** Without one, it is a block that the backend keeps with the tensor that it is derived from. */
  readonly recipe: Recipe | undefined;
  key: string | undefined;
  block: Spare | undefined;
}

const bytesOf = ({ size, dtype }: Value): number => size * bytesPerElement(dtype);

/** What a captured tensor or a variable holds now. Anything else stands for itself. */
function dataIdOf({ source }: Value): DataId {
  if (source.kind === 'captured') return source.tensor.dataId;
  return source.kind === 'variable' ? source.variable.dataId : source;
}

export class Plan {
  readonly steps: number;
  readonly arenaBytes: number;
  /** The size of the shared constants that no other recording had, packed weights apart. */
  readonly newlySharedBytes: number = 0;
  /** What it takes of the heap by itself, those included. */
  readonly ownBytes: number;

  private readonly program: Program;
  private readonly shared: SharedMemory;
  /** Holds the literals, and after them the small prepared constants. */
  private readonly own: Spare;
  private readonly literals: { id: number; bytes: Uint8Array; offset: number }[] = [];
  private readonly literalBytes: number = 0;
  private readonly preparedBytes: number;
  private readonly constants: SharedConstant[];
  private readonly tableAddress: number;
  private readonly valueCount: number;
  /** The program's buffers: an address and a size for each value. */
  private table = new Uint32Array(0);

  /** Throws if the heap is short. */
  constructor(
    private readonly backend: LanefoldBackend,
    trace: Trace,
    kindOf: (value: Value) => ValueKind,
  ) {
    const program = makeProgram(backend, trace, kindOf);
    this.program = program;
    this.shared = SharedMemory.of(backend);
    this.own = new Spare(backend.heap);
    this.steps = program.steps();
    this.arenaBytes = program.arenaBytes();
    this.preparedBytes = program.preparedBytes();
    this.tableAddress = program.buffers();
    this.valueCount = trace.values.length;
    for (const { id, source, firstUse } of trace.values) {
      if (source.kind !== 'literal' || firstUse < 0) continue;
      this.literals.push({ id, bytes: source.bytes, offset: this.literalBytes });
      this.literalBytes += Math.ceil(source.bytes.length / ALIGNMENT) * ALIGNMENT;
    }
    this.constants = Array.from({ length: program.sharedCount() }, (_, i) => {
      const value = trace.values[program.sharedValue(i)];
      const from = value.derived?.from.source.kind;
      const recipe =
        from === 'captured' || from === 'variable' ? undefined : recipeOf(trace, value);
      return { value, recipe, key: undefined, block: undefined };
    });
    for (const constant of this.constants.filter(({ recipe }) => recipe)) {
      this.findBlock(constant);
      if (this.shared.isHeldOnce(constant.key as string))
        this.newlySharedBytes += bytesOf(constant.value);
    }
    const prepared = this.preparedBytes + this.newlySharedBytes;
    this.ownBytes = program.ownBytes() + prepared + 2 * this.literalBytes;
  }

  /** To be called when a constant has other values than at the last run. */
  expire(): void {
    this.own.isFilled = false;
  }

  setAddress(id: number, address: number): void {
    // When an unshared memory grows, its views become empty.
    if (this.table.length === 0) {
      const { buffer } = this.backend.heap.module.memory;
      this.table = new Uint32Array(buffer, this.tableAddress, 2 * this.valueCount);
    }
    this.table[2 * id] = address;
  }

  /**
   * Runs within a call, once all given values have their addresses, and says whether every step
   * succeeded. Throws if the heap is short.
   */
  run(): boolean {
    const isPrepared = this.own.isFilled && this.constants.every(({ block }) => block?.isFilled);
    if (!isPrepared) for (const constant of this.constants) this.findBlock(constant);
    const own = this.own.reserve(this.literalBytes + this.preparedBytes);
    for (const { value, block } of this.constants) {
      this.setAddress(value.id, (block as Spare).reserve(bytesOf(value)));
    }
    if (!isPrepared && !this.prepare(own)) return false;
    return this.program.run(this.shared.arena.reserve(this.arenaBytes));
  }

  dispose(): void {
    this.own.free();
    for (const { key } of this.constants.splice(0)) if (key) this.shared.letGo(key);
    // It may have been sized for this one. The next replay takes what it needs.
    this.shared.arena.free();
    this.backend.heap.module.recover();
    this.program.delete();
  }

  private findBlock(constant: SharedConstant): void {
    const { value, recipe, key } = constant;
    if (recipe) {
      const ingredients = recipe.ingredients.map((ingredient) => serialOf(dataIdOf(ingredient)));
      const newKey = `${ingredients} ${recipe.text}`;
      constant.block = this.shared.hold(newKey);
      constant.key = newKey;
      if (key) this.shared.letGo(key);
    } else if (value.derived) {
      const { data } = this.backend;
      const { from, name } = value.derived;
      constant.block = data.derived.get(data.locate(dataIdOf(from), from.size), name);
    }
  }

  private prepare(own: number): boolean {
    const { heap } = this.backend;
    this.own.isFilled = false;
    for (const { id, bytes, offset } of this.literals) {
      new Uint8Array(heap.module.memory.buffer, own + offset).set(bytes);
      this.setAddress(id, own + offset);
    }
    for (const [i, { block }] of this.constants.entries()) {
      this.program.setFilled(i, block?.isFilled === true);
    }
    const scratch = new Spare(heap);
    try {
      const scratchAddress = scratch.reserve(this.program.preparingBytes());
      if (!this.program.prepare(own + this.literalBytes, scratchAddress)) return false;
    } finally {
      scratch.free();
    }
    for (const { block } of this.constants) (block as Spare).isFilled = true;
    this.own.isFilled = true;
    return true;
  }
}

function makeProgram(
  { heap }: LanefoldBackend,
  { values, words }: Trace,
  kindOf: (value: Value) => ValueKind,
): Program {
  const [staged, room] = [new Spare(heap), new Spare(heap)];
  try {
    const address = staged.reserve(4 * (2 * values.length + words.length));
    room.reserve(PLANNING_BYTES_PER_WORD * (values.length + words.length) + 65536);
    room.free();
    const to = new Uint32Array(heap.module.memory.buffer, address);
    for (const value of values) {
      to[2 * value.id] = ValueKindIds[kindOf(value)];
      to[2 * value.id + 1] = bytesOf(value);
    }
    to.set(words, 2 * values.length);
    const { exports, threads } = heap.module;
    return new exports.Program(address, values.length, words.length, threads);
  } finally {
    staged.free();
  }
}

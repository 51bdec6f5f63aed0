// The memory that all the recordings on a backend have in common.
import type { LanefoldBackend } from '../backend/backend.js';
import { Spare } from '../backend/spare.js';
import type { Trace, Value } from './trace.js';

/** A constant that takes more commands than this to make is not looked for in other recordings. */
const MAX_RECIPE_COMMANDS = 64;
const MAX_RECIPE_LITERAL_BYTES = 256;

/** How a constant is made. Equal texts and equal ingredients give equal bits. */
export interface Recipe {
  readonly text: string;
  /** The captured tensors and the variables that it is made from. */
  readonly ingredients: readonly Value[];
}

let uniqueRecipes = 0;

export function recipeOf({ values, words, commands }: Trace, made: Value): Recipe {
  const ingredients: Value[] = [];
  const text: unknown[] = [];
  // Values are numbered as they are met, so that the numbers mean the same in every recording.
  const met = [made];
  const described = new Set<number>();
  for (const value of met) {
    const { source, firstUse } = value;
    text.push(source.kind);
    if (source.kind === 'literal' && source.bytes.length <= MAX_RECIPE_LITERAL_BYTES) {
      text.push(source.bytes);
    } else if (source.kind === 'literal' || described.size > MAX_RECIPE_COMMANDS) {
      return { text: `unique ${++uniqueRecipes}`, ingredients: values.filter(isVariable) };
    } else if (source.kind !== 'computed') {
      ingredients.push(value);
    } else if (!described.has(firstUse)) {
      described.add(firstUse);
      const { start, end, operands } = commands[firstUse];
      const command = words.slice(start, end);
      for (const place of operands) {
        const operand = values[words[place]];
        if (!met.includes(operand)) met.push(operand);
        command[place - start] = met.indexOf(operand);
      }
      text.push(command);
    }
  }
  return { text: text.join(' '), ingredients };
}

const isVariable = ({ source }: Value): boolean => source.kind === 'variable';

export class SharedMemory {
  private static readonly byBackend = new WeakMap<LanefoldBackend, SharedMemory>();

  /** Replays cannot overlap, so one serves them all. */
  readonly arena: Spare;
  private readonly constants = new Map<string, { block: Spare; holders: number }>();

  private constructor(private readonly backend: LanefoldBackend) {
    this.arena = new Spare(backend.heap);
  }

  static of(backend: LanefoldBackend): SharedMemory {
    const shared = SharedMemory.byBackend.get(backend) ?? new SharedMemory(backend);
    SharedMemory.byBackend.set(backend, shared);
    return shared;
  }

  /** The block for the constant that `key` describes. It is freed when all its holders let go. */
  hold(key: string): Spare {
    const entry = this.constants.get(key) ?? { block: new Spare(this.backend.heap), holders: 0 };
    this.constants.set(key, entry);
    entry.holders++;
    return entry.block;
  }

  isHeldOnce(key: string): boolean {
    return this.constants.get(key)?.holders === 1;
  }

  letGo(key: string): void {
    const entry = this.constants.get(key);
    if (!entry || --entry.holders > 0) return;
    this.constants.delete(key);
    entry.block.free();
  }
}

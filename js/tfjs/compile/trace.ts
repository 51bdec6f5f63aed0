// What one run of a function did.
import type { DataType, Optimizer, Tensor, Variable } from '@tensorflow/tfjs-core';
import type { HeapDtype } from '../dtypes.js';
import type { Supply } from './supplied.js';
import { areSame } from './tree.js';

/** Where a value comes from, each time that the function runs. */
export type Source =
  /** The tensors of `Trace.reads` count as arguments, after the others. */
  | { readonly kind: 'argument'; readonly index: number }
  /** What the variable held when the run began. */
  | { readonly kind: 'variable'; readonly variable: Variable }
  /** A tensor that the function closes over. */
  | { readonly kind: 'captured'; readonly tensor: Tensor }
  /** A tensor that the function makes of JavaScript values. */
  | { readonly kind: 'literal'; readonly bytes: Uint8Array }
  /** A seed, or the learning rate of `rateOf`. */
  | { readonly kind: 'supplied'; readonly supply: Supply; readonly rateOf?: Optimizer }
  | { readonly kind: 'computed' };

/** The contents of one buffer. Commands name it by its `id`. */
export interface Value {
  readonly id: number;
  source: Source;
  readonly size: number;
  /** As it is stored. */
  dtype: HeapDtype;
  /** Whether it depends on anything but captured tensors and literals. */
  varies: boolean;
  /** The place of the first command that names it, or -1. That one writes a computed value. */
  firstUse: number;
  /** Set if a kernel has asked for it through `Call.derived`. */
  derived: { readonly from: Value; readonly name: string } | undefined;
}

/** A command's place in `Trace.words`. */
export interface Command {
  readonly start: number;
  readonly end: number;
  /** The places of the words that name its values. */
  readonly operands: readonly number[];
}

/** A tensor that is returned, or assigned to a variable. */
export interface View {
  readonly value: Value;
  readonly shape: readonly number[];
  readonly dtype: DataType;
  /** Whether it is the argument or the captured tensor itself, and not another with its values. */
  readonly isSource: boolean;
  readonly kept: boolean;
}

export interface Stepping {
  readonly steps: number;
  /** Whether a replay asks the optimizer for its rate. */
  readonly followsRate: boolean;
  /** Its other fields, which a replay takes to be as they were. */
  readonly settings: readonly unknown[];
}

/** Stands for one of `Trace.returned`, or for one of the arguments' parts. */
export class Placeholder {
  constructor(
    readonly among: 'returned' | 'arguments',
    readonly index: number,
  ) {}
}

export interface Trace {
  readonly values: readonly Value[];
  readonly words: readonly number[];
  readonly commands: readonly Command[];
  /** How many of TF.js's kernels ran. */
  readonly kernels: number;
  /** Its calls of `fromPixels`, which came before any other kernel. */
  readonly reads: readonly string[];
  /** Each says whether a kernel or a gradient that ran is still the registered one. */
  readonly registrations: readonly (() => boolean)[];
  /** The result, with a `Placeholder` for each tensor. */
  readonly result: unknown;
  readonly resultTokens: readonly unknown[];
  readonly returned: readonly View[];
  readonly assigned: ReadonlyMap<Variable, View>;
  /** Those that took steps. */
  readonly optimizers: ReadonlyMap<Optimizer, Stepping>;
  /**
   * The ids of the captured tensors that it used while a gradient was being recorded. TF.js tells
   * tensors apart by id, so with one of these for an argument the gradient would be another.
   */
  readonly capturedOnTape: ReadonlySet<number>;
}

/** What a value or a command takes of JavaScript's memory, roughly. */
export const OBJECT_BYTES = 128;

/** About how much memory a trace takes. */
export function footprintOf({ values, words, commands }: Trace): number {
  let bytes = 8 * words.length + OBJECT_BYTES * (values.length + commands.length);
  for (const { source } of values) if (source.kind === 'literal') bytes += source.bytes.length;
  return bytes;
}

function haveSameSource({ source: a }: Value, { source: b }: Value): boolean {
  if (a.kind === 'argument') return b.kind === a.kind && a.index === b.index;
  if (a.kind === 'variable') return b.kind === a.kind && a.variable === b.variable;
  if (a.kind === 'captured') return b.kind === a.kind && a.tensor.dataId === b.tensor.dataId;
  if (a.kind === 'literal') return b.kind === a.kind && areSame(a.bytes, b.bytes);
  if (a.kind === 'supplied') return b.kind === a.kind && a.rateOf === b.rateOf;
  return b.kind === a.kind;
}

function effectsOf({ resultTokens, returned, assigned, optimizers }: Trace): unknown[] {
  const views = [...returned, ...assigned.values()];
  const described = views.flatMap(({ value, isSource, kept }) => [value.id, isSource, kept]);
  const steps = [...optimizers].flatMap(([optimizer, { steps }]) => [optimizer, steps]);
  return [...resultTokens, ...assigned.keys(), ...described, ...steps];
}

/** How two runs differ, if they do. */
export function findDifference(a: Trace, b: Trace): string | undefined {
  if (!areSame(a.reads, b.reads)) return 'pictures';
  if (a.values.length !== b.values.length || !areSame(a.words, b.words)) return 'calls';
  if (!a.values.every((value, i) => haveSameSource(value, b.values[i]))) return 'constants';
  return areSame(effectsOf(a), effectsOf(b)) ? undefined : 'results';
}

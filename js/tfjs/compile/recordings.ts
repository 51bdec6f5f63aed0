import { engine, env } from '@tensorflow/tfjs-core';
import { LanefoldBackend } from '../backend/backend.js';
import { arithmeticChoice } from '../config.js';
import { canWatch, isWatching } from '../hooks/recorder.js';
import { areSame, Flattened } from './tree.js';
import { Variant } from './variant.js';

/** How the last call of a compiled function ran. */
export interface CompileExplanation {
  replayed: boolean;
  /** Why it ran as written, if it did. */
  reason: string | undefined;
  /** How many of TF.js's kernels the replay stood for. Zero unless it was one, as are the rest. */
  kernels: number;
  /** How many steps the planner has made of them. */
  steps: number;
  /** The memory that their intermediate results share. */
  arenaBytes: number;
}

export function asWritten(reason: string): CompileExplanation {
  return { replayed: false, reason, kernels: 0, steps: 0, arenaBytes: 0 };
}

/** What the recordings of one function may take, beside the weights and the arena that they share. */
const MAX_BYTES = 256 << 20;
/** How many kinds of arguments are remembered as having been seen. */
const MAX_SIGHTINGS = 4096;
/** A recording gives way to another only once it has been idle for this many of that one's turns. */
const IDLE_TURNS = 8;

/** Why no function can be replayed or recorded just now, if that is so. */
export function findGeneralObstacle(): string | undefined {
  const { backend, backendName, state } = engine();
  if (!(backend instanceof LanefoldBackend)) {
    return `the backend is '${backendName}', not 'lanefold'`;
  }
  if (state.gradientDepth > 0) return 'a gradient is being recorded';
  if (state.profiling || backend.isTimed) return 'its kernels are being profiled or timed';
  if (env().getBool('DEBUG')) return 'TF.js is in debug mode';
  if (isWatching()) return 'it is part of another recording';
  return canWatch() ? undefined : 'this TF.js cannot be recorded';
}

/**
 * The recordings of one function, and the choice between replaying, recording and just running it.
 * It does not hold the function, so that one that is dropped can be collected and its memory freed.
 */
export class Recordings {
  explanation = asWritten('it has not been called');

  /** By the hash of their tokens. */
  private readonly variants = new Map<number, Variant>();
  /** When each hash that has no variant was last seen. */
  private readonly sightings = new Map<number, number>();
  private backend: LanefoldBackend | undefined;
  private calls = 0;
  private bytes = 0;
  /** The hash of the newest kind of arguments, until that kind comes again. */
  private unrepeated: number | undefined;

  /** `isTrusted` is as for a `Variant`. */
  constructor(private readonly isTrusted: boolean) {}

  /** The result of `fn(...args)`. Unless `expectsRepeats`, new arguments are never recorded at once. */
  call<Args extends unknown[], Result>(
    fn: (...args: Args) => Result,
    args: Args,
    expectsRepeats: boolean,
  ): Result {
    const flat = new Flattened(args);
    const variant = this.choose(flat, expectsRepeats);
    if (typeof variant === 'string') return this.runAsWritten(fn, args, variant);
    variant.usedAt = this.calls;

    const replayer = variant.replayerFor(flat);
    if (replayer) {
      const replayed = replayer.replay(flat);
      if (!replayed) return this.runAsWritten(fn, args, 'the replay could not finish');
      const { steps, arenaBytes } = replayer.plan;
      const { kernels } = replayer.effects;
      this.explanation = { replayed: true, reason: undefined, kernels, steps, arenaBytes };
      return replayed[0] as Result;
    }
    if (variant.skips()) return this.runAsWritten(fn, args, variant.reason);
    try {
      return variant.record(this.backend as LanefoldBackend, () => fn(...args), flat);
    } finally {
      this.explanation = asWritten(variant.reason);
      this.account(variant);
    }
  }

  /** Frees the recordings, and lets go of the tensors that they hold. */
  clear(): void {
    for (const variant of this.variants.values()) variant.dispose();
    this.variants.clear();
    this.sightings.clear();
    this.bytes = 0;
    this.backend = this.unrepeated = undefined;
  }

  /** The variant for these arguments, or the reason that there is none. */
  private choose(args: Flattened, expectsRepeats: boolean): Variant | string {
    const obstacle = findGeneralObstacle();
    if (obstacle) return obstacle;
    if (args.opaque) return `its arguments hold ${args.opaque}`;
    if (args.tensors.some(({ isDisposed }) => isDisposed))
      return 'an argument has been disposed of';
    const backend = engine().backend as LanefoldBackend;
    if (backend !== this.backend) this.clear();
    this.backend = backend;
    this.calls++;

    const hash = args.hash() ^ arithmeticChoice();
    if (hash === this.unrepeated) this.unrepeated = undefined;
    const known = this.variants.get(hash);
    if (known) return areSame(known.tokens, args.tokens) ? known : 'its arguments are new';

    const seenAt = this.sightings.get(hash);
    // A function's new arguments are recorded at once only while its new arguments tend to repeat.
    const isLikelyToRepeat = expectsRepeats && this.unrepeated === undefined;
    if (seenAt === undefined) this.unrepeated = hash;
    if (this.sightings.size === MAX_SIGHTINGS) this.sightings.clear();
    this.sightings.set(hash, this.calls);
    if (seenAt === undefined && !isLikelyToRepeat) {
      return 'its arguments are new, so it waits to see whether they repeat';
    }
    if (!this.makeRoom(this.calls - (seenAt ?? 0))) {
      return `its other recordings take all of their ${MAX_BYTES >> 20} MiB`;
    }
    const variant = new Variant(args.tokens, this.isTrusted);
    this.variants.set(hash, variant);
    this.sightings.delete(hash);
    return variant;
  }

  /**
   * Says whether there is room for a variant that comes every `interval` calls. Dropping the least
   * recently used one regardless would make one too many, taken in turn, cost all their replays.
   */
  private makeRoom(interval: number): boolean {
    if (this.bytes < MAX_BYTES) return true;
    const idleSince = this.calls - IDLE_TURNS * Math.max(interval, this.variants.size);
    for (const [hash, variant] of this.variants) {
      if (variant.usedAt >= idleSince) continue;
      variant.dispose();
      this.variants.delete(hash);
      this.bytes -= variant.accounted;
      if (this.bytes < MAX_BYTES) return true;
    }
    return false;
  }

  private account(variant: Variant): void {
    // The function may have disposed of its own recordings while it ran.
    if (!this.backend) variant.dispose();
    const { bytes } = variant;
    this.bytes += bytes - variant.accounted;
    variant.accounted = bytes;
  }

  private runAsWritten<Args extends unknown[], Result>(
    fn: (...args: Args) => Result,
    args: Args,
    reason: string,
  ): Result {
    this.explanation = asWritten(reason);
    return fn(...args);
  }
}

/** Clears the recordings of an owner that has been dropped without being disposed of. */
export const whenDropped = new FinalizationRegistry<{ clear(): void }>((held) => held.clear());

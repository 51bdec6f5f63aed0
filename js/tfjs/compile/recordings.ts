import { engine, type Tensor } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import { arithmeticChoice } from '../config.js';
import { findGeneralObstacle } from '../hooks/recorder.js';
import { CATCHES, runUntilRead } from './pictures.js';
import type { Replayer } from './replayer.js';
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

export const NEW_ARGUMENTS = 'its arguments are new, so it waits to see whether they repeat';

const UNFINISHED = 'the replay could not finish';

const hashOf = (args: Flattened): number => args.hash() ^ arithmeticChoice();

/**
 * The recordings of one function, and the choice between replaying, recording and just running it.
 * It does not hold the function, so that one that is dropped can be collected and its memory freed.
 */
export class Recordings {
  explanation = asWritten('it has not been called');
  /** Why a replay must not stop the function once it has read a picture, if that is so. */
  readingObstacle: string | undefined = 'it reads a picture with fromPixels';

  /** By the hash of their tokens. */
  private readonly variants = new Map<number, Variant>();
  /** When each hash that has no variant was last seen. */
  private readonly sightings = new Map<number, number>();
  private backend: LanefoldBackend | undefined;
  private calls = 0;
  private bytes = 0;
  /** The most that one recording has added to what all share. That is taken for the weights. */
  private weightBytes = 0;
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
    const obstacle = findGeneralObstacle();
    if (obstacle) return this.runAsWritten(fn, args, obstacle);
    const flat = new Flattened(args);
    const variant = this.choose(flat, expectsRepeats);
    if (typeof variant === 'string') return this.runAsWritten(fn, args, variant);
    variant.usedAt = this.calls;

    const replay = (replayer: Replayer): Result => {
      if (replayer.effects.reads.length > 0) {
        return this.readPictures(variant, replayer, () => fn(...args), flat);
      }
      const replayed = this.replay<Result>(replayer, flat);
      return replayed ? replayed[0] : this.runAsWritten(fn, args, UNFINISHED);
    };
    const replayer = variant.replayerFor(flat);
    if (replayer) return replay(replayer);
    if (variant.skips()) return this.runAsWritten(fn, args, variant.reason);
    try {
      return this.record(variant, () => fn(...args), flat);
    } catch (error) {
      const lastResort = variant.lastResort();
      if (lastResort) return replay(lastResort);
      throw error;
    }
  }

  /** Notes arguments that have never been seen, and says whether these are such. */
  notesAsNew(args: unknown[]): boolean {
    const hash = hashOf(new Flattened(args));
    if (!this.backend || this.variants.has(hash) || this.sightings.has(hash)) return false;
    this.calls++;
    this.noteSighting(hash);
    return true;
  }

  /** Frees the recordings, and lets go of the tensors that they hold. */
  clear(): void {
    for (const variant of this.variants.values()) variant.dispose();
    this.variants.clear();
    this.sightings.clear();
    this.bytes = this.weightBytes = 0;
    this.backend = this.unrepeated = undefined;
  }

  /** The variant for these arguments, or the reason that there is none. */
  private choose(args: Flattened, expectsRepeats: boolean): Variant | string {
    if (args.opaque) return `its arguments hold ${args.opaque}`;
    if (args.tensors.some(({ isDisposed }) => isDisposed))
      return 'an argument has been disposed of';
    const backend = engine().backend as LanefoldBackend;
    if (backend !== this.backend) this.clear();
    this.backend = backend;
    this.calls++;

    const hash = hashOf(args);
    if (hash === this.unrepeated) this.unrepeated = undefined;
    const known = this.variants.get(hash);
    if (known) return areSame(known.tokens, args.tokens) ? known : 'its arguments are new';

    const seenAt = this.sightings.get(hash);
    // A function's new arguments are recorded at once only while its new arguments tend to repeat.
    const isLikelyToRepeat = expectsRepeats && this.unrepeated === undefined;
    if (seenAt === undefined) this.unrepeated = hash;
    this.noteSighting(hash);
    if (seenAt === undefined && !isLikelyToRepeat) return NEW_ARGUMENTS;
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
    if (this.bytes - this.weightBytes < MAX_BYTES) return true;
    const idleSince = this.calls - IDLE_TURNS * Math.max(interval, this.variants.size);
    for (const [hash, variant] of this.variants) {
      if (variant.usedAt >= idleSince) continue;
      variant.dispose();
      this.variants.delete(hash);
      this.bytes -= variant.accounted;
      if (this.bytes - this.weightBytes < MAX_BYTES) return true;
    }
    return false;
  }

  private noteSighting(hash: number): void {
    if (this.sightings.size === MAX_SIGHTINGS) this.sightings.clear();
    this.sightings.set(hash, this.calls);
  }

  private replay<Result>(
    replayer: Replayer,
    args: Flattened,
    frames?: Tensor[],
  ): [Result] | undefined {
    const replayed = replayer.replay(args, frames);
    if (!replayed) return undefined;
    const { steps, arenaBytes } = replayer.plan;
    const { kernels } = replayer.effects;
    this.explanation = { replayed: true, reason: undefined, kernels, steps, arenaBytes };
    return replayed as [Result];
  }

  /** Has the function read its pictures, and replays the rest if they are as recorded. */
  private readPictures<Result>(
    variant: Variant,
    replayer: Replayer,
    run: () => Result,
    args: Flattened,
  ): Result {
    this.explanation = asWritten('its pictures, or their sizes, are not those of its recording');
    const [result, course] = runUntilRead(run, args, replayer.effects.reads, (frames) => {
      this.explanation = asWritten(UNFINISHED);
      // What has run so far may have changed an optimizer, or disposed of the recordings.
      const holds = variant.replayerFor(args) === replayer;
      return holds ? this.replay<Result>(replayer, args, frames) : undefined;
    });
    if (course === 'caught') this.readingObstacle = CATCHES;
    if (course === 'caught' || course === 'strayed') variant.dispose();
    return result;
  }

  private record<Result>(variant: Variant, run: () => Result, args: Flattened): Result {
    try {
      return variant.record(this.backend as LanefoldBackend, run, args, this.readingObstacle);
    } finally {
      this.explanation = asWritten(variant.reason);
      // The function may have disposed of its own recordings while it ran.
      if (!this.backend) variant.dispose();
      const { bytes } = variant;
      this.bytes += bytes - variant.accounted;
      variant.accounted = bytes;
      this.weightBytes = Math.max(this.weightBytes, variant.replayer?.plan.newlySharedBytes ?? 0);
    }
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

import { findGeneralObstacle } from '../hooks/recorder.js';
import {
  asWritten,
  type CompileExplanation,
  NEW_ARGUMENTS,
  Recordings,
  whenDropped,
} from './recordings.js';

/**
 * All that a model's JavaScript depends on, beside the arguments of a call. A recording is replayed
 * only while the snapshot that it was made under holds.
 */
export interface Snapshot<Model> {
  holds(model: Model): boolean;
  /** Names code in the model that is not TF.js's, and whose own state is therefore out of sight. */
  readonly custom: string | undefined;
  /** Why the model cannot be replayed at all. */
  readonly obstacle?: string | undefined;
  /** Whether this one makes an earlier one useless for good. */
  replaces?(earlier: this): boolean;
}

/** One way of running one kind of model, such as a layers model's training step. */
export type Task<Model, Taken extends Snapshot<Model>> = (model: Model) => Taken;

/** A model may be switched between a few states, as a GAN's discriminator is. */
const MAX_SNAPSHOTS = 4;

/** The recordings of one model. It refers to nothing else, so that the model can be collected. */
class Holdings extends Set<Recordings> {
  constructor(private readonly all: Set<Holdings>) {
    super();
  }

  override clear(): void {
    for (const recordings of this) recordings.clear();
    super.clear();
    this.all.delete(this);
  }
}

/** One function of a model, under one snapshot. */
export class Routine<Taken> {
  constructor(
    readonly snapshot: Taken,
    readonly recordings: Recordings,
    private readonly state: ModelState,
    /** False if the model has just changed, since it may do so again at every step. */
    private readonly isSettled: boolean,
  ) {}

  /** `isInLoop` says that the same call is about to come again, as for the batches of an epoch. */
  call<Args extends unknown[], Result>(
    fn: (...args: Args) => Result,
    args: Args,
    isInLoop = false,
  ): Result {
    try {
      return this.recordings.call(fn, args, isInLoop && this.isSettled);
    } finally {
      this.state.note(this.recordings.explanation);
    }
  }
}

class ModelState {
  /** The most recently used first. */
  readonly routines = new Map<object, Routine<Snapshot<never>>[]>();
  /** The call's replayed steps less its others. It is described as most of them ran. */
  private surplus = 0;
  private lastReplay: CompileExplanation | undefined;
  private lastAsWritten = asWritten('it has not been called');

  constructor(readonly holdings: Holdings) {
    whenDropped.register(this, holdings);
  }

  get explanation(): CompileExplanation {
    return (this.surplus >= 0 && this.lastReplay) || this.lastAsWritten;
  }

  beginCall(): void {
    this.surplus = 0;
    this.lastReplay = undefined;
  }

  note(step: CompileExplanation): void {
    this.surplus += step.replayed ? 1 : -1;
    if (step.replayed) this.lastReplay = step;
    else this.lastAsWritten = step;
  }
}

/** The recordings of all the models of one TF.js. */
export class ModelRecordings {
  replaysCustomCode = false;
  /** Each gives the object that a model of its class runs through, or nothing for any other. */
  readonly keyFinders: ((model: object) => object | undefined)[] = [];

  private states = new WeakMap<object, ModelState>();
  private readonly all = new Set<Holdings>();
  private isDisposed = false;

  explain(model: object): CompileExplanation {
    if (this.isDisposed) return asWritten('compileModels has been disposed of');
    const key = this.keyFinders.map((find) => find(model)).find(Boolean);
    if (!key) return asWritten('it is not a model of the TF.js that compileModels was given');
    return { ...this.stateOf(key).explanation };
  }

  /** What follows is a new call of the model, for `explain`. */
  beginCall(key: object): void {
    this.stateOf(key).beginCall();
  }

  /** Notes that a step runs as written. */
  decline(key: object, reason: string): undefined {
    this.stateOf(key).note(asWritten(reason));
  }

  /** Says whether a step runs as written because its arguments are new, which needs no snapshot. */
  declinesAsNew(key: object, task: object, args: unknown[]): boolean {
    const isNew = this.states.get(key)?.routines.get(task)?.[0].recordings.notesAsNew(args);
    if (isNew) this.decline(key, NEW_ARGUMENTS);
    return isNew === true;
  }

  /** The routine for the model as it is now, or nothing if the step must run as written. */
  routineFor<Model, Taken extends Snapshot<Model>>(
    key: object,
    model: Model,
    task: Task<Model, Taken>,
  ): Routine<Taken> | undefined {
    if (this.isDisposed) return undefined;
    const obstacle = findGeneralObstacle();
    if (obstacle) return this.decline(key, obstacle);
    const state = this.stateOf(key);
    const routines = (state.routines.get(task) ?? []) as Routine<Taken>[];
    const index = routines.findIndex(({ snapshot }) => snapshot.holds(model));
    if (index > 0) routines.unshift(...routines.splice(index, 1));
    const routine = index >= 0 ? routines[0] : this.addRoutine(state, task, task(model));
    const { obstacle: own, custom } = routine.snapshot;
    if (own) return this.decline(key, own);
    if (!custom || this.replaysCustomCode) return routine;
    routine.recordings.clear();
    return this.decline(key, `it has ${custom}, whose JavaScript may change`);
  }

  /** From now on `to` runs what `from` did. */
  move(from: object, to: object): void {
    const state = this.states.get(from);
    if (state) this.states.set(to, state);
    this.states.delete(from);
  }

  forget(key: object): void {
    const state = this.states.get(key);
    state?.routines.clear();
    state?.holdings.clear();
  }

  dispose(): void {
    this.isDisposed = true;
    this.states = new WeakMap();
    for (const holdings of this.all) holdings.clear();
  }

  private stateOf(key: object): ModelState {
    const state = this.states.get(key) ?? new ModelState(new Holdings(this.all));
    this.states.set(key, state);
    return state;
  }

  private addRoutine<Taken extends Snapshot<never>>(
    state: ModelState,
    task: object,
    snapshot: Taken,
  ): Routine<Taken> {
    const earlierOnes = (state.routines.get(task) ?? []) as Routine<Taken>[];
    const isSettled = earlierOnes.every((earlier) => snapshot.replaces?.(earlier.snapshot));
    const routine = new Routine(snapshot, new Recordings(!snapshot.custom), state, isSettled);
    const kept = [routine];
    for (const earlier of earlierOnes) {
      if (kept.length < MAX_SNAPSHOTS && !snapshot.replaces?.(earlier.snapshot)) {
        kept.push(earlier);
      } else {
        earlier.recordings.clear();
        state.holdings.delete(earlier.recordings);
      }
    }
    state.routines.set(task, kept);
    this.all.add(state.holdings.add(routine.recordings));
    return routine;
  }
}

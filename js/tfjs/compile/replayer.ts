import { engine, keep, type Tensor, type TensorInfo, type Variable } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import type { DataId } from '../backend/records.js';
import { ARRAY_TYPES } from '../dtypes.js';
import { releaseData } from '../hooks/accounts.js';
import { countStep, settingsOf } from '../hooks/optimizers.js';
import { Plan, type ValueKind } from './plan.js';
import { OBJECT_BYTES, Placeholder, type Trace, type Value, type View } from './trace.js';
import { areSame, copyTree, type Flattened } from './tree.js';

/** What a replay needs of its trace. The rest, which is most of it, can go. */
type Effects = Omit<Trace, 'values' | 'words' | 'commands' | 'resultTokens'>;

/**
 * Does what a recorded run did, to new arguments. It holds the tensors that the function closes over,
 * in a way that `tf.memory()` does not count.
 */
export class Replayer {
  readonly plan: Plan;
  readonly effects: Effects;
  /** About how much memory it takes, beside what it shares. */
  readonly bytes: number;

  /** By value. But for captured tensors', they are those of the latest run. */
  private readonly dataIds: (DataId | undefined)[] = [];
  private readonly held: DataId[] = [];
  /** The arguments, variables, captured tensors and supplied values that it uses. */
  private readonly given: Value[];
  private readonly outputs: Set<Value>;
  /** Those that it reads or assigns, and whether each was trainable. */
  private readonly variables: [Variable, boolean][];
  private readonly assignments: [Variable, View][];

  /** Throws if the heap is short. */
  constructor(
    private readonly backend: LanefoldBackend,
    trace: Trace,
  ) {
    const { values, words: _words, commands: _commands, resultTokens: _tokens, ...effects } = trace;
    this.effects = effects;
    this.assignments = [...trace.assigned];
    const viewed = new Set([...trace.returned, ...trace.assigned.values()].map((v) => v.value));
    this.outputs = new Set([...viewed].filter(({ source }) => source.kind === 'computed'));
    this.given = values.filter((value) => {
      const { kind } = value.source;
      if (kind === 'computed' || kind === 'literal') return false;
      // A seed is drawn even if it is not used, so that later draws are those of a run as written.
      return kind === 'supplied' || value.firstUse >= 0 || viewed.has(value);
    });
    const read = this.given.flatMap(({ source }) =>
      source.kind === 'variable' ? [source.variable] : [],
    );
    this.variables = [...new Set([...read, ...trace.assigned.keys()])].map((v) => [v, v.trainable]);
    this.plan = new Plan(backend, trace, (value) => this.kindOf(value));
    this.bytes = this.plan.ownBytes + OBJECT_BYTES * (this.given.length + viewed.size);
    for (const { id, source } of this.given) {
      if (source.kind !== 'captured') continue;
      backend.incRef(source.tensor.dataId);
      this.held.push(source.tensor.dataId);
      this.dataIds[id] = source.tensor.dataId;
    }
  }

  /** Whether something has changed that would change what the function does. */
  isOutdated(): boolean {
    const { optimizers, registrations } = this.effects;
    for (const [optimizer, { settings, followsRate }] of optimizers) {
      if (!areSame(settings, settingsOf(optimizer, !followsRate))) return true;
    }
    for (const [variable, wasTrainable] of this.variables) {
      if (variable.isDisposed || variable.trainable !== wasTrainable) return true;
    }
    return !registrations.every((isStillSo) => isStillSo());
  }

  /** Whether the function only computes a result, and from a tensor that has been disposed of since. */
  hasLostATensor(): boolean {
    const isLost = ({ source }: Value) => source.kind === 'captured' && source.tensor.isDisposed;
    return this.assignments.length === 0 && this.given.some(isLost);
  }

  /**
   * Gives the function's result in an array, or nothing, and then nothing has changed. `frames` are
   * the tensors of its reads.
   */
  replay(args: Flattened, frames?: readonly Tensor[]): [unknown] | undefined {
    const { parts } = args;
    const tensors = frames ? [...args.tensors, ...frames] : args.tensors;
    const { effects } = this;
    if (tensors.some(({ id }) => effects.capturedOnTape.has(id))) return undefined;
    const supplied: Tensor[] = [];
    for (const { id, source } of this.given) {
      if (source.kind !== 'supplied') continue;
      const tensor = source.supply();
      supplied.push(tensor);
      this.dataIds[id] = tensor.dataId;
    }
    const call = this.backend.callForKernel();
    call.open('compile');
    let ran = false;
    try {
      ran = this.bind(tensors) && this.plan.run();
    } catch {
      // A failure is left for the function itself to repeat, with its own message and effects.
    } finally {
      call.end(!ran);
    }
    const returned = ran ? this.deliver(tensors) : undefined;
    for (const tensor of supplied) tensor.dispose();
    if (!returned) return undefined;
    const fill = (part: unknown): unknown => {
      if (!(part instanceof Placeholder)) return undefined;
      return (part.among === 'returned' ? returned : parts)[part.index];
    };
    return [copyTree(effects.result, fill)];
  }

  dispose(): void {
    this.plan.dispose();
    for (const dataId of this.held.splice(0)) releaseData(dataId, this.backend);
  }

  /** A variable that the function only reads is a constant until someone assigns to it. */
  private kindOf(value: Value): ValueKind {
    const { source } = value;
    if (source.kind === 'computed') return this.outputs.has(value) ? 'output' : 'temporary';
    if (source.kind === 'variable' && this.effects.assigned.has(source.variable)) return 'input';
    return source.kind === 'argument' || source.kind === 'supplied' ? 'input' : 'constant';
  }

  /** Gives the plan its inputs, constants and outputs, and says whether they fit it. */
  private bind(args: readonly Tensor[]): boolean {
    const { dataIds, backend, plan } = this;
    backend.heap.module.recover();
    for (const value of this.given) {
      const { id, source, size } = value;
      if (source.kind === 'argument') {
        dataIds[id] = args[source.index].dataId;
      } else if (source.kind === 'variable' && dataIds[id] !== source.variable.dataId) {
        if (this.kindOf(value) === 'constant') plan.expire();
        dataIds[id] = source.variable.dataId;
      }
      if (value.firstUse < 0) continue;
      const { address, dtype } = backend.data.locate(dataIds[id] as DataId, size);
      // After one of the cpu backend's casts, values are not stored as their tensor's type says.
      if (dtype !== value.dtype) return false;
      plan.setAddress(id, address);
    }
    for (const { id, size, dtype } of this.outputs) {
      const { tensor, address } = backend.call.output([size], dtype);
      dataIds[id] = tensor.dataId;
      plan.setAddress(id, address);
    }
    return true;
  }

  /** Makes the assignments and counts the steps of a run that has succeeded. Gives what it returns. */
  private deliver(args: readonly Tensor[]): Tensor[] {
    // Every view is taken before any variable lets go of its values.
    const returned = this.effects.returned.map((view) => this.tensorOf(view, args));
    const assigned = this.assignments.map(([, view]) => this.tensorOf(view, args));
    for (const { id } of this.outputs) this.backend.disposeData(this.dataIds[id] as DataId);
    for (let i = 0; i < assigned.length; i++) {
      this.assignments[i][0].assign(assigned[i]);
      assigned[i].dispose();
    }
    for (const [optimizer, { steps }] of this.effects.optimizers) {
      for (let i = 0; i < steps; i++) countStep(optimizer);
    }
    return returned;
  }

  private tensorOf({ value, shape, dtype, isSource, kept }: View, args: readonly Tensor[]): Tensor {
    const { source } = value;
    if (isSource && source.kind === 'argument') return args[source.index];
    if (isSource && source.kind === 'captured' && !source.tensor.isDisposed) return source.tensor;
    const info: TensorInfo = { dataId: this.referTo(value), shape: [...shape], dtype };
    const tensor = engine().makeTensorFromTensorInfo(info, this.backend);
    return kept ? keep(tensor) : tensor;
  }

  /** The id of a value's data, with a new reference to it. */
  private referTo({ id, source, size, dtype }: Value): DataId {
    if (source.kind === 'literal') {
      const { buffer, byteOffset } = source.bytes;
      const contents = new ARRAY_TYPES[dtype](buffer as ArrayBuffer, byteOffset, size);
      return this.backend.write(contents, [size], dtype);
    }
    this.backend.incRef(this.dataIds[id] as DataId);
    return this.dataIds[id] as DataId;
  }
}

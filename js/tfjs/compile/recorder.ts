import {
  engine,
  type Optimizer,
  scalar,
  Tensor,
  type TensorInfo,
  tidy,
  Variable,
} from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { DataId } from '../backend/records.js';
import { type HeapDtype, isHeapDtype } from '../dtypes.js';
import { countTensors, dtypeOfData } from '../hooks/accounts.js';
import { isTaped } from '../hooks/engine.js';
import { rateTensorOf, settingsOf } from '../hooks/optimizers.js';
import type { Picture } from '../kernels/pixels.js';
import { describeRead } from './pictures.js';
import type { Supply } from './supplied.js';
import {
  type Command,
  Placeholder,
  type Source,
  type Stepping,
  type Trace,
  type Value,
  type View,
} from './trace.js';
import { areSame, copyTree, Flattened } from './tree.js';

/** Literals up to this size are looked up by their contents: a long program makes thousands alike. */
const SMALL_LITERAL_BYTES = 16;

const COMPUTED: Source = { kind: 'computed' };

/** The value that some data stands for; null once it has stood for two. */
class Meanings extends Map<DataId, Value | null> {
  note(dataId: DataId, value: Value): void {
    const known = this.get(dataId);
    this.set(dataId, known === undefined || known === value ? value : null);
  }
}

/**
 * Follows values through one run of a function.
 *
 * Data that the run makes is known by its id. Data from outside is not: an argument, a variable and
 * a captured tensor may share theirs in this run and not in the next. So that is followed from one
 * tensor object to another.
 */
export class Recorder {
  readonly words: number[] = [];
  readonly commands: Command[] = [];
  /** By what each one checks. */
  readonly registrations = new Map<string, () => boolean>();
  /** Why the run cannot be replayed. Once there is a reason, nothing more is recorded. */
  obstacle: string | undefined;
  kernels = 0;

  /** Those that it has read. */
  private readonly pictures = new Set<Picture>();
  private readonly reads: string[] = [];
  private readonly values: Value[] = [];
  private readonly byTensor = new Map<TensorInfo, Value>();
  private readonly made = new Map<DataId, Value>();
  private readonly captured = new Map<DataId, Value>();
  private readonly smallLiterals = new Map<string, Value>();
  private readonly seenInRun = new Meanings();
  private readonly seenInKernel = new Meanings();
  /** The data of the arguments and of all variables. */
  private readonly varyingData: Set<DataId>;
  private readonly assigned = new Map<Variable, View>();
  private readonly optimizers = new Map<Optimizer, Stepping>();
  /** All the fields of each optimizer, from when the run first met it. */
  private readonly fields = new Map<Optimizer, unknown[]>();
  private readonly followedRates = new Set<Optimizer>();
  private readonly capturedOnTape = new Set<number>();
  private readonly variablesBefore: number;
  private readonly tensorsBefore = countTensors();
  /** Ids rise, so a tensor with a lower one was made before the run. */
  private readonly firstTensorId = tidy(() => scalar(0).id);

  /**
   * `expected` are the optimizers that earlier runs have used. `isTrusted` is as for a `Variant`, and
   * `readingObstacle` as for `Recordings`.
   */
  constructor(
    readonly args: Flattened,
    expected: Iterable<Optimizer>,
    readonly isTrusted: boolean,
    private readonly readingObstacle: string | undefined,
  ) {
    for (const [index, tensor] of args.tensors.entries()) {
      this.byTensor.set(tensor, this.add({ kind: 'argument', index }, tensor));
    }
    const variables = Object.values(engine().registeredVariables);
    this.variablesBefore = variables.length;
    this.varyingData = new Set([...args.tensors, ...variables].map(({ dataId }) => dataId));
    for (const optimizer of expected) this.checkFields(optimizer);
  }

  giveUp(reason: string): undefined {
    this.obstacle ??= reason;
  }

  /** A kernel's output or temporary. */
  addComputed(shape: readonly number[], dtype: HeapDtype, dataId?: DataId): Value {
    const value = this.add(COMPUTED, { shape, dtype });
    if (dataId) this.made.set(dataId, value);
    return value;
  }

  addLiteral(tensor: Tensor, contents: ArrayBufferView): void {
    const bytes = new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
    const isSmall = bytes.length <= SMALL_LITERAL_BYTES;
    const key = isSmall ? tensor.dtype + String.fromCharCode(...bytes) : '';
    const value = this.smallLiterals.get(key) ?? this.add({ kind: 'literal', bytes }, tensor);
    if (key) this.smallLiterals.set(key, value);
    this.made.set(tensor.dataId, value);
  }

  addSupplied(tensor: Tensor, supply: Supply, rateOf?: Optimizer): void {
    this.made.set(tensor.dataId, this.add({ kind: 'supplied', supply, rateOf }, tensor));
    if (rateOf) this.followedRates.add(rateOf);
  }

  /** `tensor` is what `fromPixels` has made of it. */
  addPicture(picture: Picture, tensor: Tensor): void {
    const { args, reads } = this;
    if (this.readingObstacle) this.giveUp(this.readingObstacle);
    // A replay would do that twice.
    if (this.kernels > reads.length || this.assigned.size > 0) {
      this.giveUp('it computes or assigns before its last fromPixels');
    }
    const index = args.tensors.length + reads.length;
    this.made.set(tensor.dataId, this.add({ kind: 'argument', index }, tensor));
    reads.push(describeRead(picture, tensor, args));
    this.pictures.add(picture);
    this.kernels++;
  }

  /** Nothing if that cannot be told, which is an obstacle. */
  valueFor(tensor: TensorInfo): Value | undefined {
    const { dataId } = tensor;
    const known = this.byTensor.get(tensor);
    if (known) return known;
    if (tensor instanceof Variable) {
      const value = this.add({ kind: 'variable', variable: tensor }, tensor);
      this.byTensor.set(tensor, value);
      return value;
    }
    if (tensor instanceof Tensor && tensor.id < this.firstTensorId) {
      const value = this.captured.get(dataId) ?? this.add({ kind: 'captured', tensor }, tensor);
      this.captured.set(dataId, value);
      if (isTaped()) this.capturedOnTape.add(tensor.id);
      return value;
    }
    const meanings = this.seenInKernel.has(dataId) ? this.seenInKernel : this.seenInRun;
    const value = this.made.get(dataId) ?? meanings.get(dataId);
    return value ?? this.giveUp('it uses a tensor whose origin cannot be told');
  }

  beginKernel(name: string, inputs: readonly (TensorInfo | null | undefined)[]): void {
    this.kernels++;
    this.seenInKernel.clear();
    for (const input of inputs) {
      // A complex tensor that the run has made is two others, which have been seen already.
      if (!input || (input.dtype === 'complex64' && !this.isFromOutside(input))) continue;
      const value = this.heapValueFor(input, `the kernel ${name} takes`);
      if (!value) return;
      this.seenInKernel.note(input.dataId, value);
      this.seenInRun.note(input.dataId, value);
    }
  }

  /** An output may share the data of an input. */
  endKernel(outputs: readonly Tensor[]): void {
    for (const output of outputs) {
      const value = isHeapDtype(output.dtype) && this.valueFor(output);
      if (value) this.byTensor.set(output, value);
    }
    this.seenInKernel.clear();
  }

  noteAssignment(variable: Variable, tensor: Tensor): void {
    const view = this.viewOf(tensor, 'it assigns');
    if (!view) return;
    this.assigned.set(variable, { ...view, isSource: false, kept: false });
    this.byTensor.set(variable, view.value);
  }

  /** The engine also disposes of a variable, in order to assign to it. */
  noteDisposal(tensor: Tensor): void {
    if (tensor instanceof Variable || tensor.id >= this.firstTensorId) return;
    this.giveUp(
      this.args.placeOf(tensor) >= 0
        ? 'it disposes of an argument'
        : 'it disposes of a tensor that it closes over',
    );
  }

  noteStep(optimizer: Optimizer): void {
    this.checkFields(optimizer);
    const rate = this.captured.get(rateTensorOf(optimizer)?.dataId as DataId);
    if (rate) {
      const supply = () => (rateTensorOf(optimizer) as Tensor).clone();
      rate.source = { kind: 'supplied', supply, rateOf: optimizer };
      this.followedRates.add(optimizer);
    }
    const steps = (this.optimizers.get(optimizer)?.steps ?? 0) + 1;
    const followsRate = this.followedRates.has(optimizer);
    const settings = settingsOf(optimizer, !followsRate);
    this.optimizers.set(optimizer, { steps, followsRate, settings });
  }

  noteRead(dataId: DataId, how: string): void {
    const varies = this.made.get(dataId)?.varies ?? this.varyingData.has(dataId);
    if (varies)
      this.giveUp(`it reads a value that depends on an argument, a variable or a draw (${how})`);
    if (dtypeOfData(dataId) === 'complex64') {
      this.giveUp(`it reads a complex64 tensor (${how})`);
    }
  }

  /** `argsAfter` are the arguments as the run has left them. Nothing if there is an obstacle. */
  finish(result: unknown, argsAfter: Flattened): Trace | undefined {
    const { args } = this;
    if (!areSame(args.tokens, argsAfter.tokens) || !areSame(args.parts, argsAfter.parts)) {
      this.giveUp('it changes an argument, or keeps one');
    }
    if (args.pictures.some((picture) => !this.pictures.has(picture))) {
      this.giveUp('its arguments hold a picture that it does not give to fromPixels');
    }
    for (const optimizer of this.optimizers.keys()) this.checkFields(optimizer);
    const { tokens, tensors, opaque } = new Flattened(result, args);
    if (opaque) this.giveUp(`its result holds ${opaque}`);
    const returned = tensors.map((tensor) => this.viewOf(tensor, 'it returns') as View);
    const newTensors = tensors.filter((tensor) => !this.isFromOutside(tensor));
    if (newTensors.some(({ kerasMask }) => kerasMask && !kerasMask.isDisposed)) {
      this.giveUp('it returns a tensor with a mask');
    }
    // TF.js's own code makes a variable only once, as an optimizer does at its first step.
    const variables = Object.keys(engine().registeredVariables).length;
    const allowed = newTensors.length + (this.isTrusted ? variables - this.variablesBefore : 0);
    if (countTensors() > this.tensorsBefore + allowed) {
      this.giveUp('it keeps a tensor that it does not return, or makes a variable');
    }
    if (this.obstacle) return undefined;
    const places = new Map<unknown, number>(tensors.map((tensor, index) => [tensor, index]));
    const template = copyTree(result, (part) => {
      if (places.has(part)) return new Placeholder('returned', places.get(part) as number);
      return args.placeOf(part) < 0 ? undefined : new Placeholder('arguments', args.placeOf(part));
    });
    const { values, words, commands, kernels, assigned, optimizers, capturedOnTape } = this;
    return {
      values,
      words,
      commands,
      kernels,
      reads: this.reads,
      registrations: [...this.registrations.values()],
      result: template,
      resultTokens: tokens,
      returned,
      assigned,
      optimizers,
      capturedOnTape,
    };
  }

  /** A replay would not repeat such a change, as a schedule inside the function makes. */
  private checkFields(optimizer: Optimizer): void {
    const fields = settingsOf(optimizer, true);
    if (!areSame(fields, this.fields.get(optimizer) ?? fields)) {
      this.giveUp("it changes an optimizer's settings");
    }
    this.fields.set(optimizer, fields);
  }

  private isFromOutside(tensor: TensorInfo): boolean {
    return tensor instanceof Variable || (tensor as Tensor).id < this.firstTensorId;
  }

  private heapValueFor(tensor: TensorInfo, phrase: string): Value | undefined {
    if (isHeapDtype(tensor.dtype)) return this.valueFor(tensor);
    return this.giveUp(`${phrase} a tensor of dtype ${tensor.dtype}`);
  }

  private viewOf(tensor: Tensor, phrase: string): View | undefined {
    if (tensor.isDisposed) return this.giveUp(`${phrase} a tensor that has been disposed of`);
    const value = this.heapValueFor(tensor, phrase);
    if (!value) return undefined;
    const { source } = value;
    const isSource =
      this.args.placeOf(tensor) >= 0 || (source.kind === 'captured' && source.tensor === tensor);
    const kept = !isSource && tensor.kept;
    return { value, shape: [...tensor.shape], dtype: tensor.dtype, isSource, kept };
  }

  private add(
    source: Source,
    { shape, dtype }: { shape: readonly number[]; dtype: string },
  ): Value {
    const value: Value = {
      id: this.values.length,
      source,
      size: sizeOf(shape),
      dtype: dtype as HeapDtype,
      varies:
        source.kind === 'argument' || source.kind === 'variable' || source.kind === 'supplied',
      firstUse: -1,
      derived: undefined,
    };
    this.values.push(value);
    return value;
  }
}

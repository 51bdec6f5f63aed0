import type { TensorInfo } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import { Call, derivedName, type Output } from '../call.js';
import type { Operand } from '../command-writer.js';
import type { HeapArray, HeapDtype } from '../dtypes.js';
import type { Recorder } from './recorder.js';
import type { Value } from './trace.js';

/** What an operand's `origin` is while a function is recorded. */
interface Origin {
  readonly value: Value;
  readonly address: number;
}

/** A `Call` that also gives its commands to a recorder, with values in place of buffers. */
export class RecordingCall extends Call {
  /** How many native kernels have begun. */
  opened = 0;
  /** The command's operands, each with the index of the word that names its buffer. */
  private readonly operands: { value: Value; word: number }[] = [];
  /** What the running kernel has made, which is all that its commands can write. */
  private readonly fresh = new Set<Value>();
  private readonly derivedValues = new Map<string, Value>();
  /** What becomes of a command. */
  private mode: 'run' | 'record' | 'both' = 'both';

  constructor(
    backend: LanefoldBackend,
    private readonly recorder: Recorder,
  ) {
    super(backend);
  }

  override open(op: string): void {
    super.open(op);
    this.opened++;
    this.fresh.clear();
  }

  override output(shape: number[], dtype: HeapDtype): Output {
    const output = super.output(shape, dtype);
    const { address, size, tensor } = output;
    return { address, dtype, shape, size, tensor, origin: this.addFresh(output, tensor) };
  }

  override temporary(shape: readonly number[], dtype: HeapDtype): Operand {
    const temporary = super.temporary(shape, dtype);
    const { address, size } = temporary;
    return { address, dtype, shape, size, origin: this.addFresh(temporary) };
  }

  /**
   * Also records how it is made, once, so that a replay can make it again. What comes from a variable
   * is worth that too, since it is made again only when the variable has changed.
   */
  override derived(
    source: TensorInfo,
    key: string,
    shape: readonly number[],
    make: (output: Operand) => void,
  ): Operand | undefined {
    const from = this.recorder.obstacle ? undefined : this.recorder.valueFor(source);
    this.derivesLazily = !from;
    if (!from) return super.derived(source, key, shape, make);
    if (from.varies && from.source.kind !== 'variable') return undefined;
    const output = this.inMode('run', () => super.derived(source, key, shape, make));
    if (!output) return undefined;

    const name = derivedName(source, key);
    const known = this.derivedValues.get(`${from.id} ${name}`);
    if (known) return { ...output, origin: { value: known, address: output.address } };
    const origin = this.addFresh(output) as Origin;
    origin.value.derived = { from, name };
    this.derivedValues.set(`${from.id} ${name}`, origin.value);
    this.inMode('record', () => make({ ...output, origin }));
    // No later command of the kernel writes it.
    this.fresh.delete(origin.value);
    return { ...output, origin };
  }

  override read(operand: Operand, first?: number, count?: number): HeapArray {
    if (this.valueFor(operand)?.varies) {
      this.recorder.giveUp(
        `the shape that ${this.op} gives depends on an argument, a variable or a draw`,
      );
    }
    return super.read(operand, first, count);
  }

  override begin(kernelId: number): void {
    this.operands.length = 0;
    super.begin(kernelId);
  }

  override tensor(operand: Operand): void {
    const value = this.mode !== 'run' && this.valueFor(operand);
    if (value) this.operands.push({ value, word: this.wordCount });
    super.tensor(operand);
  }

  override submit(): void {
    if (this.mode !== 'record') super.submit();
    if (this.mode === 'run' || this.recorder.obstacle) return;
    const { words, commands } = this.recorder;
    const start = words.length;
    for (let i = 0; i < this.wordCount; i++) words.push(this.words[i]);
    const varies = this.operands.some(({ value }) => value.varies);
    for (const { value, word } of this.operands) {
      words[start + word] = value.id;
      if (value.firstUse < 0) value.firstUse = commands.length;
      if (varies && this.fresh.has(value)) value.varies = true;
    }
    const operands = this.operands.map(({ word }) => start + word);
    commands.push({ start, end: words.length, operands });
  }

  protected override stored(tensor: TensorInfo): Operand {
    const operand = super.stored(tensor);
    const value = this.recorder.obstacle ? undefined : this.recorder.valueFor(tensor);
    if (!value) return operand;
    const { address, dtype, shape, size } = operand;
    value.dtype = dtype;
    return { address, dtype, shape, size, origin: { value, address } satisfies Origin };
  }

  private inMode<T>(mode: 'run' | 'record', body: () => T): T {
    this.mode = mode;
    try {
      return body();
    } finally {
      this.mode = 'both';
    }
  }

  private addFresh({ shape, dtype, address }: Operand, tensor?: TensorInfo): Origin | undefined {
    if (this.recorder.obstacle) return undefined;
    const value = this.recorder.addComputed(shape, dtype, tensor?.dataId);
    this.fresh.add(value);
    return { value, address };
  }

  private valueFor(operand: Operand): Value | undefined {
    const origin = operand.origin as Origin | undefined;
    if (origin?.address === operand.address) return origin.value;
    return this.recorder.giveUp(`the kernel ${this.op} cannot be recorded`);
  }
}

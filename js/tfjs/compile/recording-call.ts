import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { LanefoldBackend } from '../backend/backend.js';
import { Call, type Output } from '../call.js';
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
  private readonly derivedOperands = new Map<string, Operand>();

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
    return { ...output, origin: this.addFresh(output, output.tensor) };
  }

  override temporary(shape: readonly number[], dtype: HeapDtype): Operand {
    const temporary = super.temporary(shape, dtype);
    return { ...temporary, origin: this.addFresh(temporary) };
  }

  /** The same memory as another value, since the planner chains only those that are written once. */
  override reuse(operand: Operand): Operand {
    const { address, dtype, shape, size } = operand;
    return { address, dtype, shape, size, origin: this.addFresh(operand) };
  }

  /**
   * Made as a temporary, so that the planner sees how, and can keep it. What depends on a variable is
   * worth that too, since it is made again only when the variable has changed.
   */
  override derived(
    source: TensorInfo,
    key: string,
    shape: readonly number[],
    make: (output: Operand) => void,
  ): Operand | undefined {
    const value = this.recorder.obstacle ? undefined : this.recorder.valueFor(source);
    if (!value) return super.derived(source, key, shape, make);
    if (value.varies && value.source.kind !== 'variable') return undefined;
    let output: Operand;
    try {
      output = this.temporary(shape, 'float32');
    } catch {
      // The heap is short, and the kernel can do without.
      return undefined;
    }
    make(output);
    const name = `${value.id} ${key} ${source.shape}`;
    const first = this.derivedOperands.get(name) ?? output;
    this.derivedOperands.set(name, first);
    // Commands name the first copy, which leaves the later ones for the planner to drop.
    const origin: Origin = { value: (first.origin as Origin).value, address: output.address };
    return { address: output.address, dtype: 'float32', shape, size: sizeOf(shape), origin };
  }

  override read(operand: Operand, first?: number, count?: number): HeapArray {
    if (this.valueFor(operand)?.varies) {
      this.recorder.giveUp(`the shape that ${this.op} gives depends on an argument or a variable`);
    }
    return super.read(operand, first, count);
  }

  override begin(kernelId: number): void {
    this.operands.length = 0;
    super.begin(kernelId);
  }

  override tensor(operand: Operand): void {
    const value = this.valueFor(operand);
    if (value) this.operands.push({ value, word: this.wordCount });
    super.tensor(operand);
  }

  override submit(): void {
    super.submit();
    if (this.recorder.obstacle) return;
    const { words } = this.recorder;
    const start = words.length;
    for (let i = 0; i < this.wordCount; i++) words.push(this.words[i]);
    const varies = this.operands.some(({ value }) => value.varies);
    for (const { value, word } of this.operands) {
      words[start + word] = value.id;
      value.isOperand = true;
      if (varies && this.fresh.has(value)) value.varies = true;
    }
  }

  protected override stored(tensor: TensorInfo): Operand {
    const operand = super.stored(tensor);
    const value = this.recorder.obstacle ? undefined : this.recorder.valueFor(tensor);
    if (!value) return operand;
    value.dtype = operand.dtype;
    return { ...operand, origin: { value, address: operand.address } satisfies Origin };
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

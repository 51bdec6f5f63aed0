import {
  checkOptions,
  classOf,
  describe,
  parseCorrection,
  parseFlag,
  unknownOp,
} from '../common/options.js';
import { reductionsWith } from '../common/reductions.js';
import { MAX_ELEMENTS, show, sizeOf } from '../common/shapes.js';
import { refuseDates } from './dates.js';
import { ARRAY_TYPES, detached, parseDtype } from './dtypes.js';
import { type Engine, engineFor } from './engine.js';
import { supportUsing } from './held.js';
import { parametersOf } from './op-table.js';
import {
  isOrderOp,
  ORDER_OPS,
  type OrderOp,
  parseQuantiles,
  type QuantileOptions,
  type Quantiles,
} from './quantiles.js';
import { countPresent } from './reduce.js';
import type { SummaryOp } from './reduce-types.js';
import { SketchedColumns } from './sketch.js';
import { type AccumulatorState, encodeColumns, parseState, STATE_VERSION } from './state.js';
import { ReducedColumns, Stream } from './stream.js';
import { parseTensor } from './tensor.js';
import type { BigDType, DisposeKey, DType, Input, Result } from './types.js';
import { allMissing, parseShape, relaid, rowMajorStrides, sliced, type Tensor } from './view.js';

export type AccumulatorOp = SummaryOp | OrderOp;

const OPS: readonly AccumulatorOp[] = [...reductionsWith({ isSummary: true }), ...ORDER_OPS];

export interface AccumulatorOptions<D extends DType = Exclude<DType, BigDType>>
  extends QuantileOptions {
  /** The shape of one row, and of the result. Default: `[]`, a single value. */
  rowShape?: readonly number[];
  /** The type of the values. Raw bytes need it; otherwise the first chunk or state settles it. */
  dtype?: D;
  /** For the variances and standard deviations: the divisor is n - correction. Default: 0. */
  correction?: number;
}

export interface ReadOptions {
  /** Leaves out a row that has begun and not ended, which is otherwise an error. */
  wholeRows?: boolean;
}

/** Values, whole rows as `{ data, shape }`, or the little-endian bytes of values. */
export type Chunk = Input | ArrayBufferLike | DataView;

/** How many elements of an input are put in row-major order at a time. */
const SLICE_SIZE = 1 << 16;

/** The chunk as bytes, if it is of a class that says nothing about what its bytes stand for. */
function rawBytes(who: string, chunk: Chunk): DataView | undefined {
  const name = classOf(chunk);
  if (name !== 'Uint8Array' && name !== 'DataView' && !name.endsWith('ArrayBuffer'))
    return undefined;
  try {
    if (!ArrayBuffer.isView(chunk)) return new DataView(chunk as ArrayBufferLike);
    (chunk as Partial<Uint8Array>).at?.(0);
    return new DataView(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  } catch (cause) {
    throw detached(who, cause);
  }
}

/** The bytes of `x`, if they lie together and in order. */
function denseBytes({ data, shape, strides, offset, masks }: Tensor): DataView | undefined {
  const isDense = rowMajorStrides(shape).every(
    (stride, axis) => shape[axis] === 1 || stride === strides[axis],
  );
  if (!isDense || masks.length > 0 || !ArrayBuffer.isView(data) || sizeOf(shape) === 0)
    return undefined;
  const size = data.BYTES_PER_ELEMENT;
  return new DataView(data.buffer, data.byteOffset + offset * size, sizeOf(shape) * size);
}

/** Reduces a stream of rows over its endless leading axis, in bounded memory. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: supportUsing defines the merged method.
export class Accumulator<D extends DType = Exclude<DType, BigDType>> {
  readonly op: AccumulatorOp;
  readonly rowShape: readonly number[];
  readonly #engine: Engine;
  readonly #correction: number;
  readonly #quantiles: Quantiles | undefined;
  /** Until the dtype is settled, the stream is an empty one of float32. */
  #isSettled: boolean;
  #stream: Stream | undefined;

  constructor(op: AccumulatorOp, options: AccumulatorOptions<D> = {}) {
    const who = 'Accumulator';
    this.#engine = engineFor(who);
    if (!OPS.includes(op)) throw unknownOp(who, op, OPS);
    checkOptions(who, options, ['rowShape', 'dtype', ...parametersOf(op)]);
    this.op = op;
    this.rowShape = Object.freeze(parseShape(who, 'rowShape', options.rowShape ?? []));
    const width = sizeOf(this.rowShape);
    if (width < 1 || width > MAX_ELEMENTS) {
      throw new RangeError(
        `${who}: rowShape ${show(this.rowShape)} must have from 1 to ${MAX_ELEMENTS} elements`,
      );
    }
    this.#correction = parseCorrection(who, options.correction);
    this.#quantiles = isOrderOp(op) ? parseQuantiles(who, op, options) : undefined;
    this.#isSettled = options.dtype !== undefined;
    this.#stream = this.#create(who, this.#isSettled ? parseDtype(who, options.dtype) : 'float32');
  }

  /** How many whole rows have been added or merged. */
  get rows(): number {
    return this.#live('Accumulator.rows').rows;
  }

  /** How many bytes have arrived of a row that has not ended. */
  get pendingBytes(): number {
    return this.#live('Accumulator.pendingBytes').pendingBytes;
  }

  /** Takes the next part of the stream, which may end anywhere. The chunk is not kept. */
  add(chunk: Chunk): this {
    const who = 'Accumulator.add';
    const { pendingBytes, dtype } = this.#live(who);
    const bytes = rawBytes(who, chunk);
    if (bytes) {
      if (bytes.byteLength === 0) return this;
      if (this.#isSettled) return this.#update(who, dtype, (stream) => stream.add(who, bytes));
      throw new TypeError(
        `${who}: ${describe(chunk)} could hold values of any type. Create the accumulator with ` +
          `dtype: 'float32' for the bytes of a float32 stream, or dtype: 'uint8' for bytes as values.`,
      );
    }
    let x = parseTensor(who, chunk as Input);
    refuseDates(who, x, this.op);
    if (x.isDates && this.#quantiles) {
      throw new TypeError(
        `${who}: a stream's ${this.op} is within 1% of the value, which for dates is months. ` +
          'Use reduce, or add the milliseconds since a nearby date.',
      );
    }
    if (x.shape.length === 1 && x.shape[0] === 0) return this;
    if (!ArrayBuffer.isView(chunk)) this.#checkRows(who, x.shape, pendingBytes);
    else if (pendingBytes % ARRAY_TYPES[dtype].BYTES_PER_ELEMENT !== 0 && x.dtype === dtype) {
      throw new RangeError(`${who}: the bytes before this array ended in the middle of a value`);
    }
    if (sizeOf(x.shape) === 0) return this;
    // A chunk without values says nothing of the dtype. Plain nulls only look like float64.
    const setsDtype = x.dtype !== dtype || !this.#isSettled;
    if (
      setsDtype &&
      x.masks.length > 0 &&
      countPresent(who, x, 2 ** x.shape.length - 1).data[0] === 0
    ) {
      if (sizeOf(this.rowShape) === 1) return this;
      if (this.#isSettled) x = allMissing(dtype, x.shape);
    }
    const dense = denseBytes(x);
    return this.#update(who, x.dtype, (stream) =>
      dense ? stream.add(who, dense) : this.#addInSlices(who, stream, x),
    );
  }

  /** Takes in the rows behind the state of another accumulator. A refusal changes nothing. */
  merge(state: AccumulatorState): this {
    const who = 'Accumulator.merge';
    this.#live(who);
    const { dtype, rows, columns } = parseState(who, state, this.op, this.rowShape);
    if (dtype === undefined) return this;
    return this.#update(who, dtype, (stream) => stream.merge(who, columns, rows));
  }

  /** The reduction of the rows so far, as `reduce` gives it, except that a quantile is within 1%. More may be added afterwards. */
  result(options: ReadOptions = {}): Result<Exclude<DType, BigDType> | D> {
    const who = 'Accumulator.result';
    return this.#readable(who, options).result(who, this.rowShape) as Result<D>;
  }

  /** The rows so far as plain data, which survives JSON and `structuredClone`. */
  state(options: ReadOptions = {}): AccumulatorState {
    const who = 'Accumulator.state';
    const stream = this.#readable(who, options);
    return {
      version: STATE_VERSION,
      op: this.op,
      dtype: this.#isSettled ? stream.dtype : null,
      rowShape: [...this.rowShape],
      rows: stream.rows,
      columns: encodeColumns(who, stream.numbers(who)),
    };
  }

  /** Lets go of the accumulator's memory, even if the accumulator itself is kept. */
  dispose(): void {
    this.#stream = undefined;
  }

  #create(who: string, dtype: DType): Stream {
    const width = sizeOf(this.rowShape);
    const columns = this.#quantiles
      ? new SketchedColumns(who, this.#engine, this.#quantiles, dtype, width)
      : new ReducedColumns(who, this.#engine, this.op as SummaryOp, dtype, width, this.#correction);
    return new Stream(dtype, width, columns);
  }

  #live(who: string): Stream {
    if (this.#stream) return this.#stream;
    throw new Error(`${who}: the accumulator has been disposed of`);
  }

  #readable(who: string, options: ReadOptions): Stream {
    const stream = this.#live(who);
    checkOptions(who, options, ['wholeRows']);
    if (parseFlag(who, 'wholeRows', options.wholeRows) || stream.pendingBytes === 0) return stream;
    throw new RangeError(
      `${who}: the stream stops ${stream.pendingBytes} bytes into a row of shape ` +
        `${show(this.rowShape)}. Add the rest, or pass { wholeRows: true } to leave that row out.`,
    );
  }

  #checkRows(who: string, shape: readonly number[], pending: number): void {
    const expected = show(this.rowShape);
    if (show(shape.slice(1)) !== expected && show(shape) !== expected) {
      throw new RangeError(`${who}: shape ${show(shape)} is not of rows of shape ${expected}`);
    }
    if (pending > 0 && sizeOf(shape) > 0) {
      throw new RangeError(
        `${who}: whole rows cannot follow ${pending} bytes of an unfinished one`,
      );
    }
  }

  /** For whole rows that are not dense, or that have missing values. */
  #addInSlices(who: string, stream: Stream, given: Tensor): void {
    const width = sizeOf(this.rowShape);
    const isOneRow = given.shape.length === this.rowShape.length;
    const x = isOneRow
      ? relaid(given, ({ shape, strides }) => ({ shape: [1, ...shape], strides: [0, ...strides] }))
      : given;
    const dropsRows = x.masks.length > 0 && width === 1;
    if (
      x.masks.length > 0 &&
      !dropsRows &&
      !(this.op.startsWith('nan') && /^float(32|64)/.test(x.dtype))
    ) {
      throw new TypeError(
        `${who}: these rows have missing values, but ${this.op} counts the same rows in every column. ` +
          'With floats, nanMedian, nanQuantile and the ops from nanSum to nanStd leave missing values out.',
      );
    }
    stream.checkRoomFor(who, x.shape[0]);
    const atOnce = Math.ceil(SLICE_SIZE / width);
    for (let row = 0; row < x.shape[0]; row += atOnce) {
      const slice = sliced(x, 0, row, Math.min(atOnce, x.shape[0] - row));
      const { data, present } = this.#engine.dense(who, slice, x.dtype);
      stream.add(who, dropsRows ? (data as Uint8Array).filter((_, i) => present?.[i]) : data);
    }
  }

  /** Makes a change with values of `dtype`. If it succeeds, that is the type from then on. */
  #update(who: string, dtype: DType, change: (stream: Stream) => void): this {
    let stream = this.#live(who);
    if (dtype !== stream.dtype) {
      if (this.#isSettled) {
        throw new TypeError(
          `${who}: got dtype ${show(dtype)}, but this accumulator has ${show(stream.dtype)}`,
        );
      }
      stream = this.#create(who, dtype);
    }
    change(stream);
    this.#stream = stream;
    this.#isSettled = true;
    return this;
  }
}

// biome-ignore lint/correctness/noUnusedVariables: merged declarations need the same parameters.
export interface Accumulator<D extends DType> extends Record<DisposeKey, () => void> {}
supportUsing(Accumulator.prototype);

// What an Accumulator keeps once it knows its dtype. All of it is JavaScript's, and none is in the
// heap, so the garbage collector sees its size and frees it even in the middle of a loop.
import type { ReductionName } from '../common/reductions.js';
import { ARRAY_TYPES, allocate, newResult, withValue } from './dtypes.js';
import type { Engine } from './engine.js';
import { withEmptyExtremes } from './gaps.js';
import { Parts } from './storage.js';
import type { DType, Result } from './types.js';
import { denseTensor } from './view.js';

/** The arithmetic of one op, on rows of one dtype and width. `rows` counts those in `columns`. */
export interface Columns {
  /** Rows are taken in whole batches of this many, except for a result or a state. */
  readonly rowsPerBatch: number;
  /** What a state stores. */
  readonly numbers: Float64Array;
  add(who: string, rows: number, added: Parts, count: number): void;
  /** `numbers` are not trusted, and a refusal changes nothing. */
  merge(who: string, rows: number, numbers: Float64Array, count: number): void;
  result(who: string, rows: number, rowShape: readonly number[]): Result<DType>;
}

/** For the ops of src/core/stream.h. */
export class ReducedColumns implements Columns {
  readonly rowsPerBatch: number;
  numbers: Float64Array;
  private readonly stream: number[];

  constructor(
    who: string,
    private readonly engine: Engine,
    private readonly op: ReductionName,
    private readonly dtype: DType,
    private readonly width: number,
    correction: number,
  ) {
    const module = engine.begin();
    this.stream = [module.ReduceOp[op].value, module.DType[dtype].value, width, correction];
    const stream = engine.list(this.stream);
    this.rowsPerBatch = module.rowsPerBatch(stream);
    this.numbers = allocate(who, 'float64', width * module.numbersPerColumn(stream));
  }

  add(who: string, rows: number, added: Parts, count: number): void {
    const { engine, numbers } = this;
    const module = engine.begin();
    const view = engine.view(denseTensor(added, this.dtype, [count, this.width]));
    const output = engine.output({ data: numbers, dtype: 'float64' });
    engine.end(
      who,
      module.addRows(engine.list(this.stream), rows, this.view(numbers), view, output),
    );
  }

  merge(who: string, rows: number, numbers: Float64Array, count: number): void {
    const { engine } = this;
    if (numbers.length !== this.numbers.length) {
      throw new RangeError(
        `${who}: columns must have ${this.numbers.length} numbers, got ${numbers.length}`,
      );
    }
    const merged = allocate(who, 'float64', numbers.length);
    const module = engine.begin();
    const output = engine.output({ data: merged, dtype: 'float64' });
    engine.end(
      who,
      module.mergeStates(
        engine.list(this.stream),
        rows,
        this.view(this.numbers),
        count,
        this.view(numbers),
        output,
      ),
    );
    this.numbers = merged;
  }

  result(who: string, rows: number, rowShape: readonly number[]): Result<DType> {
    const { engine } = this;
    const result = newResult(who, engine.resultType(this.op, this.dtype), [...rowShape]);
    const module = engine.begin();
    engine.end(
      who,
      module.finishStream(
        engine.list(this.stream),
        rows,
        this.view(this.numbers),
        engine.output(result),
      ),
    );
    if (rows > 0) return withValue(result);
    const zeros = () => newResult(who, 'float64', [...rowShape]);
    return withValue(withEmptyExtremes(who, this.op, result, zeros));
  }

  private view(numbers: Float64Array): number {
    return this.engine.view(
      denseTensor(numbers, 'float64', [this.width, numbers.length / this.width]),
    );
  }
}

/** Gathers bytes into batches of rows, so that where chunks end has no effect on the result. */
export class Stream {
  readonly #rowBytes: number;
  #reducedRows = 0;
  #buffer = new Uint8Array();
  #buffered = 0;

  constructor(
    readonly dtype: DType,
    width: number,
    private readonly columns: Columns,
  ) {
    this.#rowBytes = width * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  }

  get rows(): number {
    return this.#reducedRows + Math.floor(this.#buffered / this.#rowBytes);
  }

  get pendingBytes(): number {
    return this.#buffered % this.#rowBytes;
  }

  /** Refuses what would bring the rows to more than can be counted. */
  checkRoomFor(who: string, rows: number): void {
    if (rows <= Number.MAX_SAFE_INTEGER - this.rows) return;
    throw new RangeError(
      `${who}: the rows must stay below 2^53, but ${this.rows} would gain ${rows}`,
    );
  }

  add(who: string, chunk: ArrayBufferView): void {
    this.checkRoomFor(who, Math.floor((this.pendingBytes + chunk.byteLength) / this.#rowBytes));
    const batchBytes = this.columns.rowsPerBatch * this.#rowBytes;
    const total = this.#buffered + chunk.byteLength;
    const left = total % batchBytes;
    if (left > this.#buffer.length) {
      const larger = allocate(
        who,
        'uint8',
        Math.min(Math.max(left, 2 * this.#buffer.length), batchBytes),
      );
      larger.set(this.#buffer.subarray(0, this.#buffered));
      this.#buffer = larger;
    }
    if (total >= batchBytes) {
      this.#reduce(who, [this.#buffer.subarray(0, this.#buffered), chunk], total - left);
      this.#buffered = 0;
    }
    const kept = left - this.#buffered;
    this.#buffer.set(
      new Uint8Array(chunk.buffer, chunk.byteOffset + chunk.byteLength - kept, kept),
      this.#buffered,
    );
    this.#buffered = left;
  }

  merge(who: string, numbers: Float64Array, rows: number): void {
    this.checkRoomFor(who, rows);
    this.columns.merge(who, this.#reducedRows, numbers, rows);
    this.#reducedRows += rows;
  }

  result(who: string, rowShape: readonly number[]): Result<DType> {
    this.#reduceWholeRows(who);
    return this.columns.result(who, this.#reducedRows, rowShape);
  }

  numbers(who: string): Float64Array {
    this.#reduceWholeRows(who);
    return this.columns.numbers;
  }

  #reduce(who: string, parts: ArrayBufferView[], bytes: number): void {
    this.columns.add(who, this.#reducedRows, new Parts(parts), bytes / this.#rowBytes);
    this.#reducedRows += bytes / this.#rowBytes;
  }

  #reduceWholeRows(who: string): void {
    const whole = this.#buffered - this.pendingBytes;
    if (whole === 0) return;
    this.#reduce(who, [this.#buffer], whole);
    this.#buffer.copyWithin(0, whole, this.#buffered);
    this.#buffered -= whole;
  }
}

// sort, argSort and topK: the first places of each line in one stable order.
import { checkOptions, describe, parseFlag } from '../common/options.js';
import { parseAxis } from '../common/shapes.js';
import { inExactOrder } from './dates.js';
import { newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { withGaps } from './gaps.js';
import { dtypeWithNan, hasMissingWords, parseTensor } from './tensor.js';
import type { DType, DTypeOf, ElementType, Input, MayHaveGaps, Result } from './types.js';
import type { Tensor } from './view.js';

export interface SortOptions {
  /** Negative ones count from the end. Default: -1. */
  axis?: number;
  /** NaN comes last either way. */
  descending?: boolean;
}

export interface TopKOptions {
  /** Negative ones count from the end. Default: -1. */
  axis?: number;
  /** `false` gives the least values, the least first. Default: `true`. */
  largest?: boolean;
}

/** Integers with missing values become float64, to have NaN. */
type SortedType<X> =
  | ElementType<DTypeOf<X>>
  | (DTypeOf<X> extends 'float32' | 'float16'
      ? never
      : true extends MayHaveGaps<X>
        ? 'float64'
        : never);

/** The first `k` places along `axis`, before it is known whether values or indices are wanted. */
class Order {
  readonly #x: Tensor;
  readonly #axis: number;
  readonly #k: number;

  constructor(
    private readonly who: string,
    input: Input,
    private readonly descending: boolean,
    axis: unknown = -1,
    k?: number,
  ) {
    this.#x = parseTensor(who, input);
    this.#axis = parseAxis(who, axis, this.#x.shape.length);
    const length = this.#x.shape[this.#axis];
    this.#k = k ?? length;
    if (this.#k > length) {
      throw new RangeError(`${who}: k is ${k}, but axis ${axis} has only ${length} elements`);
    }
  }

  newIndices(): Result<'int32'> {
    return this.#newResult('int32');
  }

  /** Returns the values, and fills `indices` too if it is given. */
  values(indices?: Result<'int32'>): Result<DType> {
    const { who } = this;
    const x = this.#x;
    if (!hasMissingWords(x)) {
      const values = this.#newResult(engineFor(who).resultType('max', dtypeWithNan(x)));
      this.fill(values, indices);
      return values;
    }
    const [words, present] = [this.#newResult(x.dtype), this.#newResult('bool')];
    this.fill(words, indices, present);
    return withGaps(who, words, present);
  }

  fill(values?: Result<DType>, indices?: Result<'int32'>, present?: Result<'bool'>): void {
    if (values && indices && this.#x.ticks) {
      this.fill(values);
      this.fill(undefined, indices);
      return;
    }
    const engine = engineFor(this.who);
    const module = engine.begin();
    engine.end(
      this.who,
      module.sort(
        engine.input(values ? this.#x : inExactOrder(this.#x)),
        this.#axis,
        this.#k,
        this.descending,
        values ? engine.output(values) : 0,
        indices ? engine.output(indices) : 0,
        present ? engine.output(present) : 0,
      ),
    );
  }

  #newResult<D extends DType>(dtype: D): Result<D> {
    const shape = [...this.#x.shape];
    shape[this.#axis] = this.#k;
    return newResult(this.who, dtype, shape);
  }
}

function wholeOrder(who: string, input: Input, options: SortOptions): Order {
  checkOptions(who, options, ['axis', 'descending']);
  return new Order(who, input, parseFlag(who, 'descending', options.descending), options.axis);
}

/** The values in order along one axis. Equal ones keep their order, and NaN comes last. */
export function sort<const X extends Input>(
  input: X,
  options: SortOptions = {},
): Result<SortedType<X>> {
  return withValue(wholeOrder('sort', input, options).values()) as Result<SortedType<X>>;
}

/** Where along the axis each value of `sort` came from. */
export function argSort(input: Input, options: SortOptions = {}): Result<'int32'> {
  const order = wholeOrder('argSort', input, options);
  const indices = order.newIndices();
  order.fill(undefined, indices);
  return withValue(indices);
}

/** The `k` greatest values along one axis, the greatest first, and where they lie. */
export function topK<const X extends Input>(
  input: X,
  k: number,
  options: TopKOptions = {},
): { values: Result<SortedType<X>>; indices: Result<'int32'> } {
  const who = 'topK';
  checkOptions(who, options, ['axis', 'largest']);
  if (!Number.isInteger(k) || k < 0) {
    throw new RangeError(`${who}: k must be a whole number from 0 up, got ${describe(k)}`);
  }
  const largest = parseFlag(who, 'largest', options.largest ?? true);
  const order = new Order(who, input, largest, options.axis, k);
  const indices = order.newIndices();
  const values = order.values(indices);
  return { values: withValue(values) as Result<SortedType<X>>, indices: withValue(indices) };
}

import { type Norm, parseNorm } from '../common/norms.js';
import { checkOptions, parseCorrection, parseFlag } from '../common/options.js';
import type { ReductionName } from '../common/reductions.js';
import { axisMask, reducedShape, sizeOf } from '../common/shapes.js';
import { inExactOrder, refuseDates } from './dates.js';
import { isTypedArray, newResult, withValue } from './dtypes.js';
import { type Engine, engineFor } from './engine.js';
import { withEmptyExtremes } from './gaps.js';
import { COMMON_OPTIONS, GIVES_INDEX, type OpRow, rowOf, TAKES_WEIGHTS } from './op-table.js';
import { isOrderOp, parseQuantiles, type QuantileOp, runQuantiles } from './quantiles.js';
import type { Gaps, InputFor, ReducedType, ReduceOp, ReduceOptions } from './reduce-types.js';
import { parseTensor, withWeights, withWhere } from './tensor.js';
import type { Countable, DType, DTypeOf, Input, Result, Single } from './types.js';
import { denseTensor, parseList, sliced, type Tensor, type View } from './view.js';

/** One op of a pass, and the result that it fills. */
export interface Target {
  op: ReductionName | 'count';
  parameter: number;
  result: Result<DType>;
}

/** Reduces `x` over the mask `axes`, for all the targets in one pass. `integers` is an IntegerRule. */
export function runReduction(
  who: string,
  x: Tensor,
  axes: number,
  targets: readonly Target[],
  weights?: View,
  integers = 0,
): void {
  const engine = engineFor(who);
  const module = engine.begin();
  const list = new Array<number>(3 * targets.length);
  for (let i = 0; i < targets.length; i++) {
    const { op, parameter, result } = targets[i];
    list[3 * i] = op === 'count' ? -1 : module.ReduceOp[op].value;
    list[3 * i + 1] = parameter;
    list[3 * i + 2] = engine.output(result);
  }
  engine.end(
    who,
    module.reduce(
      engine.input(x),
      axes,
      engine.list(list),
      weights ? engine.view(weights) : 0,
      integers,
    ),
  );
}

/** How many elements are present behind each output of a reduction over the mask `axes`. */
export function countPresent(who: string, x: Tensor, axes: number): Result<'float64'> {
  const result = newResult(who, 'float64', reducedShape(x.shape, axes, false));
  runReduction(who, x, axes, [{ op: 'count', parameter: 0, result }]);
  return result;
}

type Options = ReduceOptions<ReduceOp, Input | undefined>;

/** The arguments of one call, checked. */
class Request {
  readonly x: Tensor;
  readonly axes: number;
  readonly keepDims: boolean;
  readonly correction: number;
  readonly weights: Tensor | undefined;

  constructor(
    readonly engine: Engine,
    readonly who: string,
    x: Tensor,
    readonly options: Options,
  ) {
    const axes = isTypedArray(options.axes) ? parseList(who, 'axes', options.axes) : options.axes;
    this.axes = axisMask(who, axes, x.shape.length);
    this.keepDims = parseFlag(who, 'keepDims', options.keepDims);
    this.correction = parseCorrection(who, options.correction);
    const chosen = withWhere(who, x, options.where, this.axes);
    ({ x: this.x, weights: this.weights } = withWeights(who, chosen, options.weights, this.axes));
  }

  /** The op's part in the shared pass, or nothing for an op that must run `alone`. */
  target({ op }: OpRow): Target | undefined {
    refuseDates(this.who, this.x, op);
    if (isOrderOp(op) || (this.x.ticks && GIVES_INDEX.includes(op))) return undefined;
    if (op === 'norm') {
      const norm = this.norm();
      return norm.summedAxis === undefined
        ? { op: norm.op, parameter: norm.parameter, result: this.newResult('mean') }
        : undefined;
    }
    return { op, parameter: this.correction, result: this.newResult(this.weights ? 'mean' : op) };
  }

  /** Fills the result of each target, or replaces it by one that has room for NaN. */
  run(targets: readonly Target[]): void {
    const { who, x, axes } = this;
    if (targets.length > 0) runReduction(who, x, axes, targets, this.weights);
    if (x.masks.length === 0 && sizeOf(x.shape) > 0) return;
    for (const target of targets)
      target.result = withEmptyExtremes(who, target.op, target.result, () =>
        countPresent(who, x, axes),
      );
  }

  alone({ op }: OpRow): Result<DType> {
    if (op === 'norm') return this.matrixNorm();
    const { who, engine, x, axes } = this;
    if (!isOrderOp(op)) {
      const result = this.newResult(op);
      runReduction(who, inExactOrder(x), axes, [{ op, parameter: 0, result }]);
      return result;
    }
    const quantiles = parseQuantiles(who, op, this.options);
    const shape = [...quantiles.leading, ...reducedShape(x.shape, axes, this.keepDims)];
    const result = newResult(who, engine.resultType('mean', x.dtype), shape);
    runQuantiles(who, engine, quantiles, x, axes, result);
    return result;
  }

  private matrixNorm(): Result<DType> {
    const { who } = this;
    const { op, summedAxis = 0 } = this.norm();
    const result = this.newResult('mean');
    const summed = 2 ** summedAxis;
    const other = Math.log2(this.axes - summed);
    // The sums of an empty input are all alike, so one stands for any number.
    const x =
      sizeOf(this.x.shape) === 0 && this.x.shape[other] > 1 ? sliced(this.x, other, 0, 1) : this.x;
    const sums = newResult(who, result.dtype, reducedShape(x.shape, summed, true));
    runReduction(who, x, summed, [{ op: 'sumAbs', parameter: 0, result: sums }]);
    runReduction(who, denseTensor(sums.data, sums.dtype, sums.shape), this.axes, [
      { op, parameter: 0, result },
    ]);
    return result;
  }

  private norm(): Norm {
    const { ord = 'euclidean', axes } = this.options;
    return parseNorm(ord, axes, this.x.shape.length);
  }

  /** A zeroed result of the type that `op` gives. */
  private newResult(op: ReductionName | 'count'): Result<DType> {
    const dtype = op === 'count' ? 'float64' : this.engine.resultType(op, this.x.dtype);
    return newResult(this.who, dtype, reducedShape(this.x.shape, this.axes, this.keepDims));
  }
}

function reduceOne(name: ReduceOp, input: Input, options: Options): Result<DType> {
  const engine = engineFor('reduce');
  const row = rowOf(name);
  checkOptions(name, options, row.options);
  const request = new Request(engine, name, parseTensor(name, input, name === 'count'), options);
  const target = request.target(row);
  if (!target) return withValue(request.alone(row));
  request.run([target]);
  return withValue(target.result);
}

function reduceSeveral(
  given: readonly ReduceOp[],
  input: Input,
  options: Options,
): Record<string, Result<DType>> {
  const engine = engineFor('reduce');
  const names = [...new Set(given)];
  const rows = names.map((name) => rowOf(name));
  checkOptions('reduce', options, [
    ...new Set([...COMMON_OPTIONS, ...rows.flatMap((row) => row.options)]),
  ]);
  const unweighted =
    options.weights !== undefined && names.find((name) => !TAKES_WEIGHTS.includes(name));
  if (unweighted) {
    throw new TypeError(
      `reduce: ${unweighted} takes no weights; the ops that do are ${TAKES_WEIGHTS.join(', ')}`,
    );
  }
  const x = parseTensor(
    'reduce',
    input,
    names.every((name) => name === 'count'),
  );
  const request = new Request(engine, 'reduce', x, options);
  const targets = rows.map((row) => request.target(row));
  request.run(targets.filter((target) => target !== undefined));
  return Object.fromEntries(
    names.map((name, i) => [name, withValue(targets[i]?.result ?? request.alone(rows[i]))]),
  );
}

/** The quantiles need options with `q`. An op that could be any is checked only when it runs. */
type Given<Op, Options> = ReduceOp extends Op
  ? [options?: Options]
  : [Extract<Op, QuantileOp>] extends [never]
    ? [options?: Options]
    : [options: Options & { q: unknown }];

type AllAxes = { axes?: null; q?: number };

/** Reduces `input` over all its axes. */
export function reduce<
  Op extends ReduceOp,
  const X extends InputFor<Op>,
  W extends Input | undefined = undefined,
  Where extends Input | undefined = undefined,
>(
  op: Op,
  input: X,
  ...options: Given<Op, ReduceOptions<Op, W, Where> & AllAxes>
): Single<ReducedType<Op, DTypeOf<X>, W, Gaps<X, Where>>>;
/** Reduces `input` over `axes`. The result has data of its own. */
export function reduce<
  Op extends ReduceOp,
  const X extends InputFor<Op>,
  W extends Input | undefined = undefined,
  Where extends Input | undefined = undefined,
>(
  op: Op,
  input: X,
  ...options: Given<Op, ReduceOptions<Op, W, Where>>
): Result<ReducedType<Op, DTypeOf<X>, W, Gaps<X, Where>>>;
/** Runs several ops over all the axes of `input`, reading it once. */
export function reduce<
  Op extends ReduceOp,
  const X extends InputFor<Op>,
  W extends Input | undefined = undefined,
  Where extends Input | undefined = undefined,
>(
  ops: readonly Op[],
  input: X,
  ...options: Given<Op, ReduceOptions<Op, W, Where> & AllAxes>
): { [Name in Op]: Single<ReducedType<Name, DTypeOf<X>, W, Gaps<X, Where>>> };
/** Runs several ops over `axes`, reading `input` once. */
export function reduce<
  Op extends ReduceOp,
  const X extends InputFor<Op>,
  W extends Input | undefined = undefined,
  Where extends Input | undefined = undefined,
>(
  ops: readonly Op[],
  input: X,
  ...options: Given<Op, ReduceOptions<Op, W, Where>>
): { [Name in Op]: Result<ReducedType<Name, DTypeOf<X>, W, Gaps<X, Where>>> };
export function reduce(
  op: ReduceOp | readonly ReduceOp[],
  given: Countable,
  options: Options = {},
): unknown {
  const input = given as Input;
  return Array.isArray(op)
    ? reduceSeveral(op, input, options)
    : reduceOne(op as ReduceOp, input, options);
}

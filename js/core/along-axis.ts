// The functions that keep their input's shape, and work along one axis.
import { checkOptions, parseFlag, unknownOp } from '../common/options.js';
import { axisMask, parseAxis, sizeOf } from '../common/shapes.js';
import type { CoreModule } from '../loader/core.js';
import { refuseDates } from './dates.js';
import { isFloat, newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { withGaps } from './gaps.js';
import { dtypeWithNan, hasMissingWords, parseNumbers, parseTensor } from './tensor.js';
import type {
  DType,
  DTypeOf,
  ElementType,
  Input,
  MayHaveGaps,
  RealType,
  Result,
  TotalType,
} from './types.js';
import type { Tensor } from './view.js';

/** As in src/core/along_axis.h. */
export interface LineJob {
  op: keyof CoreModule['LineOp'];
  axes: number;
  exclusive?: boolean;
  reverse?: boolean;
  wraps?: boolean;
  present?: Result<'bool'>;
}

export function runAlongAxis(who: string, job: LineJob, x: Tensor, result: Result<DType>): void {
  const { op, axes, exclusive = false, reverse = false, wraps = false, present } = job;
  const engine = engineFor(who);
  const module = engine.begin();
  engine.end(
    who,
    module.alongAxis(
      module.LineOp[op],
      engine.input(x),
      axes,
      exclusive,
      reverse,
      wraps,
      engine.output(result),
      present ? engine.output(present) : 0,
    ),
  );
}

export interface ScanOptions<Exclusive extends boolean = boolean> {
  /** Negative ones count from the end. Default: none, and the input is flattened, as in NumPy. */
  axis?: number;
  /** Leaves each element out of its own total. */
  exclusive?: Exclusive;
  /** Runs from the end of the axis. */
  reverse?: boolean;
}

const SCANS = { sum: 'cumsum', prod: 'cumprod', max: 'cummax', min: 'cummin' } as const;
type ScanOp = keyof typeof SCANS;

/** Integers become float64 to have NaN: for a missing value, or for the extreme of no elements. */
// biome-ignore format: one case a line.
type ScanType<Op, X, Exclusive> =
  Op extends 'max' | 'min' ? ElementType<DTypeOf<X>> | (true extends MayHaveGaps<X> | Exclusive ? RealType<DTypeOf<X>> : never)
  : TotalType<DTypeOf<X>> | (true extends MayHaveGaps<X> ? RealType<DTypeOf<X>> : never);

/** Running sums, products, maxima or minima. */
export function scan<Op extends ScanOp, const X extends Input, Exclusive extends boolean = false>(
  op: Op,
  input: X,
  options: ScanOptions<Exclusive> = {},
): Result<ScanType<Op, X, Exclusive>> {
  const who = 'scan';
  if (!Object.hasOwn(SCANS, op)) throw unknownOp(who, op, Object.keys(SCANS));
  checkOptions(who, options, ['axis', 'exclusive', 'reverse']);
  const x = parseTensor(who, input);
  refuseDates(who, x, op);
  const rank = x.shape.length;
  const axis = options.axis == null ? undefined : parseAxis(who, options.axis, rank);
  const job = {
    op: SCANS[op],
    axes: axisMask(who, axis, rank),
    exclusive: parseFlag(who, 'exclusive', options.exclusive),
    reverse: parseFlag(who, 'reverse', options.reverse),
  };
  const startsEmpty = job.exclusive && (op === 'max' || op === 'min') && !isFloat(x.dtype);
  const hasGaps = startsEmpty || hasMissingWords(x);
  const dtype = engineFor(who).resultType(op, hasGaps ? x.dtype : dtypeWithNan(x));
  const result = newResult(who, dtype, axis === undefined ? [sizeOf(x.shape)] : [...x.shape]);
  const present = hasGaps ? newResult(who, 'bool', result.shape) : undefined;
  runAlongAxis(who, { ...job, present }, x, result);
  const filled = present ? withGaps(who, result, present) : result;
  return withValue(filled) as Result<ScanType<Op, X, Exclusive>>;
}

export interface SoftmaxOptions {
  /** Negative ones count from the end. Default: -1. */
  axis?: number;
}

function normalizer(op: 'softmax' | 'logSoftmax') {
  return <const X extends Input>(
    input: X,
    options: SoftmaxOptions = {},
  ): Result<RealType<DTypeOf<X>>> => {
    checkOptions(op, options, ['axis']);
    const x = parseNumbers(op, input);
    const axes = 2 ** parseAxis(op, options.axis ?? -1, x.shape.length);
    const result = newResult(op, engineFor(op).resultType('mean', x.dtype), [...x.shape]);
    runAlongAxis(op, { op, axes }, x, result);
    return withValue(result) as Result<RealType<DTypeOf<X>>>;
  };
}

/** e^x, scaled so that each line along the axis adds up to 1. */
export const softmax = normalizer('softmax');

/** The logarithm of `softmax`, accurate even where that underflows. */
export const logSoftmax = normalizer('logSoftmax');

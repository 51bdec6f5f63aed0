// The functions that keep their input's shape, and work along one axis.
import { checkOptions, parseFlag, unknownOp } from '../common/options.js';
import { axisMask, parseAxis, sizeOf } from '../common/shapes.js';
import type { CoreModule } from '../loader/core.js';
import { newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { withGaps } from './gaps.js';
import { hasMissingWords, parseTensor } from './tensor.js';
import type {
  BigDType,
  DType,
  DTypeOf,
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

export interface ScanOptions {
  /** Negative ones count from the end. Default: none, and the input is flattened, as in NumPy. */
  axis?: number;
  /** Leaves each element out of its own total. */
  exclusive?: boolean;
  /** Runs from the end of the axis. */
  reverse?: boolean;
}

/** Integers with missing values become float64, to have NaN. */
type ScanType<X> =
  | TotalType<DTypeOf<X>>
  | (DTypeOf<X> extends BigDType ? (true extends MayHaveGaps<X> ? 'float64' : never) : never);

const SCANS = { sum: 'cumsum', prod: 'cumprod' } as const;

/** Running sums or products. */
export function scan<const X extends Input>(
  op: keyof typeof SCANS,
  input: X,
  options: ScanOptions = {},
): Result<ScanType<X>> {
  const who = 'scan';
  if (!Object.hasOwn(SCANS, op)) throw unknownOp(who, op, Object.keys(SCANS));
  checkOptions(who, options, ['axis', 'exclusive', 'reverse']);
  const x = parseTensor(who, input);
  const rank = x.shape.length;
  const axis = options.axis == null ? undefined : parseAxis(who, options.axis, rank);
  const job = {
    op: SCANS[op],
    axes: axisMask(who, axis, rank),
    exclusive: parseFlag(who, 'exclusive', options.exclusive),
    reverse: parseFlag(who, 'reverse', options.reverse),
  };
  const dtype = engineFor(who).resultType(op, x.dtype);
  const result = newResult(who, dtype, axis === undefined ? [sizeOf(x.shape)] : [...x.shape]);
  const present = hasMissingWords(x) ? newResult(who, 'bool', result.shape) : undefined;
  runAlongAxis(who, { ...job, present }, x, result);
  return withValue(present ? withGaps(who, result, present) : result) as Result<ScanType<X>>;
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
    const x = parseTensor(op, input);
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

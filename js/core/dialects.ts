import type { Request } from '../../build/wasm/core.mjs';
import { checkOptions, classOf, describe } from '../common/options.js';
import type { ReductionName } from '../common/reductions.js';
import { reducedShape } from '../common/shapes.js';
import { runAlongAxis } from './along-axis.js';
import { newResult, parseDtype, withValue } from './dtypes.js';
import { engineFor, nameIn } from './engine.js';
import { runReduction } from './reduce.js';
import { parseNumbers } from './tensor.js';
import type { DType, Input, Result } from './types.js';
import { denseTensor, parseShape, type Tensor } from './view.js';

export type Dialect = 'onnx' | 'webnn' | 'paddle' | 'mnn' | 'nnapi';

type Scalar = number | bigint | boolean;

/** An op as another framework spells it. */
export interface ForeignOp {
  dialect: Dialect;
  /** The framework's name for it; in MNN and NNAPI, its number will also do. */
  op: string | number;
  /** For ONNX. Default: the latest. */
  opset?: number | bigint | null;
  /** The op's attributes or options, with any axis inputs among them. */
  attrs?: Record<
    string,
    Scalar | string | ArrayLike<Scalar> | readonly string[] | null | undefined
  >;
}

/** What an op means, whichever framework it came from. */
export interface CanonicalRequest {
  /** An op of `reduce`, or one of the three that keep the input's shape. */
  op: Exclude<ReductionName, 'powerNorm'> | 'cumsum' | 'softmax' | 'logSoftmax';
  /** Ascending, from 0. An empty list means no axis. */
  axes: number[];
  keepDims: boolean;
  outputShape: number[];
  outputDtype: DType;
  /** Present for `cumsum`. */
  exclusive?: boolean;
  reverse?: boolean;
  /** Present for MNN's ANY of int32, where only values above zero are true. */
  positiveOnly?: true;
  /** Present for MNN's MEAN of int32, which truncates after each run of neighbouring axes. */
  stepwise?: true;
  /** Present for NNAPI's MEAN of quantised codes, which rounds to the nearest and down on a tie. */
  quantized?: true;
}

function isScalar(value: unknown): value is Scalar {
  return typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
}

/** Far above any list of axes, and far below what would strain the heap. */
const MAX_LENGTH = 4096;

function checkLength<T extends { length: number }>(who: string, name: string, value: T): T {
  if (value.length <= MAX_LENGTH) return value;
  throw new RangeError(`${who}: ${name} has a length of ${value.length}, above ${MAX_LENGTH}`);
}

function parseAttribute(who: string, name: string, value: unknown): string | number[] {
  if (isScalar(value)) return [Number(value)];
  if (typeof value === 'string') return checkLength(who, name, value);
  if (classOf(value).endsWith('Array')) {
    const items = Array.from(checkLength(who, name, value as ArrayLike<unknown>));
    if (items.every(isScalar)) return items.map(Number);
    // Only attributes that have no effect are lists of text, so a summary will do for a refusal.
    if (items.every((item) => typeof item === 'string')) return `${items[0].slice(0, 40)}, ...`;
  }
  throw new TypeError(
    `${who}: ${name} must be a number, a flag, a string or a list of numbers, got ${describe(value)}`,
  );
}

function translate(
  who: string,
  foreign: ForeignOp,
  dtype: DType,
  shape: readonly number[],
): Request {
  const exports = engineFor(who).begin();
  checkOptions(who, foreign, ['dialect', 'op', 'opset', 'attrs']);
  // Parsers of ONNX files give it as an int64.
  const opset =
    typeof foreign.opset === 'bigint' ? Number(foreign.opset) : (foreign.opset ?? undefined);
  if (opset !== undefined && (typeof opset !== 'number' || opset !== (opset | 0))) {
    throw new TypeError(`${who}: opset must be an integer, got ${describe(opset)}`);
  }
  const attrs = foreign.attrs ?? {};
  if (classOf(attrs) !== 'Object') {
    throw new TypeError(`${who}: attrs must be an object, got ${describe(attrs)}`);
  }
  const request = exports.translate(
    checkLength(who, 'dialect', String(foreign.dialect)),
    checkLength(who, 'op', String(foreign.op)),
    opset,
    checkLength(who, 'attrs', Object.entries(attrs))
      .filter(([, value]) => value != null)
      .map(([name, value]) => [checkLength(who, 'a name', name), parseAttribute(who, name, value)]),
    exports.DType[dtype],
    shape,
  );
  if (request.problem) throw new TypeError(`${who}: ${request.problem}`);
  return request;
}

/** Says what `foreign` does to an input of this shape and type (default float32), without running it. */
export function canonicalRequest(
  foreign: ForeignOp,
  input: Input | { shape: readonly number[]; dtype?: DType },
): CanonicalRequest {
  const who = 'canonicalRequest';
  const engine = engineFor(who);
  const { shape, dtype } =
    classOf(input) === 'Object' && 'shape' in input && !('data' in input && input.data)
      ? {
          shape: parseShape(who, 'shape', input.shape),
          dtype: parseDtype(who, input.dtype ?? 'float32'),
        }
      : parseNumbers(who, input as Input);
  const request = translate(who, foreign, dtype, shape);
  const { DType, IntegerRule, LineOp, ReduceOp } = engine.exports;
  const op = request.lineOp ? nameIn(LineOp, request.lineOp) : nameIn(ReduceOp, request.op);
  return {
    op: op as CanonicalRequest['op'],
    axes: [...shape.keys()].filter((axis) => request.axes & (1 << axis)),
    keepDims: request.keepDims,
    outputShape: [...request.outputShape],
    outputDtype: nameIn(DType, request.outputType),
    ...(op === 'cumsum' && { exclusive: request.exclusive, reverse: request.reverse }),
    ...(request.positiveOnly && { positiveOnly: true }),
    ...(request.stepwise && { stepwise: true }),
    ...(request.integers === IntegerRule.quantize && { quantized: true }),
  };
}

function runAsReduction(who: string, request: Request, input: Tensor, result: Result<DType>): void {
  const op = request.positiveOnly ? 'max' : nameIn(engineFor(who).exports.ReduceOp, request.op);
  const run = (x: Tensor, axes: number, result: Result<DType>): Tensor => {
    runReduction(who, x, axes, [{ op, parameter: 0, result }], undefined, request.integers.value);
    return denseTensor(result.data, result.dtype, result.shape);
  };
  let x = input;
  let { axes } = request;
  while (request.stepwise) {
    // Adding the lowest bit carries through the first run of bits, and clears it.
    const later = ((axes + (axes & -axes)) & axes) >>> 0;
    if (later === 0) break;
    x = run(x, axes - later, newResult(who, x.dtype, reducedShape(x.shape, axes - later, true)));
    axes = later;
  }
  run(x, axes, result);
  if (request.positiveOnly)
    (result.data as Int32Array).forEach((max, i, data) => {
      data[i] = Number(max > 0);
    });
}

/** Completes a result of float16 bits, in the class that the input came in. */
function asHalves(who: string, bits: Result<'float16'>, input: Tensor): Result<'float16'> {
  if (bits.data.length === 1) {
    const value = newResult(who, 'float64', []);
    engineFor(who).copy(who, denseTensor(bits.data, 'float16', []), value);
    bits.value = value.data[0];
  }
  const Halves = Reflect.get(globalThis, 'Float16Array');
  return classOf(input.data) === 'Float16Array'
    ? { ...bits, data: new Halves(bits.data.buffer) }
    : bits;
}

/** Runs `foreign` on `input`, with its framework's defaults, output shape and output type. */
export function runOp(foreign: ForeignOp, input: Input): Result<DType> {
  const who = 'runOp';
  const { DType, LineOp } = engineFor(who).exports;
  const x = parseNumbers(who, input);
  if (x.masks.length > 0)
    throw new TypeError(`${who}: the input has missing values, which no framework's op takes`);
  const request = translate(who, foreign, x.dtype, x.shape);
  const result = newResult(who, nameIn(DType, request.outputType), [...request.outputShape]);
  const { lineOp, axes, exclusive, reverse } = request;
  if (lineOp)
    runAlongAxis(
      who,
      { op: nameIn(LineOp, lineOp), axes, exclusive, reverse, wraps: true },
      x,
      result,
    );
  else runAsReduction(who, request, x, result);
  return result.dtype === 'float16' ? asHalves(who, result, x) : withValue(result);
}

import { badOption, checkOptions, describe } from '../common/options.js';
import { show } from '../common/shapes.js';
import { isDate } from './dates.js';
import { allocate, isTypedArray, newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { toFloats } from './gaps.js';
import { runReduction } from './reduce.js';
import { parseTensor, withWeights, withWhere } from './tensor.js';
import type { DType, Input, Result } from './types.js';
import { denseTensor, type Tensor } from './view.js';

export interface HistogramOptions {
  /** How many of equal width, or a list of their edges. Default: 10. */
  bins?: number | ArrayLike<number> | readonly Date[] | Result;
  /** The first and the last edge of equal bins. Default: the least and the greatest value. */
  range?: readonly [number, number] | ArrayLike<number | Date>;
  /** Leaves out the elements where it is false or zero. Of the input's rank, with 1 where it repeats. */
  where?: Input;
  /** What each element adds to its bin, in place of 1. Shaped like `where`. */
  weights?: Input;
}

export interface Histogram {
  /** Bin i holds the values from `edges[i]` up to `edges[i + 1]`, which only the last bin includes. */
  counts: Result<'float64'>;
  edges: Result<'float64'>;
}

const who = 'histogram';
const MAX_BINS = 2 ** 24;

function checkBins(bins: number): void {
  if (Number.isInteger(bins) && bins >= 1 && bins <= MAX_BINS) return;
  throw new RangeError(`${who}: there must be from 1 to ${MAX_BINS} bins, got ${bins}`);
}

function parseEdges(given: unknown): Result<'float64'> {
  if (typeof given !== 'object') throw badOption(who, 'bins', 'a number or a list of edges', given);
  const list = parseTensor(`${who}: bins`, given as Input);
  if (list.shape.length !== 1 || list.shape[0] < 2) {
    throw new RangeError(`${who}: bins must list two or more edges, got shape ${show(list.shape)}`);
  }
  checkBins(list.shape[0] - 1);
  const { floats: edges, rounded } = toFloats(who, list);
  if (rounded !== undefined)
    throw new RangeError(`${who}: edges are float64, which would round the edge ${rounded}`);
  const bad = edges.data.findIndex((edge, i, all) => !(edge >= all[Math.max(i - 1, 0)]));
  if (bad < 0) return edges;
  throw new RangeError(`${who}: the edges must rise, but bins[${bad}] is ${edges.data[bad]}`);
}

function parseRange(range: unknown): [number, number] {
  const isPair = (Array.isArray(range) || isTypedArray(range)) && range.length === 2;
  if (!isPair) throw badOption(who, 'range', 'a list of two numbers or Dates', range);
  const [low, high] = Array.from(range as unknown[], (end) => (isDate(end) ? end.getTime() : end));
  if (typeof low !== 'number' || typeof high !== 'number')
    throw badOption(
      who,
      'range',
      'a list of two numbers or Dates',
      typeof low === 'number' ? high : low,
    );
  if (Number.isFinite(low) && Number.isFinite(high) && low <= high) return [low, high];
  throw new RangeError(
    `${who}: range must be finite and rise, got [${describe(low)}, ${describe(high)}]`,
  );
}

/** NaN falls in no bin, so it has no say in the range. */
function rangeOf(x: Tensor): [number, number] {
  const targets = (['nanMin', 'nanMax', 'count'] as const).map((op) => {
    const dtype = op === 'count' ? 'float64' : engineFor(who).resultType(op, x.dtype);
    return { op, parameter: 0, result: newResult(who, dtype, []) };
  });
  runReduction(who, x, 2 ** x.shape.length - 1, targets);
  const [least, greatest, count] = targets.map(({ result }) => result.data[0]);
  if (count === 0 || !(least <= greatest)) return [0, 1];
  // A 64-bit integer may round inwards, and must not be left outside.
  let [low, high] = [Number(least), Number(greatest)];
  if (low > least) low -= Math.abs(low) * Number.EPSILON;
  if (high < greatest) high += Math.abs(high) * Number.EPSILON;
  if (Number.isFinite(low) && Number.isFinite(high)) return [low, high];
  throw new RangeError(
    `${who}: the values run from ${low} to ${high}. Give a finite range, or a list of edges.`,
  );
}

type Edges = Result<'float64'>['data'];

/** As NumPy spaces them, except that a width beyond float64's range is no error. */
function spaced(bins: number, low: number, high: number): Edges {
  // The width must not overflow, and the step must not lose digits as a denormal.
  const scale = !Number.isFinite(high - low) ? 2 : high - low < 2 ** -960 ? 2 ** -100 : 1;
  const step = (high / scale - low / scale) / bins;
  const edges = allocate(who, 'float64', bins + 1);
  for (let i = 0; i < bins; i++) edges[i] = (low / scale + i * step) * scale;
  edges[bins] = high;
  return edges;
}

function isRising(edges: Edges): boolean {
  for (let i = 1; i < edges.length; i++) {
    if (!(edges[i] > edges[i - 1])) return false;
  }
  return Number.isFinite(edges[0]) && Number.isFinite(edges.at(-1));
}

/**
 * Rounds edges to a narrow float, as NumPy does, so that a float32 0.7 reaches the edge 0.7. They stay as
 * they are if that type cannot keep them apart.
 */
function inTypeOfData(edges: Edges, dtype: DType): Edges {
  if (dtype !== 'float32' && dtype !== 'float16') return edges;
  const engine = engineFor(who);
  const narrow = engine.dense(who, denseTensor(edges, 'float64', [edges.length]), dtype).data;
  const rounded = toFloats(who, denseTensor(narrow, dtype, [edges.length])).floats.data;
  return isRising(rounded) ? rounded : edges;
}

function evenEdges(x: Tensor, bins: number, range: unknown): Edges {
  const [low, high] = range === undefined ? rangeOf(x) : parseRange(range);
  const widened = (margin: number): Edges =>
    spaced(
      bins,
      Math.max(low - margin, -Number.MAX_VALUE),
      Math.min(high + margin, Number.MAX_VALUE),
    );
  const edges = low === high ? widened(0.5) : spaced(bins, low, high);
  if (isRising(edges)) return inTypeOfData(edges, x.dtype);
  if (range !== undefined && low < high) {
    throw new RangeError(
      `${who}: range [${low}, ${high}] is too narrow for float64 to cut into ${bins} bins`,
    );
  }
  // This margin makes each bin at least two float64s wide.
  const magnitude = Math.max(Math.abs(low), Math.abs(high));
  return widened(2 * bins * Math.max(magnitude * Number.EPSILON, Number.MIN_VALUE));
}

function edgesFor(x: Tensor, { bins = 10, range }: HistogramOptions): Result<'float64'> {
  if (typeof bins === 'number') {
    checkBins(bins);
    return { data: evenEdges(x, bins, range), shape: [bins + 1], dtype: 'float64' };
  }
  const edges = parseEdges(bins);
  if (range === undefined) return edges;
  throw new TypeError(`${who}: give either a range or a list of edges, not both`);
}

/** Counts all the elements of `input` into bins. NaN, and what lies outside the edges, is in none. */
export function histogram(input: Input, options: HistogramOptions = {}): Histogram {
  const engine = engineFor(who);
  checkOptions(who, options, ['bins', 'range', 'where', 'weights']);
  const chosen = withWhere(who, parseTensor(who, input), options.where, -1);
  const { x, weights } = withWeights(who, chosen, options.weights, -1);
  const edges = edgesFor(x, options);
  const counts = newResult(who, 'float64', [edges.data.length - 1]);
  const module = engine.begin();
  engine.end(
    who,
    module.histogram(
      engine.input(x),
      weights ? engine.view(weights) : 0,
      engine.view(denseTensor(edges.data, 'float64', edges.shape)),
      engine.output(counts),
    ),
  );
  return { counts: withValue(counts), edges };
}

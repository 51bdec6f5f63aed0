// The kinds of data that real inputs bring, and that a kernel could have a slow path for.
import * as tf from '@tensorflow/tfjs';
import * as ops from 'lanefold/ops';
import * as exact from '../../test/js/float64-reference.mjs';
import { tensorTrial } from '../contenders/tfjs.js';
import { type LoadedWorkload, load, type Op } from '../contenders/workload.js';
import { uniform } from '../data.js';
import type { Job, Numbers } from '../harness/job.js';
import { reference, TOLERANCES, workloadTrial } from './workloads.js';

/** Gives a value from the plain one, and a number in [0, 1) drawn for it and one for its line. */
type Kind = (plain: number, draw: number, lineDraw: number) => number;

const replacing =
  (by: number, share: number): Kind =>
  (plain, draw) =>
    draw < share ? by : plain;
const replacingLines =
  (by: number): Kind =>
  (plain, _, lineDraw) =>
    lineDraw < 0.5 ? by : plain;
const below =
  (bound: number): Kind =>
  (_, draw) =>
    draw * bound;

const KINDS: Record<string, Kind> = {
  gaps: replacing(NaN, 0.1),
  'few gaps': replacing(NaN, 0.001),
  'gap lines': replacingLines(NaN),
  masks: replacing(-Infinity, 0.5),
  'masked lines': replacingLines(-Infinity),
  zeros: replacing(0, 0.5),
  'zero lines': replacingLines(0),
  fractions: below(1),
  tiny: below(1e-25),
  denormal: below(1e-38),
  huge: below(1e30),
  greatest: below(3e38),
};

/** Long rows, wide columns, short rows and narrow columns. */
const LAYOUTS = [
  [512, 1024],
  [65536, 8],
].flatMap((shape) => [1, 0].map((axis) => ({ shape, axes: [axis] })));

/** Rewrites a matrix, whose lines run along the axis of the op. */
function ofKind(kind: Kind, plain: LoadedWorkload): LoadedWorkload {
  const [[rows, columns], [axis]] = [plain.shape, plain.axes];
  const lineDraws = uniform(plain.shape[1 - axis], 3);
  const input = uniform(rows * columns, 2);
  for (let row = 0, i = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++, i++) {
      input[i] = kind(plain.input[i], input[i], lineDraws[axis === 0 ? column : row]);
    }
  }
  return { ...plain, input };
}

type Spelling = (x: tf.Tensor, axis: number) => tf.Tensor;

interface Subject {
  /** The op whose plain input suits it. */
  like: Op;
  /** For an op that meets only stock: other libraries lack it, or take up to seconds. */
  spellings?: [ours: Spelling, stock: Spelling];
  expected(workload: LoadedWorkload): Numbers;
}

const { REFERENCES } = exact;
const reducing = (op: keyof typeof REFERENCES) => (lines: exact.Lines) =>
  exact.reduceLines(lines, REFERENCES[op]);
const mapping = (map: typeof exact.cumsum) => (lines: exact.Lines) => exact.mapLines(lines, map);

/** TF.js has these for the last axis only. */
const viaLastAxis =
  (op: (x: tf.Tensor) => tf.Tensor): Spelling =>
  (x, axis) =>
    axis === 1 ? op(x) : op(x.transpose()).transpose();

function stockNanMean(x: tf.Tensor, axis: number): tf.Tensor {
  const isNumber = x.equal(x);
  return x.where(isNumber, tf.fill(x.shape, 0)).sum(axis).div(isNumber.toFloat().sum(axis));
}

const plain = (op: Op): Subject => ({ like: op, expected: reference });
const compound = (ours: Spelling, stock: Spelling, expected: Subject['expected']): Subject => ({
  like: 'softmax',
  spellings: [ours, stock],
  expected,
});

// biome-ignore format: one op a line
const SUBJECTS: Record<string, Subject> = {
  ...Object.fromEntries((['sum', 'mean', 'prod', 'max', 'argmax'] as const).map((op) => [op, plain(op)])),
  cumsum: { like: 'cumsum', spellings: [tf.cumsum, tf.cumsum], expected: reference },
  cumprod: { like: 'prod', spellings: [tf.cumprod, tf.cumprod], expected: mapping(exact.cumprod) },
  norm: compound((x, axis) => ops.norm(x, 2, axis), (x, axis) => x.square().sum(axis).sqrt(), reducing('norm')),
  std: compound(ops.std, (x, axis) => tf.moments(x, axis).variance.sqrt(), reducing('std')),
  nanMean: compound(ops.nanMean, stockNanMean, reducing('nanMean')),
  nanMax: compound(ops.nanMax, (x, axis) => tf.where(x.isNaN(), tf.fill(x.shape, -Infinity), x).max(axis), reducing('nanMax')),
  logSumExp: compound(ops.logSumExp, tf.logSumExp, reducing('logSumExp')),
  softmax: compound(ops.softmax, viaLastAxis(tf.softmax), mapping(exact.softmax)),
  logSoftmax: compound(ops.logSoftmax, viaLastAxis(tf.logSoftmax), mapping(exact.logSoftmax)),
};

function job(name: string, group: string, { shape, axes }: (typeof LAYOUTS)[number]): Job {
  const { like, spellings, expected } = SUBJECTS[name];
  const onPlain = () => load({ op: like, dtype: 'float32', shape, axes });
  const onKind = () => ofKind(KINDS[group], onPlain());
  return {
    name: `${name}, [${shape}], axis ${axes}, ${group}`,
    group,
    setUp(contender) {
      if (spellings && !['lanefold', 'plain data', 'wasm'].includes(contender)) return undefined;
      const workload = contender === 'plain data' ? onPlain() : onKind();
      if (!spellings) return workloadTrial(workload, contender);
      const [spelling, x] = [
        spellings[contender === 'wasm' ? 1 : 0],
        tf.tensor(workload.input, shape),
      ];
      return tensorTrial(() => tf.tidy(() => spelling(x, axes[0])));
    },
    expected: () => [Float32Array.from(expected(onKind()))],
    ...TOLERANCES,
  };
}

export const jobs = Object.keys(SUBJECTS).flatMap((name) =>
  LAYOUTS.flatMap((layout) => Object.keys(KINDS).map((kind) => job(name, kind, layout))),
);

// Long sums, whose errors are compared and whose times are not.
import * as tf from '@tensorflow/tfjs';
import { REFERENCES, reduceLines } from '../../test/js/float64-reference.mjs';
import { tensorTrial } from '../contenders/tfjs.js';
import { uniform } from '../data.js';
import type { Job } from '../harness/job.js';

const { sum, mean, variance } = REFERENCES;

const LENGTHS = [100, 10_000, 1_000_000];
const UNIT = 2 ** -24;

interface Problem {
  name: string;
  input(count: number): Float32Array;
  compute(x: tf.Tensor, axis: number): tf.Tensor;
  exact(row: Float64Array): number;
  /** What lanefold promises, in units. */
  bound?: number;
  /** A length for rows alone, where stock's error is at its worst. */
  longest?: number;
}

const random = (count: number) => uniform(count, 1);
const constant = (count: number) => new Float32Array(count).fill(0.1);
const lastOfCumsum: Problem['compute'] = (x, axis) =>
  tf.gather(tf.cumsum(x, axis), [x.shape[axis] - 1], axis);

const PROBLEMS: Problem[] = [
  {
    name: 'sum of random values',
    input: random,
    compute: tf.sum,
    exact: sum,
    bound: 8,
    longest: 2 ** 25,
  },
  { name: 'sum of 0.1s', input: constant, compute: tf.sum, exact: sum, bound: 8, longest: 2 ** 25 },
  {
    name: 'mean of 0.1s',
    input: constant,
    compute: tf.mean,
    exact: mean,
    bound: 8,
  },
  { name: 'last of cumsum of 0.1s', input: constant, compute: lastOfCumsum, exact: sum, bound: 8 },
  {
    name: 'tf.moments variance in [1000, 1001)',
    input: (count) => uniform(count, 1, 1000, 1001),
    compute: (x, axis) => tf.moments(x, axis).variance,
    exact: variance,
  },
];

function job(problem: Problem, length: number, axis: number): Job {
  const outputs = Math.max(1, Math.min(16, Math.floor(2e6 / length)));
  const shape = axis === 1 ? [outputs, length] : [length, outputs];
  const input = () => problem.input(outputs * length);
  return {
    name: `${problem.name}, ${axis ? 'rows' : 'columns'} of ${length.toLocaleString('en')}`,
    setUp() {
      const x = tf.tensor(input(), shape);
      return tensorTrial(() => tf.tidy(() => problem.compute(x, axis)));
    },
    expected: () => [reduceLines({ input: input(), shape, axes: [axis] }, problem.exact)],
    tolerance: problem.bound && problem.bound * UNIT,
  };
}

export const jobs = PROBLEMS.flatMap((problem) => [
  ...LENGTHS.concat(problem.longest ?? []).map((length) => job(problem, length, 1)),
  ...LENGTHS.map((length) => job(problem, length, 0)),
]);

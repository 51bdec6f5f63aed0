// Correlation matrices, and scores of many rows against many. Each ends in JS numbers.
import * as core from 'lanefold/core';
import { fromNumpy, loadNumpy, type NdArray, type Numpy, toNumpy } from '../contenders/numpy.js';
import { uniform } from '../data.js';
import { type Job, plainTrial } from '../harness/job.js';

type Floats = Float32Array | Float64Array;

interface Algebra extends Numpy {
  corrcoef(x: NdArray, y: undefined, rowsAreVariables: boolean): NdArray;
  inner(a: NdArray, b: NdArray): NdArray;
}

const COLUMNS = 64;

/** Columns that lie around 100, and have a part in common. */
function makeTable(rows: number, dtype: 'float32' | 'float64'): Floats {
  const [data, common] = [uniform(rows * COLUMNS, 1, 100, 101), uniform(rows, 2)];
  for (let i = 0; i < data.length; i++) data[i] += common[Math.floor(i / COLUMNS)];
  return dtype === 'float32' ? data : new Float64Array(data);
}

/** The whole matrix, from a function for the pairs up to the diagonal. */
const symmetric = (of: (i: number, j: number) => number): Float64Array =>
  Float64Array.from({ length: COLUMNS * COLUMNS }, (_, at) => {
    const [i, j] = [Math.floor(at / COLUMNS), at % COLUMNS];
    return of(Math.max(i, j), Math.min(i, j));
  });

function correlateByLoop(data: Floats): Float64Array {
  const rows = data.length / COLUMNS;
  const [totals, row] = [new Float64Array(COLUMNS), new Float64Array(COLUMNS)];
  const sums = new Float64Array(COLUMNS * COLUMNS);
  for (let at = 0; at < data.length; at += COLUMNS) {
    for (let i = 0; i < COLUMNS; i++) totals[i] += data[at + i];
  }
  for (let at = 0; at < data.length; at += COLUMNS) {
    for (let i = 0; i < COLUMNS; i++) {
      const x = data[at + i] - totals[i] / rows;
      row[i] = x;
      for (let j = 0; j <= i; j++) sums[i * COLUMNS + j] += x * row[j];
    }
  }
  const sum = (i: number, j: number) => sums[i * COLUMNS + j];
  return symmetric((i, j) => sum(i, j) / Math.sqrt(sum(i, i) * sum(j, j)));
}

/** One pass with six sums for each pair, of the distances from the first row. */
function correlateGapsByLoop(data: Floats, present: Uint8Array): Float64Array {
  const sums = new Float64Array(6 * COLUMNS * COLUMNS);
  for (let at = 0; at < data.length; at += COLUMNS) {
    for (let i = 0; i < COLUMNS; i++) {
      if (!present[at + i]) continue;
      const x = data[at + i] - data[i];
      for (let j = 0; j <= i; j++) {
        if (!present[at + j]) continue;
        const y = data[at + j] - data[j];
        const pair = 6 * (i * COLUMNS + j);
        sums[pair]++;
        sums[pair + 1] += x;
        sums[pair + 2] += y;
        sums[pair + 3] += x * x;
        sums[pair + 4] += y * y;
        sums[pair + 5] += x * y;
      }
    }
  }
  return symmetric((i, j) => {
    const [n, x, y, xx, yy, xy] = sums.subarray(6 * (i * COLUMNS + j));
    return (n * xy - x * y) / Math.sqrt((n * xx - x * x) * (n * yy - y * y));
  });
}

const matrix = (rows: number, dtype: 'float32' | 'float64', hasGaps = false): Job => ({
  name: `correlation, ${rows.toLocaleString('en')} × ${COLUMNS} ${dtype}${hasGaps ? ', 5% missing' : ''}`,
  async setUp(contender) {
    if (contender === 'numpy-ts' && hasGaps) return undefined;
    const [data, shape] = [makeTable(rows, dtype), [rows, COLUMNS]];
    const present = hasGaps ? new Uint8Array(uniform(data.length, 3, 0, 20)) : undefined;
    if (contender === 'plain loop')
      return plainTrial(() =>
        present ? correlateGapsByLoop(data, present) : correlateByLoop(data),
      );
    if (contender === 'numpy-ts') {
      const np = (await loadNumpy()) as Algebra;
      const x = toNumpy(np, data, shape, dtype);
      const trial = plainTrial(() => fromNumpy(np.corrcoef(x, undefined, false)));
      return { ...trial, dispose: () => x.dispose() };
    }
    await core.init();
    const where = present && { data: present, shape };
    return plainTrial(() => core.correlation({ data, shape }, { where }).data);
  },
  tolerance: 1e-6,
  peerTolerance: 1e-3,
});

const DEPTH = 384;

function scoreByLoop(a: Float32Array, b: Float32Array, isCosine: boolean): Float32Array {
  const dot = (x: Float32Array, i: number, y: Float32Array, j: number) => {
    let sum = 0;
    for (let k = 0; k < DEPTH; k++) sum += x[i * DEPTH + k] * y[j * DEPTH + k];
    return sum;
  };
  const [us, vs] = [a, b].map((x) =>
    Float64Array.from({ length: x.length / DEPTH }, (_, i) =>
      isCosine ? Math.sqrt(dot(x, i, x, i)) || 1 : 1,
    ),
  );
  const scores = new Float32Array(us.length * vs.length);
  for (let i = 0; i < us.length; i++) {
    for (let j = 0; j < vs.length; j++)
      scores[i * vs.length + j] = dot(a, i, b, j) / (us[i] * vs[j]);
  }
  return scores;
}

const scores = (op: 'inner' | 'cosine', rows: number, others: number, hasZeros = false): Job => ({
  name: `${op}, ${rows.toLocaleString('en')} rows by ${others}${hasZeros ? ', 1% zeros' : ''}`,
  async setUp(contender) {
    const [a, b] = [rows, others].map((count, seed) => ({
      data: uniform(count * DEPTH, seed, -1, 1),
      shape: [count, DEPTH],
    }));
    for (let row = 0; hasZeros && row < rows; row += 100)
      a.data.fill(0, row * DEPTH, (row + 1) * DEPTH);
    if (contender === 'plain loop')
      return plainTrial(() => scoreByLoop(a.data, b.data, op === 'cosine'));
    if (contender === 'numpy-ts') {
      if (op === 'cosine') return undefined;
      const np = (await loadNumpy()) as Algebra;
      const [x, y] = [a, b].map(({ data, shape }) => toNumpy(np, data, shape, 'float32'));
      return plainTrial(() => fromNumpy(np.inner(x, y)));
    }
    await core.init();
    return plainTrial(() => (op === 'cosine' ? core.cosine : core.inner)(a, b).data);
  },
  tolerance: 1e-5,
});

export const jobs = [
  matrix(2e5, 'float32'),
  matrix(2e6, 'float32'),
  matrix(2e5, 'float64'),
  matrix(2e5, 'float32', true),
  matrix(2e5, 'float64', true),
  scores('inner', 1000, 500),
  scores('inner', 10000, 500),
  scores('cosine', 1000, 500),
  scores('cosine', 10000, 1),
  scores('cosine', 10000, 1, true),
];

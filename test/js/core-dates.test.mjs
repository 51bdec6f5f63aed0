// Dates give what their milliseconds give, or are refused by name.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import * as f from '@uwdata/flechette';
import * as core from 'lanefold/core';
import { columnsOf } from './arrow-support.mjs';
import { uniform } from './core-support.mjs';

const { Accumulator, argSort, groupBy, histogram, hold, reduce, topK } = core;
before(() => core.init());

const DAY = 864e5;
const SUMMARIES = ['min', 'max', 'mean', 'std', 'variance', 'nanMin', 'nanMean'];
const withNulls = (items) => items.map((x, i) => (i % 7 === 0 ? null : x));
const toDates = (times) => times.map((time) => (time === null ? null : new Date(time)));
const DAYS = withNulls(Array.from(uniform(Int32Array, 40, -20_000, 30_000), (day) => day * DAY));

function answers(x) {
  const where = DAYS.map((_, row) => row % 5 > 0);
  return [
    reduce([...SUMMARIES, 'median', 'argMin', 'lastArgmax', 'count'], x),
    reduce('nanQuantile', x, { q: [0.1, 0.9], where }),
    groupBy(['nanMax', 'nanMedian', 'std', 'count'], x, where),
    core.sort(x),
    argSort(x, { descending: true }),
    topK(x, 3),
    histogram(x, { bins: 4 }),
    SUMMARIES.map((op) => new Accumulator(op).add(x).result()),
  ];
}

test('Dates in arrays, views and held inputs are their milliseconds', () => {
  for (const times of [DAYS, DAYS.with(3, Number.NaN)]) {
    const dates = toDates(times);
    const backwards = { data: dates.toReversed(), shape: [40], strides: [-1], offset: 39 };
    const foreign = runInNewContext(`(${toDates})(times)`, { times });
    for (const x of [dates, backwards, hold(dates), foreign]) {
      assert.deepEqual(answers(x), answers(times));
      assert.throws(() => reduce('sum', x), /no meaning for dates/);
    }
  }
  assert.deepEqual(
    [...reduce('max', [toDates([1, 5]), toDates([3, null])], { axes: 0 }).data],
    [3, 5],
  );
});

test("Arrow's dates and timestamps of every unit are milliseconds", () => {
  const stamps = Object.values(f.TimeUnit).map((unit) => f.timestamp(unit, 'Asia/Tokyo'));
  for (const type of [f.dateDay(), f.dateMillisecond(), ...stamps, f.dictionary(f.dateDay())]) {
    for (const column of columnsOf(DAYS, type, { useDate: true })) {
      assert.deepEqual(answers(column), answers(DAYS), JSON.stringify(type));
      assert.throws(() => reduce('sum', column), /no meaning for dates/);
    }
    const slice = columnsOf(DAYS, type)[2].slice(9, 30);
    assert.deepEqual(core.sort(slice), core.sort(DAYS.slice(9, 30)));
  }
});

/** The last of `columnsOf`, with exactly these counts of nanoseconds. */
function nanoseconds(counts) {
  const zeros = counts.map((count) => (count === null ? null : 0));
  const column = columnsOf(zeros, f.timestamp(f.TimeUnit.NANOSECOND), { maxBatchRows: 1000 })[2];
  column.data[0].values.set(counts.map((count) => count ?? 0n));
  return column;
}

test('nanoseconds keep whole milliseconds whole, and their order exact', () => {
  const times = Array.from(uniform(Float64Array, 500, -9e12, 9e12), Math.round).sort(
    (a, b) => a - b,
  );
  assert.deepEqual(
    [...core.sort(nanoseconds(times.map((t) => BigInt(t) * 1_000_000n))).data],
    times,
  );
  assert.deepEqual([...core.sort(nanoseconds([1_500_000n, -250_000n])).data], [-0.25, 1.5]);

  const start = 1_700_000_000_000_000_000n;
  const close = nanoseconds([start + 2n, null, start + 3n, start + 1n]);
  assert.deepEqual([...argSort(close).data], [3, 0, 2, 1]);
  const { values, indices } = topK(close, 2);
  assert.deepEqual([...values.data, ...indices.data], [1.7e12, 1.7e12, 2, 0]);
  const { argMin, argMax, min } = reduce(['argMin', 'argMax', 'min'], close);
  assert.deepEqual([argMin.value, argMax.value, min.value], [3, 2, 1.7e12]);
  assert.equal(reduce('argMin', close, { where: [1, 1, 1, 0] }).value, 0);
});

test("a histogram's edges and range may be Dates", () => {
  const [dates, ends] = [toDates(DAYS), [0, 9000 * DAY]];
  for (const option of ['bins', 'range'])
    assert.deepEqual(
      histogram(dates, { [option]: toDates(ends) }),
      histogram(DAYS, { [option]: ends }),
    );
});

test('what means nothing for dates is refused by name', () => {
  const dates = toDates([1, 2]);
  const refuses = (run, name) => assert.throws(run, new RegExp(`${name}.* no meaning for dates`));
  const sums = ['sum', 'nanSum', 'prod', 'sumAbs', 'sumSquare', 'logSum', 'logSumExp'];
  for (const op of [...sums, 'norm', 'euclideanNorm', 'minAbs', 'maxAbs', 'all', 'any']) {
    refuses(() => reduce(op, dates), op);
    refuses(() => reduce(['min', op], dates), op);
  }
  refuses(() => groupBy('sum', dates, [0, 0]), 'sum');
  refuses(() => groupBy('sum', [1, 2], dates, { groups: 3 }), 'ids');
  refuses(() => new Accumulator('nanSum').add(dates), 'nanSum');
  assert.throws(() => new Accumulator('median').add(dates), /median .* for dates is months/);
  refuses(() => reduce('sum', [1, 2], { where: dates }), 'where');
  refuses(() => reduce('sum', [1, 2], { weights: dates }), 'weights');
  refuses(() => core.runOp({ dialect: 'onnx', op: 'ReduceSum' }, dates), 'runOp');
  assert.throws(() => reduce('min', [dates[0], 5]), /\[1\] must be a Date, got 5/);
  assert.throws(() => reduce('min', [5, dates[0]]), /\[1\] must be a number, got a Date/);
});

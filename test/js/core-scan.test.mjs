import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import fc from 'fast-check';
import { cosine, init, inner, reduce, scan, softmax } from 'lanefold/core';
import { assertClose, makeInput, recipes } from './core-support.mjs';
import { sizeOf } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];

test('running extremes: dtype × view × missing values × options agree with a loop', () => {
  const check = (op, recipe, exclusive, reverse) => {
    const { input, shape, xs } = makeInput(recipe);
    const chosen = recipe.layout.findIndex(({ isChosen }) => isChosen);
    const axis = chosen < 0 ? undefined : chosen;
    const [length, width] =
      chosen < 0 ? [xs.length, 1] : [shape[axis], sizeOf(shape.slice(axis + 1))];
    const isInteger = /int|bool/.test(recipe.dtype);
    const expected = [];
    for (let line = 0; line * length < xs.length; line++) {
      let best = Math[op]();
      for (let i = 0; i < length; i++) {
        const step = reverse ? length - 1 - i : i;
        const at = (Math.floor(line / width) * length + step) * width + (line % width);
        const earlier = i === 0 && isInteger ? Number.NaN : best;
        best = Math[op](best, xs[at] ?? Number.NaN);
        expected[at] = exclusive ? earlier : best;
      }
    }
    const { data, dtype } = scan(op, input, { axis, exclusive, reverse });
    assertClose({ data: Array.from(data, Number) }, expected, 0);
    if (xs.length > 0)
      assert.equal(dtype, isInteger && exclusive ? 'float64' : reduce(op, input).dtype);
  };
  const ops = fc.constantFrom('max', 'min');
  fc.assert(fc.property(ops, recipes(), fc.boolean(), fc.boolean(), check), {
    seed: 1,
    numRuns: 1200,
  });
});

test('running extremes of 64-bit integers are exact', () => {
  const T = 2n ** 62n;
  assert.deepEqual(values(scan('max', [-T, T + 1n, T, T + 2n])), [-T, T + 1n, T + 1n, T + 2n]);
  assert.deepEqual(values(scan('min', [T + 1n, -T - 1n, -T])), [T + 1n, -T - 1n, -T - 1n]);
  assert.deepEqual(values(scan('min', BigUint64Array.of(3n * T + 1n, T))), [3n * T + 1n, T]);
  assert.deepEqual(values(scan('max', [2n, 1n, null, T + 1n])), [2, 2, Number.NaN, Number.NaN]);
  assert.throws(() => scan('max', [T + 1n, null]), /float64 would round/);
});

test('dates have running extremes, and no sums, softmaxes or products', () => {
  const dates = [new Date(5), new Date(2), new Date(9), null];
  assert.deepEqual(values(scan('max', dates)), [5, 5, 9, Number.NaN]);
  assert.throws(() => scan('sum', dates), /scan: sum has no meaning for dates/);
  assert.throws(() => softmax(dates), /softmax: .* no meaning for dates/);
  assert.throws(() => inner([1, 2, 3, 4], dates), /inner: .* no meaning for dates/);
  assert.throws(() => cosine(dates, [1, 2, 3, 4]), /cosine: .* no meaning for dates/);
});

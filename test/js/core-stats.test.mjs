// Groups, histograms and inner products.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { cosine, groupBy, histogram, hold, init, inner, reduce } from 'lanefold/core';
import { assertClose, makeInput, masked, recipes, uniform } from './core-support.mjs';
import { linesOf, REFERENCES, sizeOf } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];
const PLAIN_OPS = ['sum', 'mean', 'min', 'max', 'variance', 'std'];
const OPS = [...PLAIN_OPS, ...PLAIN_OPS.map((op) => `nan${op[0].toUpperCase()}${op.slice(1)}`)];

test('groupBy: op × dtype × view × missing values agrees with reduce on each group', () => {
  const check = (op, recipe, groups) => {
    const made = makeInput(recipe);
    const [rows, ...rowShape] = made.shape;
    const { where, xs } = masked(made, recipe.seed);
    const ids = Array.from(uniform(Int32Array, rows, 0, groups + 1, recipe.seed + 3), (id) =>
      id === groups ? null : id,
    );
    const correction = /var|std/i.test(op) ? recipe.seed % 3 : undefined;
    const result = groupBy(op, made.input, ids, { groups, where, correction });
    assert.deepEqual(result.shape, [groups, ...rowShape]);
    const width = sizeOf(rowShape);
    const dtypes = new Set();
    for (let group = 0; group < groups; group++) {
      const mask = {
        data: xs.map((x, i) => x !== null && ids[Math.floor(i / width)] === group),
        shape: made.shape,
      };
      const expected = reduce(op, made.input, { axes: 0, where: mask, correction });
      dtypes.add(expected.dtype);
      expected.data.forEach((y, column) => {
        const own = xs.filter((_, i) => i % width === column && mask.data[i]);
        if (own.length === 0 && /nanM(in|ax)/.test(op)) return;
        const scale = /sum|mean/i.test(op) ? REFERENCES.sumAbs(own.filter(Number.isFinite)) : 1e-37;
        const actual = { data: [Number(result.data[group * width + column])], dtype: result.dtype };
        assertClose(actual, [Number(y)], 16, scale);
      });
    }
    // One group that needs NaN makes the whole result float64.
    assert.equal(result.dtype, dtypes.has('float64') ? 'float64' : [...dtypes][0]);
  };
  fc.assert(
    fc.property(fc.constantFrom(...OPS, 'count'), recipes(), fc.integer({ min: 1, max: 4 }), check),
    {
      seed: 3,
      numRuns: 700,
    },
  );
});

test('groupBy over many pieces, and rows wider than one', () => {
  for (const shape of [[50_000], [7000, 3], [5, 20_000]]) {
    const data = uniform(Float64Array, sizeOf(shape), 1e6, 1e6 + 1);
    const ids = Uint8Array.from({ length: shape[0] }, (_, row) => row % 2);
    const cells = [0, 1].flatMap((id) =>
      linesOf(shape, [0]).map((line) =>
        line.filter((_, row) => ids[row] === id).map((at) => data[at]),
      ),
    );
    for (const op of ['mean', 'max']) {
      assertClose(groupBy(op, { data, shape }, ids, { groups: 2 }), cells.map(REFERENCES[op]), 8);
    }
    const variances = cells.map((xs) => REFERENCES.variance(xs.map((x) => x - xs[0])));
    assertClose(groupBy('variance', { data, shape }, ids, { groups: 2 }), variances, 16);
  }
});

test('groupBy keeps what an intermediate would lose, and 64-bit integers exact', () => {
  const one = (op, x) => groupBy(op, x, new Uint8Array(x.length), { groups: 1 });
  assert.equal(one('mean', [1e308, 1e308]).value, 1e308);
  assertClose(one('std', [-1e300, 1e300]), [1e300], 4);
  assertClose(one('std', [1e-200, 3e-200]), [1e-200], 4);
  assert.equal(one('sum', [2n ** 62n, 1n]).value, 2n ** 62n + 1n);
  assert.equal(one('max', BigUint64Array.of(2n ** 64n - 1n, 1n)).value, 2n ** 64n - 1n);
  assert.throws(() => one('sum', [2n ** 62n, 2n ** 62n]), /does not fit int64/);
  assert.deepEqual(values(groupBy('nanMax', [1], [1], { groups: 2 })), [Number.NaN, 1]);
});

test('groupBy takes any keys, in order of first appearance', () => {
  const x = [1, 2, 4, 8, 16];
  const sums = (keys) => {
    const result = groupBy('sum', x, keys);
    return [result.keys, values(result)];
  };
  const text = ['b', 'a', null, 'b', ''];
  const coded = (items) =>
    arrow.vectorFromArray(items, new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32(), 0));
  const columns = [
    text,
    arrow.vectorFromArray(text, new arrow.Utf8()),
    coded(text),
    coded(['', 'a', null, ...text]).slice(3),
    coded(text.slice(0, 2)).concat(coded(text.slice(2))),
  ];
  for (const keys of columns)
    assert.deepEqual(sums(keys), [
      ['b', 'a', ''],
      [9, 2, 16],
    ]);
  assert.deepEqual(sums([1, '1', Number.NaN, Number.NaN, true]), [
    [1, '1', Number.NaN, true],
    [1, 2, 12, 16],
  ]);
  assert.deepEqual(sums(Int32Array.of(2027, -1, 2027, 0, 0)), [
    [2027, -1, 0],
    [5, 2, 24],
  ]);
  assert.deepEqual(sums(arrow.vectorFromArray([7n, null, 7n, 1n, 1n], new arrow.Int64())), [
    [7n, 1n],
    [5, 24],
  ]);
  assert.deepEqual(sums([5, 5, 0, 0, 5].map((time) => new Date(time))), [
    [new Date(5), new Date(0)],
    [19, 12],
  ]);
  for (const far of [7, 2 ** 32 - 1]) {
    const keys = Uint32Array.of(far, 3, far, 5, 3);
    assert.deepEqual(sums(arrow.makeVector(keys)), [
      [far, 3, 5],
      [5, 18, 8],
    ]);
  }
  const held = hold([true, null, false, true, true]);
  assert.deepEqual(sums(held), [
    [true, false],
    [25, 4],
  ]);
  held.dispose();
  assert.deepEqual(groupBy('mean', [], []), {
    data: new Float64Array(),
    shape: [0],
    dtype: 'float64',
    keys: [],
  });
});

test("Arrow's text and dictionary columns group as their values do", () => {
  const texts = Array.from(uniform(Int32Array, 30_000, 0, 9000), (n) =>
    n % 50 === 0 ? null : `é${n}`.slice(n % 7),
  );
  const x = uniform(Int16Array, texts.length - 12, 0, 100);
  for (const type of [new arrow.Utf8(), new arrow.LargeUtf8(), undefined]) {
    const column = arrow.vectorFromArray(texts, type);
    const chunks = column
      .slice(3, 20_001)
      .concat(column.slice(20_001, 20_001), column.slice(20_001, -9));
    assert.deepEqual(groupBy('sum', x, chunks), groupBy('sum', x, texts.slice(3, -9)));
  }
});

function countsOf(xs, edges, weights) {
  const counts = new Array(edges.length - 1).fill(0);
  xs.forEach((x, i) => {
    if (x === null || !(x >= edges[0] && x <= edges.at(-1))) return;
    counts[
      Math.min(
        edges.findLastIndex((edge) => edge <= x),
        counts.length - 1,
      )
    ] += weights?.[i] ?? 1;
  });
  return counts;
}

test('histogram: dtype × view × missing values agrees with its edges', () => {
  const binnings = fc.oneof(
    fc.record({
      bins: fc.constantFrom(1, 3, 9, 100),
      range: fc.constantFrom(undefined, [0, 9], [0.1, 0.7], [-1e9, 4e9]),
    }),
    fc.record({
      bins: fc.subarray([-Infinity, -1e300, -4, 0, 0, 0.1, 3, 8, 7000, 1e300, Infinity], {
        minLength: 2,
      }),
    }),
  );
  const check = (recipe, binning, isWeighted) => {
    const made = makeInput(recipe);
    const { where, xs } = masked(made, recipe.seed);
    const weights = isWeighted
      ? { data: uniform(Int8Array, xs.length, -3, 9), shape: made.shape }
      : undefined;
    const run = () => histogram(made.input, { ...binning, where, weights });
    const findsRange = typeof binning.bins === 'number' && !binning.range;
    if (findsRange && xs.some((x) => Math.abs(x) === Infinity))
      return assert.throws(run, /finite range/);
    const { counts, edges } = run();
    assert.deepEqual(values(counts), countsOf(xs, edges.data, weights?.data));
    if (!findsRange || isWeighted) return;
    assert.equal(REFERENCES.sum(counts.data), xs.filter(Number.isFinite).length);
  };
  fc.assert(fc.property(recipes({ minRank: 0 }), binnings, fc.boolean(), check), {
    seed: 4,
    numRuns: 700,
  });
});

test('histogram is right on each side of every edge', () => {
  const ranges = [
    [0, 1],
    [-0.3, 0.9],
    [1e6, 1e6 + 1],
    [1e-44, 1e-42],
    [-3e38, 3e38],
    [-1e308, 1e308],
    [1, 1 + 2 ** -42],
  ];
  for (const [Type, Bits, one] of [
    [Float32Array, Int32Array, 1],
    [Float64Array, BigInt64Array, 1n],
  ]) {
    for (const range of ranges) {
      for (const bins of [7, 1000]) {
        const { edges } = histogram([], { bins, range });
        assert.deepEqual([edges.data[0], edges.data[bins]], range);
        const near = Type.from(edges.data);
        const moved = (step) => new Type(new Bits(near.buffer).map((bits) => bits + step).buffer);
        const x = Type.from([...moved(-one), ...near, ...moved(one)]);
        const even = histogram(x, { bins, range });
        assert.deepEqual(values(even.counts), countsOf(x, even.edges.data));
        assert.ok(even.edges.data.every((edge, i) => edge === edges.data[i] || edge === near[i]));
        assert.deepEqual(values(histogram(x, { bins: edges }).counts), countsOf(x, edges.data));
      }
    }
  }
});

test("histogram has NumPy's defaults, and counts across pieces", () => {
  assert.deepEqual(values(histogram([3, 3], { bins: 2 }).edges), [2.5, 3, 3.5]);
  assert.deepEqual(values(histogram([null, Number.NaN], { bins: 2 }).edges), [0, 0.5, 1]);
  const x = Int32Array.from({ length: 100_001 }, (_, i) => i);
  assert.deepEqual(values(histogram(x).counts), [...new Array(9).fill(10_000), 10_001]);
  assert.ok(
    histogram(x, { bins: 100_000 }).counts.data.every((count, i) => count === (i < 99_999 ? 1 : 2)),
  );
});

function assertProducts(a, b, xs, ys, length) {
  const [products, cosines] = [inner(a, b), cosine(a, b)];
  const rowsOf = (all) =>
    Array.from({ length: all.length / length }, (_, i) =>
      Array.from(all.slice(i * length, (i + 1) * length), (x) => x ?? Number.NaN),
    );
  const pairs = rowsOf(xs).flatMap((x) => rowsOf(ys).map((y) => [x, y]));
  assert.equal(products.data.length, pairs.length);
  pairs.forEach(([x, y], i) => {
    const terms = x.map((value, j) => value * y[j]);
    const product = terms.every(Number.isFinite)
      ? REFERENCES.sum(terms)
      : terms.reduce((s, t) => s + t);
    const norms = REFERENCES.norm(x) * REFERENCES.norm(y);
    const { dtype } = products;
    const rounded = dtype === 'float32' ? Math.fround(product) : product;
    assertClose(
      { data: [products.data[i]], dtype },
      [rounded],
      128,
      REFERENCES.sumAbs(terms) + 1e-37,
    );
    assertClose({ data: [cosines.data[i]], dtype }, [norms === 0 ? 0 : product / norms], 256, 1);
  });
  return products;
}

test('inner and cosine: dtypes × views × missing values agree with float64', () => {
  const check = (first, second, extent) => {
    const [a, b] = [first, second].map((recipe) =>
      makeInput({
        ...recipe,
        layout: [
          ...recipe.layout.map((axis) => ({ ...axis, extent: axis.extent % 7 })),
          { extent, step: recipe.seed % 3 ? 1 : -1 },
        ],
      }),
    );
    const { shape, dtype } = assertProducts(a.input, b.input, a.xs, b.xs, extent);
    assert.deepEqual(shape, [...a.shape.slice(0, -1), ...b.shape.slice(0, -1)]);
    assert.equal(
      dtype,
      [first, second].every((each) => /float(16|32)/.test(each.dtype)) ? 'float32' : 'float64',
    );
  };
  const operands = recipes({ minRank: 0, maxRank: 2 }).map((recipe) =>
    recipe.seed % 2 ? recipe : { ...recipe, dtype: 'float32' },
  );
  fc.assert(fc.property(operands, operands, fc.constantFrom(1, 3, 8, 21, 70), check), {
    seed: 5,
    numRuns: 300,
  });
});

test('inner and cosine across tiles, and beyond the range of their type', () => {
  for (const [rows, others, length] of [
    [5000, 1, 20],
    [2, 4500, 3],
    [9, 2, 20_000],
    [131, 29, 519],
    [17, 1100, 5],
  ]) {
    const [xs, ys] = [rows, others].map((count) =>
      uniform(Float32Array, count * length, -1, 1, count),
    );
    assertProducts(
      { data: xs, shape: [rows, length] },
      { data: ys, shape: [others, length] },
      xs,
      ys,
      length,
    );
  }
  for (const scale of [1e-320, 1e-200, 1e300])
    assertClose(cosine([3 * scale, 0], [scale, scale]), [Math.SQRT1_2], 4);
  const huge = new Float32Array(16).fill(2e19);
  assert.equal(
    inner(
      huge,
      huge.map((x, i) => (i < 8 ? x : -x)),
    ).value,
    0,
  );
  assert.equal(cosine(huge, huge).value, 1);
  assert.deepEqual(
    values(
      cosine(
        [
          [0, 0],
          [0, 2],
        ],
        [0, 1],
      ),
    ),
    [0, 1],
  );
  assert.deepEqual(values(inner([[], []], [])), [0, 0]);
});

test('among many rows, equal vectors score alike, and unusual ones spoil no other', () => {
  for (const [Type, tiny, huge] of [
    [Float32Array, 2 ** -100, 2 ** 100],
    [Float64Array, 2 ** -700, 2 ** 700],
  ]) {
    const [rows, length] = [141, 530];
    const vector = uniform(Type, length, 1, 2);
    const scales = [1, 0, tiny, huge, Number.NaN, 1];
    const scaleOf = (row) => scales[row % scales.length];
    const data = Type.from(
      { length: rows * length },
      (_, i) => vector[i % length] * scaleOf(Math.floor(i / length)),
    );
    const x = { data, shape: [rows, length] };
    const products = inner(x, x).data;
    const expected = Array.from(products, (product, pair) => {
      const [a, b] = [scaleOf(Math.floor(pair / rows)), scaleOf(pair % rows)];
      if (a === 1 && b === 1) assert.equal(product, products[0]);
      return Math.sign(a) * Math.sign(b);
    });
    assertClose(cosine(x, x), expected, 16);
  }
});

test('mistakes are named', () => {
  const mistakes = [
    [() => groupBy('prod', [1], [0]), /groupBy: unknown op "prod"; the ops are sum/],
    [
      () => groupBy('sum', [1, 2], [0, 2], { groups: 2 }),
      /ids\[1\] must be .* below groups, which is 2/,
    ],
    [
      () => groupBy('sum', [1, 2], Int8Array.of(-1, 0), { groups: 2 }),
      /ids\[0\] must be a whole number from 0/,
    ],
    [() => groupBy('sum', [1], [0.5], { groups: 2 }), /ids\[0\] must be a whole number/],
    [() => groupBy('sum', [1], ['a'], { groups: 2 }), /ids: \[0\] must be a number, got "a"/],
    [
      () => groupBy('sum', [1], [0, 0], { groups: 2 }),
      /ids must have shape \[1\], one for each row, got \[2\]/,
    ],
    [() => groupBy('sum', [1], [0], { groups: -1 }), /groups must be a whole number/],
    [() => groupBy('sum', [1], [0], { groups: 2 ** 40 }), /above the limit of 134217728/],
    [() => inner([1, 2], [1, 2], { where: [1, 0] }), /inner: there are no options/],
    [() => groupBy('sum', [1, 2], ['a']), /keys must have shape \[2\]/],
    [() => groupBy('sum', [1, 2], ['a', ['b']]), /keys\[1\] must be text, .* got an Array/],
    [() => groupBy('sum', [1]), /keys: expected an array/],
    [() => groupBy('sum', [1], [0], { correction: 1 }), /unknown option "correction"/],
    [() => histogram([1], { bins: 0 }), /from 1 to 16777216 bins, got 0/],
    [
      () => histogram([1], { bins: 'auto' }),
      /bins must be a number or a list of edges, got "auto"/,
    ],
    [() => histogram([1], { bins: [1] }), /two or more edges/],
    [() => histogram([1], { bins: [0, 2, 1] }), /must rise, but bins\[2\] is 1/],
    [() => histogram([1], { bins: [Number.NaN, 1] }), /bins\[0\] is NaN/],
    [() => histogram([1], { bins: [0, 1], range: [0, 1] }), /not both/],
    [() => histogram([1], { range: [1, 0] }), /range must be finite and rise, got \[1, 0\]/],
    [() => histogram([1], { range: 1 }), /range must be a list of two numbers/],
    [
      () => inner([1, 2], [[1], [2]]),
      /shapes \[2\] and \[2, 1\] must end in axes of the same length/,
    ],
  ];
  for (const [run, message] of mistakes) assert.throws(run, message);
});

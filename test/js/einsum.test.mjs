import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';
import { anyEinsum, dice } from './gradient-cases.mjs';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

/** A loop over every value of every label. The axes of `...` are named 0 and 1. */
function byDefinition(equation, operands) {
  const [left, right] = equation.replaceAll(' ', '').split('->');
  const terms = left
    .split(',')
    .map((text, i) => [...text.replace('...', '01'.slice(text.length - 1 - operands[i].rank))]);
  const all = terms.flat();
  const extents = {};
  for (const [i, labels] of terms.entries()) {
    for (const [axis, label] of labels.entries()) {
      extents[label] = Math.max(extents[label] ?? 1, operands[i].shape[axis]);
    }
  }
  const labels = Object.keys(extents).sort();
  const unnamed = labels.filter((label) => label <= '1').join('');
  const single = labels.filter((l) => l > '1' && all.indexOf(l) === all.lastIndexOf(l));
  const output = [...(right ?? `...${single.join('')}`).replace('...', unnamed)];

  const buffers = operands.map((operand) => operand.bufferSync());
  const result = tf.buffer(output.map((label) => extents[label]));
  const space = tf.buffer(labels.map((label) => extents[label]));
  for (let i = 0; i < space.size; i++) {
    const at = (label) => space.indexToLoc(i)[labels.indexOf(label)];
    const factors = buffers.map((b, t) =>
      b.get(...terms[t].map((l, axis) => at(l) % b.shape[axis])),
    );
    result.values[result.locToIndex(output.map(at))] += factors.reduce((a, b) => a * b);
  }
  return result;
}

test('any equation gives the sum by its definition', () => {
  for (let seed = 0; seed < 600; seed++) {
    const d = dice(seed);
    const { equation, shapes } = anyEinsum(d, d.int(1, 4));
    const dtype = d.pick('float32', 'float32', 'int32', 'bool');
    const draw = () => (dtype === 'bool' ? d.int(0, 1) : d.int(-4, 4));
    const operands = shapes.map((shape) => tf.rand(shape, draw, dtype));
    const actual = tf.einsum(equation, ...operands);
    const expected = byDefinition(equation, operands);
    assert.deepEqual(
      [actual.dtype, actual.shape, Array.from(actual.dataSync(), (value) => value + 0)],
      [dtype === 'bool' ? 'int32' : dtype, expected.shape, [...expected.values]],
      `${equation} of ${JSON.stringify(shapes)}`,
    );
  }
});

test('complex operands give the sum of the products of their parts', () => {
  const tensors = tf.memory().numTensors;
  for (let seed = 0; seed < 150; seed++) {
    tf.tidy(() => {
      const d = dice(seed);
      const { equation, shapes } = anyEinsum(d, d.int(1, 3));
      const parts = shapes.map((shape, i) =>
        Array.from({ length: i === 0 ? 2 : d.int(1, 2) }, () => tf.rand(shape, () => d.int(-4, 4))),
      );
      const actual = tf.einsum(
        equation,
        ...parts.map(([re, im]) => (im ? tf.complex(re, im) : re)),
      );
      // Each choice of one part of every operand adds a real einsum, times a power of i.
      const expected = Array(2 * actual.size).fill(0);
      for (let choice = 0; choice < 2 ** parts.length; choice++) {
        const chosen = parts.map((pair, i) => pair[(choice >> i) & 1]);
        if (chosen.includes(undefined)) continue;
        const power = choice.toString(2).replaceAll('0', '').length;
        byDefinition(equation, chosen).values.forEach((value, i) => {
          expected[2 * i + (power % 2)] += power < 2 ? value : -value;
        });
      }
      assert.equal(actual.dtype, 'complex64');
      assert.deepEqual(
        Array.from(actual.dataSync(), (value) => value + 0),
        expected,
        equation,
      );
    });
  }
  assert.equal(tf.memory().numTensors, tensors);
});

test('a contraction takes no memory for each of its products', () => {
  // Those would be 256 MB in any of these types.
  const n = 400;
  const ones = tf.ones([n, n]);
  for (const x of [ones.cast('int32'), ones.cast('bool'), ones.cast('complex64')]) {
    for (const [equation, operands, value] of [
      ['ij,jk->ik', [x, x], n],
      ['ji,kj->ki', [x, x], n],
      ['ij,jk,kl->il', [x, x, x], n * n],
    ]) {
      const result = tf.einsum(equation, ...operands).cast('float32');
      assert.deepEqual([result.min().arraySync(), result.max().arraySync()], [value, value]);
      result.dispose();
    }
  }
  const { heapBytesReserved } = tf.memory();
  assert.ok(heapBytesReserved < 128 * 2 ** 20, `the heap grew to ${heapBytesReserved} bytes`);
});

test('int32 matrix products follow the definition in every layout, and wrap', () => {
  const d = dice(1);
  for (const [i, k] of [
    [17, 20],
    [2, 19],
    [33, 3],
  ]) {
    const extents = { b: 2, i, j: 5, k };
    for (const terms of ['bij,bjk', 'bji,bkj', 'ibj,kj']) {
      const operands = terms.split(',').map((term) =>
        tf.rand(
          [...term].map((label) => extents[label]),
          () => d.int(-4, 4),
          'int32',
        ),
      );
      for (const equation of [`${terms}->bik`, `${terms}->bki`, `${terms}->ki`]) {
        const expected = byDefinition(equation, operands).values;
        assert.deepEqual([...tf.einsum(equation, ...operands).dataSync()], [...expected], equation);
      }
    }
  }
  const x = tf.fill([16, 2], 46341, 'int32');
  const sum = Math.imul(2 * 46341, 46341);
  assert.deepEqual([...tf.einsum('ij,kj->ik', x, x).dataSync()], Array(256).fill(sum));
});

test('a chain is multiplied in an order that keeps its products small', () => {
  // From the left, the first product would have 2^32 elements.
  const long = tf.ones([65536]);
  assert.equal(tf.einsum('i,j,i,j', long, long, long, long).arraySync(), 2 ** 32);
});

test('empty axes, and mixed types', () => {
  assert.deepEqual(tf.einsum('ij,jk', tf.ones([1, 0]), tf.ones([0, 2])).arraySync(), [[0, 0]]);
  assert.deepEqual(tf.einsum('ij->ji', tf.ones([0, 2])).shape, [2, 0]);
  assert.equal(tf.einsum('i,i', tf.tensor1d([1, 2], 'int32'), [0.5, 0.25]).arraySync(), 1);
});

test('a bad equation is an error that names the cause', () => {
  const x = tf.ones([2, 3]);
  for (const [equation, message] of [
    ['ijk->i', /"ijk" does not fit an input shaped \[2, 3\]/],
    ['ii', /Expected dimension 2 at axis 1 of input shaped \[2,3\], but got dimension 3/],
    ['ij->ii', /repeats the label i/],
    ['ij->k', /label k not present/],
    ['i..->i', /a dot that is not part of a single "\.\.\."/],
    ['i...->i', /needs a "\.\.\."/],
    ['ij->i->i', /exactly one "->"/],
    ['ij,jk', /Expected 2 input tensors, received 1/],
  ]) {
    assert.throws(() => tf.einsum(equation, x), message);
  }
});

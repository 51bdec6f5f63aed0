// The upper half of the 4 GiB heap, where an address or a byte count read as signed is negative.
import assert from 'node:assert/strict';
import { freemem } from 'node:os';
import { before, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs-core';
import 'lanefold';
import * as ops from 'lanefold/ops';
import { runSample, SAMPLES } from './kernel-samples.mjs';

const GIB = 2 ** 30;

const sizes = new Map();

/** A block of the heap, or zero. It is never written to, and so takes no real memory. */
function take(bytes) {
  const address = tf.backend().heap.tryAllocate(bytes);
  sizes.set(address, bytes);
  return address;
}

const give = (address) => address !== 0 && tf.backend().heap.release(address, sizes.get(address));

/** Takes all that is free below `limit`, until the test ends or the result is called. */
function occupy(t, limit) {
  const blocks = [];
  for (let bytes = GIB / 4; bytes >= 1; bytes /= 4) {
    let address = take(bytes);
    for (; address !== 0 && address < limit; address = take(bytes)) blocks.push(address);
    give(address);
  }
  const vacate = () => blocks.splice(0).forEach(give);
  t.after(vacate);
  return vacate;
}

describe('a heap that is filled', () => {
  before(() => tf.setBackend('lanefold'));

  test('every kernel gives the same bits above 2 GiB', (t) => {
    const large = () =>
      tf.tidy(() => {
        const x = tf.cumsum(tf.fill([1500, 1500], 0.1), 1);
        return ops.logSumExp(tf.topk(tf.transpose(x), 9).values, 1).dataSync();
      });
    const runSamples = () => SAMPLES.map((sample) => runSample(sample));
    const expected = [runSamples(), large()];
    occupy(t, 2 * GIB);
    const probe = take(1);
    give(probe);
    assert.ok(probe >= 2 * GIB);
    assert.deepEqual([runSamples(), large()], expected);
  });

  test('a full heap is an error, after which all is well', (t) => {
    const live = tf.add([1, 2, 3], 0);
    const ids = tf.backend().numDataIds();
    const vacate = occupy(t, Infinity);
    assert.throws(() => tf.cumsum(live), /out of memory: asked for 12 bytes with \d+ in use/);
    assert.throws(() => tf.topk(live, 2), /out of memory/);
    assert.equal(tf.backend().numDataIds(), ids);
    assert.deepEqual(live.arraySync(), [1, 2, 3]);
    vacate();
    assert.deepEqual(tf.cumsum(live).arraySync(), [1, 3, 6]);
  });

  test('no block ends beyond the heap, however it is filled and emptied', () => {
    const live = tf.fill([2 ** 16], 3);
    for (const largest of [GIB, 1.4e9, 3 * GIB, GIB]) {
      const blocks = [];
      for (let bytes = largest; bytes >= 1; bytes = Math.floor(bytes / 2)) {
        for (let address = take(bytes); address !== 0; address = take(bytes)) {
          assert.ok(address + bytes < 4 * GIB, `${bytes} bytes at ${address}`);
          blocks.push([address, bytes]);
        }
      }
      blocks.sort(([a], [b]) => a - b);
      for (const [i, [address, bytes]] of blocks.entries()) {
        assert.ok(address + bytes <= (blocks[i + 1]?.[0] ?? Infinity), 'blocks overlap');
        give(address);
      }
      assert.ok(blocks.reduce((sum, [, bytes]) => sum + bytes, 0) > 3.9 * GIB);
    }
    assert.deepEqual(live.dataSync(), new Float32Array(2 ** 16).fill(3));
  });

  test('the last bytes of the heap give results or that error, and lose nothing', (t) => {
    const live = tf.add([1, 2, 3], 0);
    const ids = tf.backend().numDataIds();
    const holes = Array.from({ length: 40 }, (_, i) => [take(8 + 64 * i), take(8)]);
    t.after(() => holes.forEach(([, wall]) => void give(wall)));
    occupy(t, Infinity);
    const made = [];
    for (const [hole] of holes) {
      give(hole);
      assert.throws(() => {
        for (;;) made.push(tf.cumsum(live));
      }, /^RangeError: lanefold: out of memory/);
    }
    assert.ok(made.length > 0);
    for (const sums of made) assert.deepEqual(sums.arraySync(), [1, 3, 6]);
    tf.dispose(made);
    assert.equal(tf.backend().numDataIds(), ids);
  });

  test('a tensor that cannot move in, or be made, is an error and stays whole', async (t) => {
    await tf.setBackend('cpu');
    const visitor = tf.tensor([1, 2, 3]);
    await tf.setBackend('lanefold');
    const vacate = occupy(t, Infinity);
    assert.throws(() => tf.cumsum(visitor), /out of memory/);
    assert.throws(() => tf.cumsum(tf.tensor([1, 2])), /out of memory/);
    vacate();
    assert.deepEqual(tf.cumsum(visitor).arraySync(), [1, 3, 6]);
  });
});

const skip = freemem() < 5 * GIB && 'needs 5 GiB of free memory';

describe('one tensor of more than 2 GiB', { skip }, () => {
  const [rows, columns] = [2 ** 19 + 8, 1024];
  const size = rows * columns;
  const valuesOf = (f) => tf.tidy(() => Array.from(f().dataSync()));
  const corner = (x) => valuesOf(() => tf.slice(x, [rows - 1, columns - 2]));

  before(() => tf.setBackend('lanefold'));

  test('can be read to its end', (t) => {
    // Ones, and a 5 in the last place.
    const x = tf.tidy(() =>
      tf.pad(
        [[5]],
        [
          [rows - 1, 0],
          [columns - 1, 0],
        ],
        1,
      ),
    );
    t.after(() => x.dispose());
    const flat = () => tf.reshape(x, [-1]);
    const last = (f) => valuesOf(f).at(-1);
    assert.ok(tf.memory().heapBytesInUse > 2 * GIB);
    assert.deepEqual(corner(x), [1, 5]);
    assert.equal(
      last(() => tf.sum(x)),
      Math.fround(size + 4),
    );
    assert.equal(
      last(() => tf.sum(x, 0)),
      rows + 4,
    );
    assert.equal(
      last(() => tf.max(x, 1)),
      5,
    );
    assert.equal(
      last(() => tf.argMax(flat())),
      size - 1,
    );
    assert.equal(
      last(() => tf.topk(flat()).indices),
      size - 1,
    );
    assert.equal(
      last(() => tf.gather(x, [rows - 1])),
      5,
    );
    assert.equal(
      last(() => tf.matMul(x, tf.ones([columns, 1]))),
      columns + 4,
    );
    assert.equal(
      last(() => tf.unsortedSegmentSum(x, tf.zeros([rows], 'int32'), 1)),
      rows + 4,
    );
    assert.equal(
      last(() => tf.sparse.sparseSegmentSum(x, [0, rows - 1], [0, 0])),
      6,
    );
    assert.deepEqual(
      tf.tidy(() => corner(tf.greater(x, 2))),
      [0, 1],
    );
    assert.throws(() => tf.neg(x), new RegExp(`asked for ${4 * size} bytes with \\d{10} in use`));
  });

  test('can be written to its end', () => {
    const row = () => tf.reshape(tf.range(0, columns), [1, columns]);
    const cornerOf = (make) => tf.tidy(() => corner(make()));
    const end = [columns - 2, columns - 1];
    assert.deepEqual(
      cornerOf(() => tf.tile(row(), [rows, 1])),
      end,
    );
    assert.deepEqual(
      cornerOf(() => tf.add(row(), tf.zeros([rows, 1]))),
      end,
    );
    assert.deepEqual(
      cornerOf(() => tf.gather(row(), tf.zeros([rows], 'int32'))),
      end,
    );
    assert.deepEqual(
      cornerOf(() => tf.unsortedSegmentSum(row(), [rows - 1], rows)),
      end,
    );
  });
});

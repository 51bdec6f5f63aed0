// TF.js hands a kernel its attributes as the user gave them. Whatever the cpu and stock wasm
// backends make the same sense of must work on ours too.
import assert from 'node:assert/strict';
import { beforeEach, describe, test } from 'node:test';
import { inspect } from 'node:util';
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import fc from 'fast-check';
import 'lanefold';
import { runSample, SAMPLES } from './kernel-samples.mjs';

const isNumber = (value) => typeof value === 'number';
const isList = (value) => Array.isArray(value) && value.every(isNumber);

/** Other ways to write the same value. */
function spellings(value) {
  if (typeof value === 'boolean') return [Number(value)];
  if (isNumber(value)) {
    const flag = value === 0 || value === 1 ? [Boolean(value)] : [];
    return [[value], Float32Array.of(value), String(value), ...flag];
  }
  if (isList(value)) {
    const alone = value.length === 1 ? value : [];
    return [Int32Array.from(value), Float32Array.from(value), value.map(String), ...alone];
  }
  if (!Array.isArray(value)) return [];
  return [0, 1, 2].map((way) => value.map((list) => spellings(list)[way]));
}

const withAttrs = (sample, changes) => ({ ...sample, attrs: { ...sample.attrs, ...changes } });

/** A tensor keeps the kind of list that its shape was given as. */
function withTypedShapes(sample) {
  const inputs = structuredClone(sample.inputs);
  for (const input of Object.values(inputs)) input.shape = Int32Array.from(input.shape);
  return { ...sample, inputs };
}

/** The same call, with each attribute in each of its spellings, and in some seeded mixtures. */
function respelled(sample) {
  const entries = Object.entries(sample.attrs);
  const changes = entries.flatMap(([name, value]) =>
    spellings(value).map((other) => ({ [name]: other })),
  );
  if (entries.length > 1) {
    const choices = entries.map(([name, value]) => [
      name,
      fc.constantFrom(value, ...spellings(value)),
    ]);
    changes.push(...fc.sample(fc.record(Object.fromEntries(choices)), { seed: 5, numRuns: 4 }));
  }
  return [withTypedShapes(sample), ...changes.map((change) => withAttrs(sample, change))];
}

const AXES = ['axis', 'dim', 'dims', 'reductionIndices'];

/** Calls that mean something else. Null and [] may also be read as 0, as `like` has it. */
function altered(sample) {
  return Object.keys(sample.attrs).flatMap((name) => {
    const call = (other) => withAttrs(sample, { [name]: other });
    const nothing = (other) => ({ ...call(other), like: call(0) });
    return AXES.includes(name) ? [nothing(null), nothing([]), call(-1)] : [nothing(null)];
  });
}

/** The outputs, or the error. Some stock kernels write to their attributes, so they get a copy. */
function outcomeOf(sample) {
  try {
    return runSample({ ...sample, attrs: structuredClone(sample.attrs) });
  } catch (error) {
    return error;
  }
}

function agree(a, b) {
  if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
  const isClose = (x, y) => Object.is(x, y) || Math.abs(x - y) <= 1e-4 * (1 + Math.abs(y));
  return a.every(
    ({ shape, values }, i) =>
      String(shape) === String(b[i].shape) &&
      values.length === b[i].values.length &&
      values.every((value, j) => isClose(value, b[i].values[j])),
  );
}

/** An attribute that is read as NaN gives nonsense, even if both backends give the same. */
const makesSense = ({ shape, values }) =>
  values.length > 0 && shape.every(Number.isInteger) && !values.some(Number.isNaN);

/** Calls that are refused, or that give something other than the cpu backend does. */
async function findSuspects(backend, sample) {
  const [same, other] = [respelled(sample), altered(sample)];
  await tf.setBackend(backend);
  const usual = outcomeOf(sample);
  // The cpu backend is no judge of a respelled call: it takes `Int32Array.of(0)` for the last axis.
  const suspects = [...same, ...other]
    .map((call) => ({ call, actual: outcomeOf(call) }))
    .filter(({ call, actual }) => {
      if (same.includes(call)) return !agree(actual, usual);
      return !call.like || !agree(actual, outcomeOf(call.like));
    });
  for (const { actual } of suspects)
    assert.ok(!(actual instanceof WebAssembly.RuntimeError), actual);

  await tf.setBackend('cpu');
  const usualOnCpu = outcomeOf(sample);
  return suspects
    .map((suspect) => ({ ...suspect, expected: outcomeOf(suspect.call) }))
    .filter(({ call, actual, expected }) => {
      if (expected instanceof Error || !expected.every(makesSense)) return false;
      return same.includes(call) || !agree(actual, agree(expected, usualOnCpu) ? usual : expected);
    });
}

/** Stock spoils its heap on some bad calls, too badly even to be disposed of. */
async function restartStock() {
  delete tf.engine().registry.wasm;
  await tf.setBackend('wasm');
}

/** Those suspects on which stock wasm sides with cpu. */
async function confirm(suspects) {
  await tf.setBackend('wasm');
  const faults = [];
  for (const { call, actual, expected } of suspects) {
    if (!tf.getKernel(call.name, 'wasm')) continue;
    if (agree(outcomeOf(call), expected)) {
      const attrs = inspect(call.attrs, { breakLength: Infinity, compact: true });
      faults.push(`${call.name} ${attrs}: ${actual.message ?? 'differs'}`);
    }
    await restartStock();
  }
  return faults;
}

/** Overwrites every number in a list, however deep. */
function spoil(list) {
  if (!Array.isArray(list)) return;
  for (const [i, item] of list.entries()) {
    if (isNumber(item)) list[i] = 12 * item + 12;
    else spoil(item);
  }
}

describe('loose arguments', () => {
  beforeEach(() => tf.setBackend('lanefold'));

  test('takes every call that the stock backends agree on', async () => {
    const suspects = [];
    for (const sample of SAMPLES) suspects.push(...(await findSuspects('lanefold', sample)));
    assert.deepEqual(await confirm(suspects), []);
  });

  test('reads a loose axis as the axis that it names', () => {
    const x = tf.tensor([1, 2, 3, 4], [2, 2]);
    const flat = (y) => Array.from(y.dataSync());
    assert.deepEqual(flat(tf.sum(x, Int32Array.of(1))), [3, 7]);
    assert.deepEqual(flat(tf.sum(x, Int32Array.of(0))), [4, 6]);
    assert.deepEqual(flat(tf.sum(x, Int32Array.of(0, 1))), [10]);
    assert.deepEqual(flat(tf.cumsum([1, 2, 3], null)), [1, 3, 6]);
    assert.deepEqual(flat(tf.cumprod(x, [1])), [1, 2, 3, 12]);
    assert.deepEqual(tf.stack([x, x, x], null).shape, [3, 2, 2]);
    assert.deepEqual(flat(tf.reverse(x, [0, 1, 0])), [2, 1, 4, 3]);
    assert.throws(() => tf.sum(x, 'rows'), /Sum: axis "rows" is not an integer/);
  });

  test("neither keeps nor changes a caller's array", () => {
    for (const sample of SAMPLES) {
      const attrs = structuredClone(sample.attrs);
      const afterwards = (inputs) => {
        assert.deepEqual(attrs, sample.attrs, sample.name);
        spoil(Object.values(attrs));
        spoil(inputs.map(({ shape }) => shape));
      };
      assert.deepEqual(runSample({ ...sample, attrs }, afterwards), runSample(sample), sample.name);
    }
  });

  test('a new tensor does not keep the array that gave its shape', () => {
    const makers = [
      (shape) => tf.ones(shape),
      (shape) => tf.tensor([1, 1], shape),
      (shape) => tf.scatterND([[0], [1]], [1, 1], shape),
    ];
    for (const make of makers) {
      const shape = [2];
      const x = make(shape);
      shape[0] = 12;
      assert.deepEqual([...x.dataSync()], [1, 1]);
    }
  });

  test('a reshape leaves its input as it was', () => {
    const x = tf.ones([2, 3]);
    const shape = [6];
    const y = tf.reshape(x, shape);
    shape[0] = 12;
    assert.deepEqual([x.dataSync().length, y.dataSync().length], [6, 6]);
  });
});

// What the suites of compile() share. Importing it makes each test check that it leaks nothing.
import assert from 'node:assert/strict';
import { afterEach, before, beforeEach } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile } from 'lanefold';

before(() => tf.setBackend('lanefold'));

export const usage = () => {
  const { numTensors, numDataBuffers, heapBytesInUse } = tf.memory();
  return { numTensors, numDataBuffers, heapBytesInUse };
};

// Every test must leave nothing behind once its scope has ended and its functions are disposed of.
let usageBefore;
export const made = [];
beforeEach(() => {
  usageBefore = usage();
  tf.engine().startScope();
});
afterEach(() => {
  for (const fn of made.splice(0)) fn.dispose();
  tf.engine().endScope();
  tf.disposeVariables();
  assert.deepEqual(usage(), usageBefore);
});

export function compiled(fn) {
  made.push(compile(fn));
  return made.at(-1);
}

/** Other objects with the same contents. */
function copyOf(value) {
  if (value instanceof tf.Tensor) return value.clone();
  if (Array.isArray(value)) return value.map(copyOf);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyOf(item)]));
}

/** Compiles `fn`, and calls it until the next call is a replay, whichever objects it is given. */
export function recorded(fn, ...args) {
  const f = compiled(fn);
  f(...copyOf(args));
  f(...args);
  return f;
}

export function assertReplay(f, args, expected) {
  const result = f(...args);
  assert.equal(f.explain().reason, undefined);
  assert.equal(f.explain().replayed, true);
  assert.deepEqual(result.arraySync(), expected);
}

export function assertAsWritten(f, args, expected, reason) {
  for (let i = 0; i < 4; i++) assert.deepEqual(f(...args).arraySync(), expected);
  assert.equal(f.explain().replayed, false);
  assert.match(f.explain().reason, reason);
}

export const t = (...values) => tf.tensor1d(values);

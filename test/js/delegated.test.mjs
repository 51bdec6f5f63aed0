// Which of the cpu backend's kernels still run in JavaScript.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs-core';
import 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';
import { PIXEL_KERNELS, runSample, SAMPLES } from './kernel-samples.mjs';

const DELEGATED = [
  ...['StaticRegexReplace', 'StringNGrams', 'StringSplit', 'StringToHashBucketFast'],
  ...['RaggedGather', 'RaggedRange', 'RaggedTensorToTensor'],
  'BroadcastArgs',
];

const kernelsOf = (backend) => tf.getKernelsForBackend(backend).map(({ kernelName }) => kernelName);

test('only strings and the bookkeeping of shapes and ragged tensors lack a native kernel', () => {
  const native = [...SAMPLES.map(({ name }) => name), ...PIXEL_KERNELS];
  const lacking = (ours) => kernelsOf('cpu').filter((name) => !ours.includes(name));
  assert.deepEqual(lacking(kernelsOf('lanefold')), []);
  assert.deepEqual(lacking(native).sort(), DELEGATED.toSorted());
});

test('no native kernel hands its usual call on', async () => {
  await tf.setBackend('lanefold');
  for (const sample of SAMPLES) runSample(sample);
  tf.broadcastArgs([2, 1], [3]);
  assert.deepEqual([...delegatedCalls.keys()], ['BroadcastArgs']);
});

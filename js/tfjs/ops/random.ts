// TF.js draws its numbers one by one in JavaScript, which is slow and which no replay can repeat.
// A draw with a seed stays TF.js's, so that a seed gives the same numbers on every backend.
import * as tf from '@tensorflow/tfjs-core';
import type { Distribution } from '../commands.js';
import { supplied } from '../compile/supplied.js';
import { kernelNameOf } from '../compound.js';
import { hasKernel } from './define.js';

type Tensor = tf.Tensor;

const KERNEL = kernelNameOf('random');

/** It takes one number from `Math.random`, as a draw of TF.js's does. */
function newSeed(): Tensor {
  return tf.tensor1d(new Int32Array(Float64Array.of(Math.random()).buffer), 'int32');
}

function draw(shape: number[], distribution: Distribution, first: number, second: number): Tensor {
  const inputs = { seed: supplied(newSeed) };
  return tf.engine().runKernel(KERNEL, inputs, { shape, distribution, first, second }) as Tensor;
}

/** Whatever is out of the ordinary is left to TF.js, with its errors. */
function isNative(seed: unknown, dtype: unknown, ...numbers: unknown[]): boolean {
  const isFloat32 = (value: unknown) => Number.isFinite(Math.fround(value as number));
  const fits = (dtype === 'float32' || dtype === 'int32') && numbers.every(isFloat32);
  return seed == null && fits && hasKernel(KERNEL);
}

/** As `tf.randomUniform`. Without a seed it is native on our backend, and a replay draws anew. */
export function randomUniform<R extends tf.Rank>(
  shape: tf.ShapeMap[R],
  minval = 0,
  maxval = 1,
  dtype: tf.DataType = 'float32',
  seed?: number | string,
): tf.Tensor<R> {
  // Beyond this, float32 draws could not reach every integer equally often.
  const isCoarse = dtype === 'int32' && Math.max(Math.abs(minval), Math.abs(maxval)) > 2 ** 12;
  if (isCoarse || !isNative(seed, dtype, minval, maxval)) {
    return tf.randomUniform(shape, minval, maxval, dtype, seed);
  }
  return tf.tidy('randomUniform', () => {
    const values = draw(shape, 'uniform', minval, maxval);
    return dtype === 'int32' ? tf.cast(values, dtype) : values;
  }) as tf.Tensor<R>;
}

/** As `tf.randomNormal`. Without a seed it is native on our backend, and a replay draws anew. */
export function randomNormal<R extends tf.Rank>(
  shape: tf.ShapeMap[R],
  mean = 0,
  stdDev = 1,
  dtype: 'float32' | 'int32' = 'float32',
  seed?: number,
): tf.Tensor<R> {
  const isCoarse = dtype === 'int32' && Math.abs(mean) + Math.abs(stdDev) > 2 ** 12;
  if (isCoarse || !isNative(seed, dtype, mean, stdDev)) {
    return tf.randomNormal(shape, mean, stdDev, dtype, seed);
  }
  return tf.tidy('randomNormal', () => {
    const values = draw(shape, 'normal', mean, stdDev);
    return dtype === 'int32' ? tf.cast(tf.round(values), dtype) : values;
  }) as tf.Tensor<R>;
}

/** As `tf.dropout`. Without a seed it is native on our backend, and a replay draws anew. */
export function dropout<T extends Tensor>(
  x: T | tf.TensorLike,
  rate: number,
  noiseShape?: readonly (number | null)[] | null,
  seed?: number | string,
): T {
  const isFloat = x instanceof tf.Tensor && x.dtype === 'float32';
  if (!isFloat || !(rate > 0 && rate < 1) || !isNative(seed, 'float32')) {
    return tf.dropout(x, rate, noiseShape as number[], seed) as T;
  }
  const hasGaps = noiseShape?.length === x.rank;
  const shape = noiseShape?.map((extent, i) => (hasGaps ? (extent ?? x.shape[i]) : extent));
  return tf.tidy('dropout', () =>
    tf.mul(x, draw((shape as number[]) ?? x.shape, 'dropout', rate, 1 / (1 - rate))),
  );
}

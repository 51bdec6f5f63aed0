// Takes a small tensor through the four steps, on the backend.
import * as tf from '@tensorflow/tfjs-core';
import { explain } from 'lanefold';
import { linesOf } from '../../test/js/float64-reference.mjs';
import { compute } from '../shared/compute.js';
import type { Reduction } from '../shared/reduction.js';
import { countOutputs, sizeOf } from '../shared/shape.js';

export const MAX_DRAWN_EXTENT = 8;
const MAX_DRAWN_CELLS = 64;
/** Two of the drawings give each output a line of its own. */
const MAX_DRAWN_OUTPUTS = 16;
/** With no more cells than this, the five drawings fit side by side. */
const MINIATURE_CELLS = 32;

export interface Cell {
  value: number;
  /** The index of the output that it goes to. */
  output: number;
}

export interface Stage {
  shape: number[];
  cells: Cell[];
}

/** The shape itself if it can be drawn; otherwise with its longest axes cut, though never to 1. */
export function miniature({ shape, axes }: Reduction): number[] {
  const small = shape.map((extent) => Math.min(extent, MAX_DRAWN_EXTENT));
  const hasFewCells = sizeOf(shape) <= Math.min(sizeOf(small), MAX_DRAWN_CELLS);
  if (hasFewCells && countOutputs(shape, axes) <= MAX_DRAWN_OUTPUTS) return small;
  while (sizeOf(small) > MINIATURE_CELLS && Math.max(...small) > 2) {
    small[small.indexOf(Math.max(...small))]--;
  }
  return small;
}

/** From 1 to 9: easy to add up by eye, in an order that shows no pattern. */
const digit = (index: number): number => 1 + ((((index + 2) ** 2 * 31) % 101) % 9);

/** The input, and then what each step gives. */
export function trace({ op, shape, axes }: Reduction, keepDims: boolean): Stage[] {
  const [transpose, toRows, reduce, toOutput] = explain(op, shape, { axes, keepDims }).steps;
  const input: Cell[] = [];
  for (const [output, line] of linesOf(shape, axes).entries()) {
    for (const index of line) input[index] = { value: digit(index), output };
  }

  const indices = tf.tidy(() => {
    const inOrder = tf.tensor([...input.keys()], shape, 'int32');
    return tf.transpose(inOrder, transpose.permutation ?? [...shape.keys()]).dataSync();
  });
  const results = tf.tidy(() => {
    const values = input.map(({ value }) => value);
    return compute(op, tf.tensor(values, shape), axes).dataSync();
  });
  const moved = Array.from(indices, (index) => input[index]);
  const outputs = Array.from(results, (value, output) => ({ value, output }));
  return [
    { shape, cells: input },
    { shape: transpose.shape, cells: moved },
    { shape: toRows.shape, cells: moved },
    { shape: reduce.shape, cells: outputs },
    { shape: toOutput.shape, cells: outputs },
  ];
}

// The sweep: every kernel that a stock backend has, on small, large and odd shapes.
import * as tf from '@tensorflow/tfjs';
import { type Tensors, tensorTrial } from '../../contenders/tfjs.js';
import type { Job } from '../../harness/job.js';
import { measure, timer } from '../../measure.mjs';
import { GROWING_LAYERS, LAYERS } from './layers.js';
import { CPU_FAMILIES, FAMILIES, type Families, prepare } from './maps.js';
import { LARGE, ODDITIES } from './oddities.js';

/** Makes the inputs, and gives the call to time. A `scale` of 10 makes its job ten times as large. */
export type Prepare = (scale: number) => () => Tensors;
/** Calls by group and name. */
export type Calls = Record<string, Record<string, Prepare>>;

const SHAPES = {
  tiny: [1, 4, 4, 4],
  small: [1, 16, 16, 64],
  large: [1, 64, 64, 128],
  odd: [3, 26, 34, 17],
  picture: [1, 256, 256, 3],
  sequence: [8, 512, 1, 16],
  sound: [1, 2, 12000, 1],
  thumbnails: [1000, 4, 4, 2],
};

/** Ten times this still fits a core's cache, so that a ratio shows the method and not the memory. */
const GROWING_SHAPE = [4, 16, 16, 8];
const AXES = ['batch', 'height', 'width', 'channels'];

/** V8 optimises a function only after thousands of calls, and a tiny op's turns hold fewer. */
const WARM_UP_CALLS = 10000;
const TINY_MILLISECONDS = 0.02;

const mapValues = <A, B>(record: Record<string, A>, f: (value: A) => B): Record<string, B> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, f(value)]));

/** Each kernel on each of `shapes`, which are functions of the scale. */
function onShapes(families: Families, shapes: [string, (scale: number) => number[]][]): Calls {
  return mapValues(families, (cases) =>
    Object.fromEntries(
      Object.entries(cases).flatMap(([kernel, each]) =>
        shapes.map(([name, shapeAt]) => [
          `${kernel}, ${name}`,
          (scale) => prepare(each, shapeAt(scale)),
        ]),
      ),
    ),
  );
}

const fixed = (names: (keyof typeof SHAPES)[]) =>
  names.map((name): [string, () => number[]] => [`${name} [${SHAPES[name]}]`, () => SHAPES[name]]);

const growing = AXES.map((name, axis): [string, (scale: number) => number[]] => [
  `along the ${name}`,
  (scale) => GROWING_SHAPE.map((extent, i) => (i === axis ? extent * scale : extent)),
]);

function jobsOf(calls: Calls, setUp: (prepare: Prepare) => Job['setUp']): Job[] {
  return Object.entries(calls).flatMap(([group, some]) =>
    Object.entries(some).map(([name, each]) => ({ name, group, setUp: setUp(each) })),
  );
}

const raced = (calls: Calls): Job[] =>
  jobsOf(calls, (each) => async () => {
    const call = each(1);
    const trial = tensorTrial(() => tf.tidy(call));
    await trial.time(1);
    const [milliseconds] = await measure([trial.time], 1, { batch: 0.2 });
    if (milliseconds < TINY_MILLISECONDS) await trial.time(WARM_UP_CALLS);
    return trial;
  });

export const layers = raced(LAYERS);
export const kernels = raced({
  ...onShapes(FAMILIES, fixed(Object.keys(SHAPES) as (keyof typeof SHAPES)[])),
  ...ODDITIES,
  ...LARGE,
});
export const besideCpu = raced(onShapes(CPU_FAMILIES, fixed(['tiny', 'small', 'sequence'])));

/** These are only timed, at two sizes. */
export const growth = jobsOf(
  { ...onShapes({ ...FAMILIES, ...CPU_FAMILIES }, growing), ...GROWING_LAYERS, ...ODDITIES },
  (each) => (contender) => {
    const call = each(contender === 'ten times the data' ? 10 : 1);
    return { time: timer(() => tf.tidy(() => void call())), result: () => ({ outputs: [[]] }) };
  },
);

// Seeded shapes of the classes that fit vectors and caches worst.
import { seeded, sizeOf } from '../data.js';
import type { Job } from '../harness/job.js';
import { spelledJob } from './workloads.js';

/** A whole number from `low` to `high`, about as likely in each octave. */
type Draw = (low: number, high: number) => number;

interface ShapeClass {
  name: string;
  /** One row for each, as `op` or `op:dtype`. */
  ops: readonly string[];
  /** For the row of that number. An extent of 0 takes up the rest of the elements. */
  outline(draw: Draw, row: number): { shape: number[]; axes: number[] };
}

const FLOATS = ['sum', 'max', 'mean', 'min'];
const OTHERS = ['sum:int32', 'max:int32', 'any:bool'];
const thrice = (...ops: string[]): string[] => [...ops, ...ops, ...ops];

const SHAPE_CLASSES: readonly ShapeClass[] = [
  {
    name: 'odd rows',
    ops: [...thrice(...FLOATS, 'argmax'), ...OTHERS, ...OTHERS, 'argmax:int32', 'prod'],
    outline: (draw) => ({ shape: [0, draw(2, 400) | 1], axes: [1] }),
  },
  {
    name: 'small windows',
    ops: [...thrice(...FLOATS), ...OTHERS, 'prod'],
    outline(draw, row) {
      const [side, across] = [draw(2, 7), draw(8, 120)];
      const channels = row % 3 === 0 ? [draw(2, 32)] : [];
      return { shape: [0, side, across, side, ...channels], axes: [1, 3] };
    },
  },
  {
    name: 'alternating axes',
    ops: [...thrice(...FLOATS), ...OTHERS, 'prod'],
    outline(draw, row) {
      const rank = draw(5, 6);
      const shape = [0, ...Array.from({ length: rank - 1 }, () => draw(3, 14))];
      return { shape, axes: [...shape.keys()].filter((axis) => axis % 2 === row % 2) };
    },
  },
  {
    name: 'large planes',
    ops: [...thrice(...FLOATS), 'argmax', ...OTHERS, 'prod'],
    outline(draw, row) {
      const [planes, side] = [draw(2, 12), draw(200, 700)];
      if (row % 2 === 0) return { shape: [planes, side, 0], axes: [0] };
      return { shape: [planes, side, 0], axes: [1, 2] };
    },
  },
  {
    name: 'middle axes',
    ops: [...thrice('argmax', 'cumsum', 'argmax', 'cumsum'), 'argmax:int32', 'cumsum:int32'],
    outline: (draw) => ({ shape: [0, draw(3, 300), draw(2, 300)], axes: [1] }),
  },
  {
    name: 'softmax rows',
    ops: thrice('softmax', 'softmax'),
    outline: (draw) => ({ shape: [0, draw(30, 500)], axes: [1] }),
  },
];

/** The class's rows, each of 2 to 8 MiB. */
function jobsOf({ name, ops, outline }: ShapeClass): Job[] {
  const random = seeded(name.length);
  const draw: Draw = (low, high) => Math.floor(low * ((high + 1) / low) ** random());
  return ops.map((spec, row) => {
    const [op, dtype = 'float32'] = spec.split(':');
    const { shape, axes } = outline(draw, row);
    const elements = draw(2 ** 21, 2 ** 23) / (dtype === 'bool' ? 1 : 4);
    const rest = Math.max(2, Math.round(elements / sizeOf(shape.filter((extent) => extent > 0))));
    const extents = shape.map((extent) => extent || rest);
    return { ...spelledJob(`${op}:${extents.join('x')}:${axes}:${dtype}`), group: name };
  });
}

export const jobs = SHAPE_CLASSES.flatMap(jobsOf);

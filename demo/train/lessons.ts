// The drawings that the network learns from: geometric figures, with the faults of a quick hand.
import type { Random } from '../../bench/data.js';
import { between } from '../shared/random.js';
import type { Label, Point, Stroke } from './shapes.js';

type Range = (low: number, high: number) => number;
/** Gives the corners of each stroke. A stroke is closed if it ends with its very first point. */
type Figure = (range: Range) => Stroke[];

const TURN = 2 * Math.PI;

const times = <T>(count: number, make: (i: number) => T): T[] =>
  new Array(Math.floor(count)).fill(0).map((_, i) => make(i));
const polar = (turns: number, radius = 1): Point => [
  radius * Math.sin(TURN * turns),
  -radius * Math.cos(TURN * turns),
];
const loop = (count: number, corner: (i: number) => Point): Stroke[] => {
  const corners = times(count, corner);
  return [[...corners, corners[0]]];
};
const spikes = (count: number, inner: number): Stroke[] =>
  loop(2 * count, (i) => polar(i / (2 * count), i % 2 ? inner : 1));
const pick = <T>(range: Range, options: T[]): T => options[Math.floor(range(0, options.length))];
/** An arc from the origin, where it is level. */
const bend = (width: number, turns: number): Stroke =>
  times(8, (i) => {
    const [x, y] = polar((turns * i) / 7, width / 2);
    return [x, y + width / 2];
  });
const through = (xs: number[], ys: number[]): Stroke => xs.map((x, i) => [x, ys[i]]);
const GRID = times(9, (i): Point => [(i % 3) - 1, Math.floor(i / 3) - 1]);
const anywhere = (range: Range, reach = 1): Point => [range(-reach, reach), range(-reach, reach)];

/** The ways to draw each label. */
const FIGURES: Record<Label, Figure[]> = {
  circle: [() => loop(16, (i) => polar(i / 16))],
  square: [() => loop(4, (i) => polar(i / 4 + 1 / 8, 1.2))],
  triangle: [(range) => loop(3, (i) => polar(i / 3 + range(-0.07, 0.07), 1.2))],
  cross: [
    (range) => {
      const [tilt, offset] = [range(0, 1) < 0.5 ? 0 : 1 / 8, range(-0.2, 0.45)];
      const bar = (side: number): Point => polar(tilt + side * (0.25 - offset / TURN), 0.9);
      return [times(2, (i) => polar(tilt + i / 2)), [bar(-1), bar(1)]];
    },
    (range) => {
      const half = range(0.02, 0.08);
      const inner = Math.SQRT2 * Math.sin(TURN * half);
      return loop(12, (i) =>
        polar(Math.floor(i / 3) / 4 + [-half, half, 1 / 8][i % 3], i % 3 < 2 ? 1 : inner),
      );
    },
  ],
  star: [
    () => loop(5, (i) => polar((2 * i) / 5, 1.1)),
    (range) => spikes(5, range(0.25, 0.45)),
    (range) => spikes(pick(range, [5, 5, 5, 6]), range(0.35, 0.62)),
  ],
  other: [
    // Dots, lines, angles and scribbles.
    (range) => [times(range(1, 4), () => anywhere(range))],
    (range) => [times(range(9, 20), () => anywhere(range))],
    // Part of the way round a square.
    (range) => [times(range(3, 5), (i) => polar(i / 4 + 1 / 8))],
    // Bars side by side, alone or in a comb, a ladder or a grid.
    (range) => {
      const reach = range(0.3, 1.2);
      const levels = range(0, 1) < 0.5 ? [-reach, reach] : [-reach, 0, reach];
      const bars = levels.map((y) => through([-1, 1], [y, y]));
      const rails = pick(range, [[], [-1], [range(-1, 1)], [-0.4, 0.4]]);
      return [...bars, ...rails.map((x) => through([x, x], [-1, 1]))];
    },
    // Letters of straight lines: Y, A, Z, and any walk that meets no point twice.
    (range) => times(3, (i) => [[0, 0], polar(i / 3 + range(-0.08, 0.08))]),
    (range) => {
      const y = range(0, 0.4);
      const x = (y + 1) * range(0.35, 0.5);
      return [through([-0.75, 0, 0.75], [1, -1, 1]), through([-x, x], [y, y])];
    },
    (range) => [through([-1, 1, -1, 1], [-1, -1, 1, 1]).slice(0, pick(range, [3, 4, 4, 4]))],
    (range) => [[...new Set(times(range(4, 8), () => pick(range, GRID)))]],
    // Letters of curves, which bend one way and then the other.
    (range) => [[...bend(1, range(0.4, 1)).reverse(), ...bend(range(-2, -0.5), range(0.25, 0.7))]],
    // Hearts.
    (range) => {
      const radii = [range(0.2, 0.7), 0.9, 1.15, 1.1, 0.95, 0.8, 0.8, 0.9, 1.2];
      return loop(16, (i) => polar(i / 16, radii[Math.min(i, 16 - i)]));
    },
    // Arcs, spirals and eights.
    (range) => [times(range(5, 12), (i) => polar(i / 16))],
    (range) => [times(range(22, 40), (i) => polar(i / 12, i / 30))],
    () => loop(20, (i) => [polar(i / 10, 0.6)[0], polar(i / 20)[1]]),
    // Zigzags and waves.
    (range) => {
      const [count, height] = [range(1.8, 2.9) ** 2, range(0.2, 1)];
      return [times(count, (i) => [(2 * i) / count, i % 2 ? height : -height])];
    },
    (range) => {
      const [rate, phase, height] = [range(0.3, 0.8), range(0, TURN), range(0.3, 1)];
      return [times(20, (i) => [i / 10, height * Math.sin(rate * i + phase)])];
    },
  ],
};

const mix = (a: Point, b: Point, share: number): Point => [
  a[0] + (b[0] - a[0]) * share,
  a[1] + (b[1] - a[1]) * share,
];

/** The pen's way through some corners: in one stroke or one for each side, and seldom exact. */
function follow(corners: Stroke, range: Range): Stroke[] {
  const sides = corners.length - 1;
  if (sides === 0) return [corners];
  const slip = Math.min(0.17, 0.8 / sides);
  const missed = corners.map(([x, y]): Point => [x + range(-slip, slip), y + range(-slip, slip)]);
  const pieces = sides > 12 ? 2 : 5;
  const side = (i: number, from = 0, to = 1): Stroke =>
    times(pieces + 1, (k) => mix(missed[i], missed[i + 1], from + ((to - from) * k) / pieces));
  if (corners[0] !== corners[sides]) return [times(sides, side).flat()];
  if (sides <= 5 && range(0, 1) < 0.25) {
    return times(sides, (i) => side(i, range(-0.2, 0.1), range(0.9, 1.2)));
  }

  // A loop starts anywhere, and ends short of its start, past it, or in a tail.
  const path = times(sides, (i) => side(i).slice(1)).flat();
  const start = Math.floor(range(0, path.length));
  const laps = range(0, 1) < 0.1 ? range(1, 2) : range(0.9, 1.15);
  const drift = range(-0.12, 0.12) / path.length;
  const stroke = times(laps * path.length + 1, (i) =>
    mix(path[(start + i) % path.length], [0, 0], drift * i),
  );
  if (range(0, 1) < 0.3) {
    const end = stroke[stroke.length - 1];
    stroke.push(mix(end, anywhere(range), range(-1.5, 0.6)));
  }
  return [stroke];
}

/** A new drawing at each call: tilted, flipped, stretched and wobbly, at times with a stray mark. */
export function lessonDrawing(label: Label, random: Random): Stroke[] {
  const range: Range = (low, high) => between(random, low, high);
  const figure = pick(range, FIGURES[label]);
  const strokes = figure(range).flatMap((corners) => follow(corners, range));
  if (random() < 0.15) {
    const [x, y] = anywhere(range, 1.4);
    strokes.push(times(range(1, 4), () => [x + range(-0.3, 0.3), y + range(-0.3, 0.3)]));
  }

  // Most shapes are drawn upright.
  const tilt = random() < 0.5 ? range(-0.2, 0.2) : range(0, TURN);
  const [cos, sin] = [Math.cos(tilt), Math.sin(tilt)];
  const [stretch, shear] = [Math.exp(range(-0.28, 0.28)), range(-0.25, 0.25)];
  const [wobble, rate, phase] = [range(0, 0.07), range(2, 6), range(0, TURN)];
  const mirror = pick(range, [-1, 1]);
  const rounding = range(0, 0.4);
  return strokes.map((stroke) =>
    stroke.map((point, i): Point => {
      const chord = mix(stroke[i - 1] ?? point, stroke[i + 1] ?? point, 0.5);
      const [u, v] = mix(point, chord, rounding);
      const x = (u + wobble * Math.sin(rate * v + phase) + shear * v) * stretch * mirror;
      const y = (v + wobble * Math.cos(rate * u + phase)) / stretch;
      return [x * cos - y * sin, x * sin + y * cos];
    }),
  );
}

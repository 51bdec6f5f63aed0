// Shapes as an unsteady hand would draw them, and any drawing as the network sees it.
import type { Random } from '../../bench/data.js';
import { between } from '../shared/random.js';

export type Point = [x: number, y: number];
export type Stroke = Point[];

/** The side of a picture for the network, in pixels. */
export const SIDE = 20;
const MARGIN = 2;
/** How far a stroke's ink reaches from its middle, fading as it goes. */
const INK_RADIUS = 1.3;
const POINTS_IN_A_STROKE = 30;

/** A closed path through `count` points of the unit circle, `turns` times round it. */
const ring = (count: number, turns = 1, start = 0): Stroke =>
  Array.from({ length: count + 1 }, (_, i) => {
    const angle = start + (2 * Math.PI * turns * i) / count;
    return [Math.sin(angle), -Math.cos(angle)];
  });

const [a, b, c, d] = ring(4, 1, Math.PI / 4);
const OUTLINES = {
  circle: [ring(POINTS_IN_A_STROKE)],
  square: [[a, b, c, d, a]],
  triangle: [ring(3)],
  cross: [
    [a, c],
    [b, d],
  ],
  star: [ring(5, 2)],
};

export type Shape = keyof typeof OUTLINES;
export const SHAPES = Object.keys(OUTLINES) as Shape[];

/** The point that lies a fraction of the way through a stroke's corners. */
function along(corners: Stroke, fraction: number): Point {
  const position = fraction * (corners.length - 1);
  const first = Math.min(Math.floor(position), corners.length - 2);
  const [[x0, y0], [x1, y1]] = corners.slice(first);
  return [x0 + (x1 - x0) * (position - first), y0 + (y1 - y0) * (position - first)];
}

/** About the origin, with a radius of about 1: tilted, stretched, wobbly and not quite closed. */
export function sketch(shape: Shape, random: Random): Stroke[] {
  const spread = (most: number): number => between(random, -most, most);
  // Most people draw a shape upright.
  const tilt = spread(random() < 0.6 ? 0.2 : Math.PI);
  const [cos, sin] = [Math.cos(tilt), Math.sin(tilt)];
  const [stretch, shear] = [Math.exp(spread(0.25)), spread(0.2)];
  return OUTLINES[shape].map((corners) => {
    const waves = [0, 1].map(() => [spread(0.08), between(random, 4, 14), spread(Math.PI)]);
    const length = between(random, 0.94, 1);
    return Array.from({ length: POINTS_IN_A_STROKE + 1 }, (_, i): Point => {
      const fraction = (length * i) / POINTS_IN_A_STROKE;
      const [dx, dy] = waves.map(([size, rate, phase]) => size * Math.sin(rate * fraction + phase));
      const [u, v] = along(corners, fraction);
      const [x, y] = [(u + dx + shear * v) * stretch, (v + dy) / stretch];
      return [x * cos - y * sin, x * sin + y * cos];
    });
  });
}

function inkSegment(pixels: Float32Array, [x0, y0]: Point, [x1, y1]: Point): void {
  const [dx, dy] = [x1 - x0, y1 - y0];
  for (let y = Math.ceil(Math.min(y0, y1) - INK_RADIUS); y < Math.max(y0, y1) + INK_RADIUS; y++) {
    for (let x = Math.ceil(Math.min(x0, x1) - INK_RADIUS); x < Math.max(x0, x1) + INK_RADIUS; x++) {
      const projection = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1);
      const t = Math.min(1, Math.max(0, projection));
      const distance = Math.sqrt((x - x0 - t * dx) ** 2 + (y - y0 - t * dy) ** 2);
      pixels[y * SIDE + x] = Math.max(pixels[y * SIDE + x], 1 - distance / INK_RADIUS);
    }
  }
}

/** A picture that the strokes just fill, so that their size and place do not matter. */
export function rasterise(strokes: Stroke[]): Float32Array {
  const points = strokes.flat();
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
    points.reduce((low, point) => Math.min(low, point[axis]), Infinity),
    points.reduce((high, point) => Math.max(high, point[axis]), -Infinity),
  ]);
  const scale = (SIDE - 1 - 2 * MARGIN) / (Math.max(right - left, bottom - top) || 1);
  const place = ([x, y]: Point): Point => [
    (SIDE - 1) / 2 + (x - (left + right) / 2) * scale,
    (SIDE - 1) / 2 + (y - (top + bottom) / 2) * scale,
  ];
  const pixels = new Float32Array(SIDE * SIDE);
  for (const stroke of strokes) {
    const placed = stroke.map(place);
    for (const [i, point] of placed.entries()) inkSegment(pixels, placed[i - 1] ?? point, point);
  }
  return pixels;
}

// What the network tells apart, and any drawing as the network sees it.

export type Point = [x: number, y: number];
export type Stroke = Point[];

export const SHAPES = ['circle', 'square', 'triangle', 'cross', 'star'] as const;
/** The network's classes. Without the last, a line or a scribble would have to be some shape. */
export const LABELS = [...SHAPES, 'other'] as const;
export type Label = (typeof LABELS)[number];

/** The side of a picture for the network, in pixels. */
export const SIDE = 22;
const MARGIN = 2;
/** How far a stroke's ink reaches from its middle, fading as it goes. */
const INK_RADIUS = 1.2;
/** The shortest strokes are taken for slips of the pen, up to this share of all the ink. */
const STRAY_INK = 0.08;
/** The network names a shape only at these odds or better. */
const SURE = 0.7;

/** The answer to give, from the odds of each label. */
export const answerOf = (odds: ArrayLike<number>): Label =>
  SHAPES.find((_, i) => odds[i] >= SURE) ?? 'other';

const lengthOf = (stroke: Stroke): number =>
  stroke
    .slice(1)
    .reduce((sum, [x, y], i) => sum + Math.hypot(x - stroke[i][0], y - stroke[i][1]), 0);

function withoutStrays(strokes: Stroke[]): Stroke[] {
  const measured = strokes.map((stroke) => ({ stroke, length: lengthOf(stroke) }));
  let spare = STRAY_INK * measured.reduce((sum, { length }) => sum + length, 0);
  return measured
    .sort((a, b) => a.length - b.length)
    .flatMap(({ stroke, length }) => {
      spare -= length;
      return spare > 0 ? [] : [stroke];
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

/**
 * A picture that the strokes just fill, so that their size and place do not matter. A drawing no
 * larger than `dotSize` stays a dot.
 */
export function rasterise(drawing: Stroke[], dotSize = 0): Float32Array {
  const strokes = withoutStrays(drawing);
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const stroke of strokes) {
    for (const [x, y] of stroke) {
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = Math.max(bottom, y);
    }
  }
  const size = Math.max(right - left, bottom - top);
  const scale = size > dotSize ? (SIDE - 1 - 2 * MARGIN) / size : 0;
  const place = ([x, y]: Point): Point => [
    (SIDE - 1) / 2 + (x - (left + right) / 2) * scale,
    (SIDE - 1) / 2 + (y - (top + bottom) / 2) * scale,
  ];
  const pixels = new Float32Array(SIDE * SIDE);
  for (const stroke of strokes) {
    stroke.map(place).forEach((point, i, all) => {
      inkSegment(pixels, all[Math.max(0, i - 1)], point);
    });
  }
  return pixels;
}

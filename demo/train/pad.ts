import type { Point, Stroke } from './shapes.js';

const PEN_WIDTH = 14;
/** A mark no larger than this is a dot, however the pen shook in making it. */
export const DOT_SIZE = 1.5 * PEN_WIDTH;
/** The radius of a shape that is drawn for the visitor, as a share of the pad's height. */
const SKETCH_RADIUS = 0.32;

/** A canvas to draw on with a mouse, a pen or a finger. */
export class Pad {
  strokes: Stroke[] = [];
  /** Whether the page drew the strokes. If so, the visitor's first stroke clears them. */
  private isSketch = false;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly onChange: () => void,
  ) {
    canvas.addEventListener('pointerdown', (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.show([...(this.isSketch ? [] : this.strokes), [this.pointOf(event)]], false);
    });
    canvas.addEventListener('pointermove', (event) => {
      if (!canvas.hasPointerCapture(event.pointerId) || !event.isPrimary) return;
      this.strokes.at(-1)?.push(this.pointOf(event));
      this.paint();
    });
    canvas.addEventListener('lostpointercapture', onChange);
    // Chromium takes a quick stroke for a fling, even with no touch action, and would spend the
    // next tap on stopping it.
    canvas.addEventListener('touchstart', (event) => event.preventDefault(), { passive: false });
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.paint());
  }

  /** Replaces the drawing with strokes about the origin; with none, it clears the pad. */
  showSketch(strokes: Stroke[]): void {
    const { width, height } = this.canvas;
    const radius = SKETCH_RADIUS * height;
    const place = ([x, y]: Point): Point => [width / 2 + x * radius, height / 2 + y * radius];
    this.show(
      strokes.map((stroke) => stroke.map(place)),
      true,
    );
    this.onChange();
  }

  private show(strokes: Stroke[], isSketch: boolean): void {
    this.strokes = strokes;
    this.isSketch = isSketch;
    this.paint();
  }

  private pointOf({ offsetX, offsetY }: PointerEvent): Point {
    const scale = this.canvas.width / this.canvas.clientWidth;
    return [offsetX * scale, offsetY * scale];
  }

  private paint(): void {
    const context = this.canvas.getContext('2d');
    if (!context) return;
    context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    context.strokeStyle = getComputedStyle(this.canvas).color;
    context.lineWidth = PEN_WIDTH;
    context.lineCap = 'round';
    context.lineJoin = 'round';
    context.beginPath();
    for (const stroke of this.strokes) {
      context.moveTo(...stroke[0]);
      for (const point of stroke) context.lineTo(...point);
    }
    context.stroke();
  }
}

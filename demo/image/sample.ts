import { newContext } from '../shared/canvas.js';
import { type Picture, pictureOf } from './load.js';

const WIDTH = 1280;
const HEIGHT = 720;
const SUN = { x: 870, y: 300, radius: 230 };
const SKY = ['#1c2a5e', '#5b4a8a', '#d9776b', '#f2b277'];
/** From the farthest ridge to the nearest. */
const RIDGES = ['#a3607f', '#6d477a', '#3e3567', '#1b1f42'];

function withStops(gradient: CanvasGradient, colours: string[]): CanvasGradient {
  for (const [i, colour] of colours.entries()) {
    gradient.addColorStop(i / (colours.length - 1), colour);
  }
  return gradient;
}

/** Hills at dusk: bands for the row means to show, and a sun for the columns and the brightest point. */
export async function samplePicture(): Promise<Picture> {
  const context = newContext(WIDTH, HEIGHT);
  const { x, y, radius } = SUN;
  const sky = withStops(context.createLinearGradient(0, 0, 0, HEIGHT * 0.65), SKY);
  const glow = ['#ffffff', '#ffe9b8f0', '#ffc98a80', '#ffb07a38', '#ffa07a12', '#ffa07a00'];
  for (const fill of [sky, withStops(context.createRadialGradient(x, y, 0, x, y, radius), glow)]) {
    context.fillStyle = fill;
    context.fillRect(0, 0, WIDTH, HEIGHT);
  }
  for (const [ridge, colour] of RIDGES.entries()) {
    context.beginPath();
    for (let column = 0; column <= WIDTH; column += 4) {
      const phase = column / (170 + 30 * ridge) + ridge * 2.1 + 2.4;
      const rise = 44 * Math.sin(phase) + 16 * Math.sin(2.7 * phase) + 5 * Math.sin(7.3 * phase);
      context.lineTo(column, 410 + 75 * ridge - rise);
    }
    context.lineTo(WIDTH, HEIGHT);
    context.lineTo(0, HEIGHT);
    context.fillStyle = colour;
    context.fill();
  }
  return pictureOf('A generated picture', await createImageBitmap(context.canvas));
}

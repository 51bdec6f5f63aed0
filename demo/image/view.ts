import { byId, element } from '../shared/dom.js';
import type { Findings } from '../worker/protocol.js';

const CHANNELS = ['Red', 'Green', 'Blue'];
const FULL_SCALE = 255;
/** Beyond this many, neighbouring means are drawn as one. */
const MAX_STEPS = 2048;

const marker = byId('image-marker');
const percent = (fraction: number): string => `${100 * fraction}%`;

/** Fills the path in the SVG `id`, whose unit square has the index along x and the mean along y. */
function drawProjection(id: string, noun: string, means: Float64Array): void {
  const [low, high] = [Math.min, Math.max].map((pick) => means.reduce((a, b) => pick(a, b)));
  // A span under one grey level is drawn flat, not magnified.
  const heightOf = (mean: number): number => 0.1 + (0.85 * (mean - low)) / Math.max(high - low, 1);
  const count = Math.min(means.length, MAX_STEPS);
  const steps = Array.from({ length: count }, (_, i) => {
    const [from, to] = [i, i + 1].map((edge) => Math.floor((edge * means.length) / count));
    const total = means.subarray(from, to).reduce((a, b) => a + b);
    return `V${heightOf(total / (to - from))}H${to / means.length}`;
  });
  const figure = byId(id);
  figure.querySelector('path')?.setAttribute('d', `M0 0${steps.join('')}V0Z`);
  const range = `from ${low.toFixed(1)} to ${high.toFixed(1)}`;
  const label = `Mean of each ${noun}: ${range}, highest at ${noun} ${means.indexOf(high)}`;
  figure.setAttribute('aria-label', label);
}

function drawChannel(name: string, mean: number, spread: number): HTMLElement {
  const band = element('span', { class: 'band' });
  // The band of pure white would start where the track ends.
  band.style.left = `min(${percent((mean - spread) / FULL_SCALE)}, 100% - 2px)`;
  band.style.width = percent((2 * spread) / FULL_SCALE);
  return element(
    'li',
    { class: name.toLowerCase() },
    element('span', {}, name),
    element('span', { class: 'track' }, band),
    element('span', { class: 'figure' }, `${mean.toFixed(1)} ± ${spread.toFixed(1)}`),
  );
}

/** Shows a picture, and clears what was found in the one before. */
export function showPicture(pixels: ImageData): void {
  const { width, height } = pixels;
  const canvas = Object.assign(byId<HTMLCanvasElement>('image-canvas'), { width, height });
  canvas.getContext('2d')?.putImageData(pixels, 0, 0);
  byId('image-figure').style.setProperty('--aspect', String(width / height));
  marker.hidden = true;
  byId('image-channels').replaceChildren();
  for (const path of document.querySelectorAll('#image-figure path')) path.removeAttribute('d');
  for (const output of document.querySelectorAll('#image .figure')) output.textContent = '–';
}

export function showFindings({ means, variances, rows, columns, brightest }: Findings): void {
  drawProjection('image-rows', 'row', rows);
  drawProjection('image-columns', 'column', columns);
  byId('image-channels').replaceChildren(
    ...CHANNELS.map((name, c) => drawChannel(name, means[c], Math.sqrt(variances[c]))),
  );
  const [x, y] = [brightest % columns.length, Math.floor(brightest / columns.length)];
  marker.style.left = percent((x + 0.5) / columns.length);
  marker.style.top = percent((y + 0.5) / rows.length);
  marker.hidden = false;
  byId('image-brightest').textContent = `x ${x}, y ${y}`;
}

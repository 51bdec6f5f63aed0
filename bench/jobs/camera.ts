// A camera's 720p frames on their way into TF.js, through a model, and back to a canvas.
import * as tf from '@tensorflow/tfjs';
import { compiling, random, remarkingOn } from '../contenders/tfjs.js';
import type { Contender, Job, Numbers, Trial } from '../harness/job.js';
import { asyncTimer, timer } from '../measure.mjs';
import { loadGraph, readZooModel } from './zoo.js';

const [WIDTH, HEIGHT] = [1280, 720];
const BARE: Contender = 'bare canvas';

function newContext(willReadFrequently = false): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement('canvas'), { width: WIDTH, height: HEIGHT });
  return canvas.getContext('2d', { willReadFrequently }) as CanvasRenderingContext2D;
}

const pixelsOf = (context: CanvasRenderingContext2D): ImageData =>
  context.getImageData(0, 0, WIDTH, HEIGHT);

/** A whole frame is too much to send out of the page. */
const sample = (values: Numbers): Numbers[] => [
  Array.from({ length: values.length / 101 }, (_, i) => values[101 * i]),
];

/** A head and shoulders before a wall. */
function paintScene(context = newContext(true)): CanvasRenderingContext2D {
  const wall = context.createLinearGradient(0, 0, WIDTH, HEIGHT);
  wall.addColorStop(0, 'ivory');
  wall.addColorStop(1, 'slategray');
  context.fillStyle = wall;
  context.fillRect(0, 0, WIDTH, HEIGHT);
  for (const [colour, y, across, down] of [
    ['navy', 720, 330, 280],
    ['saddlebrown', 250, 135, 160],
    ['burlywood', 300, 115, 155],
  ] as const) {
    context.fillStyle = colour;
    context.beginPath();
    context.ellipse(WIDTH / 2, y, across, down, 0, 0, 2 * Math.PI);
    context.fill();
  }
  return context;
}

async function filmScene(): Promise<HTMLVideoElement> {
  const context = newContext();
  const srcObject = context.canvas.captureStream();
  const video = Object.assign(document.createElement('video'), { srcObject, muted: true });
  // A canvas sends a frame only when it is painted.
  const painting = setInterval(paintScene, 20, context);
  await video.play();
  clearInterval(painting);
  return video;
}

/** The trial of showing what `make` gives. Stock wasm has no `draw`, so there it is `toPixels`. */
function showing(make: () => tf.Tensor, contender: Contender): Trial {
  const context = newContext();
  const show = async (): Promise<void> => {
    const picture = make() as tf.Tensor3D;
    if (contender === 'wasm') await tf.browser.toPixels(picture, context.canvas);
    else tf.browser.draw(picture, context.canvas);
    picture.dispose();
  };
  return {
    time: asyncTimer(show),
    result: () => show().then(() => ({ outputs: sample(pixelsOf(context).data) })),
  };
}

const bareTrial = (run: () => unknown): Trial => ({
  time: timer(run),
  result: () => ({ outputs: [] }),
});

type Effect = (frame: tf.Tensor3D, mask: tf.Tensor3D, backdrop: tf.Tensor) => tf.Tensor;

const EFFECTS: Record<string, Effect> = {
  'the mask': (_, mask) => mask,
  'cut out': (frame, mask) => frame.toFloat().div(255).mul(mask),
  'on a backdrop': (frame, mask, backdrop) =>
    frame.toFloat().div(255).sub(backdrop).mul(mask).add(backdrop).clipByValue(0, 1),
};

export const frames = Object.entries(EFFECTS).map(
  ([name, effect]): Job => ({
    name,
    async setUp(contender) {
      const backdrop = random([HEIGHT, WIDTH, 3], 1);
      const [video, model] = [await filmScene(), await loadGraph(await readZooModel('selfie'))];
      const segment = (): tf.Tensor => {
        const frame = tf.browser.fromPixels(video);
        const input = tf.image.resizeBilinear(frame, [256, 256]).div(255).expandDims(0);
        const person = (model.execute(input) as tf.Tensor).squeeze<tf.Tensor3D>([0]);
        const mask = tf.image
          .resizeBilinear(person, [HEIGHT, WIDTH])
          .clipByValue(0, 1) as tf.Tensor3D;
        return effect(frame, mask, backdrop);
      };
      const trial = await compiling(segment, contender, (make) => showing(make, contender));
      return remarkingOn(model, contender, trial);
    },
    // A level of a channel may round either way.
    tolerance: 1.5 / 255,
  }),
);

/** Each gives a source, and the least that a page does to get at its pixels. */
const SOURCES: Record<
  string,
  () => Promise<[HTMLVideoElement | HTMLCanvasElement, () => unknown]>
> = {
  async video() {
    const [video, context] = [await filmScene(), newContext(true)];
    const read = (): ImageData => {
      context.drawImage(video, 0, 0);
      return pixelsOf(context);
    };
    return [video, read];
  },
  async canvas() {
    const context = paintScene();
    return [context.canvas, () => pixelsOf(context)];
  },
};

const reads = Object.entries(SOURCES).map(
  ([name, open]): Job => ({
    name: `fromPixels, ${name}`,
    async setUp(contender) {
      const [source, readBare] = await open();
      if (contender === BARE) return bareTrial(readBare);
      const read = () => tf.browser.fromPixels(source);
      return {
        time: timer(() => read().dispose()),
        result: () => ({ outputs: sample(tf.tidy(() => read().dataSync())) }),
      };
    },
    tolerance: 0,
  }),
);

const PICTURES: Record<string, () => tf.Tensor> = {
  'float32 colours': () => random([HEIGHT, WIDTH, 3], 2),
  'int32 colours': () => random([HEIGHT, WIDTH, 3], 2, 0, 255).toInt(),
  'float32 greys': () => random([HEIGHT, WIDTH], 2),
};

const draws = Object.entries(PICTURES).map(
  ([name, make]): Job => ({
    name: `draw, ${name}`,
    setUp(contender) {
      if (contender === BARE) {
        const [context, pixels] = [newContext(), pixelsOf(paintScene())];
        return bareTrial(() => context.putImageData(pixels, 0, 0));
      }
      const picture = make();
      return showing(() => picture.clone(), contender);
    },
    tolerance: 0,
  }),
);

export const pixels = [...reads, ...draws];

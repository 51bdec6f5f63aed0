// A network with the layers of MobileNetV2 at half width, and seeded weights.
import * as tf from '@tensorflow/tfjs-core';
import { type Random, seeded } from '../../bench/data.js';
import { formatError } from '../shared/format.js';
import { between, initialWeights } from '../shared/random.js';
import { sizeOf } from '../shared/shape.js';
import { FAR_OFF } from './exact.js';
import type { Contest } from './heats.js';

type Layer = (x: tf.Tensor4D) => tf.Tensor4D;

/** index.html describes the picture and the classes. */
const PICTURE = [1, 224, 224, 3];
const CLASSES = 1000;
const STEM_WIDTH = 16;
const HEAD_WIDTH = 1280;
/** Runs of inverted residual blocks: the expansion, the width, how many, and the first's stride. */
const STAGES = [
  [1, 8, 1, 1],
  [6, 16, 2, 2],
  [6, 16, 3, 2],
  [6, 32, 4, 2],
  [6, 48, 3, 1],
  [6, 80, 3, 2],
  [6, 160, 1, 1],
];

const chain =
  (...layers: Layer[]): Layer =>
  (x) =>
    tf.tidy(() => layers.reduce((y, layer) => layer(y), x));

function buildModel(random: Random): (picture: tf.Tensor) => tf.Tensor {
  const weights = (shape: number[], fanIn: number): tf.Tensor4D =>
    tf.tensor<tf.Rank>(initialWeights(random, sizeOf(shape), fanIn), shape) as tf.Tensor4D;
  const batchNorm = (width: number): Layer => {
    const [mean, variance, offset, scale] = [0, 1, 0, 0.9].map((centre) =>
      tf.tensor1d(Array.from({ length: width }, () => centre + between(random, -0.1, 0.1))),
    );
    return (x) => tf.batchNorm(x, mean, variance, offset, scale);
  };
  const conv = (size: number, from: number, to: number, stride = 1): Layer => {
    const filter = weights([size, size, from, to], size * size * from);
    return chain((x) => tf.conv2d(x, filter, stride, 'same'), batchNorm(to));
  };
  const depthwise = (width: number, stride: number): Layer => {
    const filter = weights([3, 3, width, 1], 9);
    return chain((x) => tf.depthwiseConv2d(x, filter, stride, 'same'), batchNorm(width));
  };
  const block = (from: number, wide: number, to: number, stride: number): Layer => {
    const expand = wide > from ? [conv(1, from, wide), tf.relu6] : [];
    const body = chain(...expand, depthwise(wide, stride), tf.relu6, conv(1, wide, to));
    return stride === 1 && from === to ? (x) => tf.add(body(x), x) : body;
  };

  const layers: Layer[] = [conv(3, 3, STEM_WIDTH, 2), tf.relu6];
  let width = STEM_WIDTH;
  for (const [expansion, to, count, stride] of STAGES) {
    for (let i = 0; i < count; i++, width = to) {
      layers.push(block(width, width * expansion, to, i === 0 ? stride : 1));
    }
  }
  const features = chain(...layers, conv(1, width, HEAD_WIDTH), tf.relu6);
  const classifier = weights([HEAD_WIDTH, CLASSES], HEAD_WIDTH);
  return (picture) =>
    tf.tidy(() => tf.matMul(tf.mean(features(picture as tf.Tensor4D), [1, 2]), classifier));
}

/** A float64 answer would take too long, so the other runners are compared with the first. */
export function modelContest(): Contest {
  let first: number[] | undefined;
  return {
    setUp() {
      const random = seeded(1);
      const pixels = Float32Array.from({ length: sizeOf(PICTURE) }, () => between(random, -1, 1));
      return { run: buildModel(random), inputs: [tf.tensor(pixels, PICTURE)] };
    },
    judge(outputs) {
      const scores = Array.from(outputs);
      const top = `Class ${scores.indexOf(Math.max(...scores))}`;
      if (!first) {
        first = scores;
        return { text: `${top} scores highest` };
      }
      const gap = Math.max(...first.map((score, i) => Math.abs(score - scores[i])));
      const error = gap / Math.max(...first.map(Math.abs));
      const agreement = error === 0 ? 'the same bits' : `within ${formatError(error)}`;
      return { text: `${top}, ${agreement}`, isFarOff: !(error < FAR_OFF) };
    },
  };
}

// A network with the layers of MobileNetV2 at half width, and seeded weights.
import * as tf from '@tensorflow/tfjs';
import { compile } from 'lanefold';
import { uniform } from '../../bench/data.js';
import { formatError } from '../shared/format.js';
import { sizeOf } from '../shared/shape.js';
import { FAR_OFF } from './exact.js';
import { type Contest, entryOf } from './heats.js';
import { setReplays } from './replays.js';

type Value = tf.SymbolicTensor;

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

/** The seeded weights are set afterwards. */
const BARE = { useBias: false, kernelInitializer: 'zeros' };

const through = (x: Value, ...layers: tf.layers.Layer[]): Value =>
  layers.reduce((y, layer) => layer.apply(y) as Value, x);

const relu6 = (x: Value): Value => through(x, tf.layers.activation({ activation: 'relu6' }));

const conv = (x: Value, filters: number, kernelSize = 1, strides = 1): Value =>
  through(
    x,
    tf.layers.conv2d({ ...BARE, filters, kernelSize, strides, padding: 'same' }),
    tf.layers.batchNormalization(),
  );

function block(x: Value, expansion: number, to: number, strides: number): Value {
  const from = x.shape[3] as number;
  const filtered = through(
    expansion > 1 ? relu6(conv(x, from * expansion)) : x,
    tf.layers.depthwiseConv2d({ useBias: false, kernelSize: 3, strides, padding: 'same' }),
    tf.layers.batchNormalization(),
  );
  const y = conv(relu6(filtered), to);
  return strides === 1 && from === to ? (tf.layers.add().apply([y, x]) as Value) : y;
}

/** A kernel has the scale that a ReLU keeps, and a batch norm stays near its first values. */
function seededLike(weight: tf.Tensor, seed: number): tf.Tensor {
  const { rank, shape, size } = weight;
  const isDepthwise = rank === 4 && shape[3] === 1;
  const bound = rank === 1 ? 0.1 : Math.sqrt(6 / sizeOf(shape.slice(0, isDepthwise ? 2 : -1)));
  const values = tf.tensor(uniform(size, seed, -bound, bound), shape);
  return rank === 1 ? values.add(weight) : values;
}

function buildModel(): tf.LayersModel {
  const inputs = tf.input({ batchShape: PICTURE });
  let x = relu6(conv(inputs, STEM_WIDTH, 3, 2));
  for (const [expansion, to, count, stride] of STAGES) {
    for (let i = 0; i < count; i++) x = block(x, expansion, to, i === 0 ? stride : 1);
  }
  const outputs = through(
    relu6(conv(x, HEAD_WIDTH)),
    tf.layers.globalAveragePooling2d({}),
    tf.layers.dense({ ...BARE, units: CLASSES }),
  );
  const model = tf.model({ inputs, outputs });
  tf.tidy(() => model.setWeights(model.getWeights().map(seededLike)));
  return model;
}

/** A float64 answer would take too long, so the other runners are compared with the first. */
export function modelContest(): Contest {
  let first: number[] | undefined;
  return {
    setUp(runner) {
      const model = buildModel();
      const explain = setReplays(runner, model);
      const picture = tf.tensor(uniform(sizeOf(PICTURE), 1, -1, 1), PICTURE);
      const predict = (x: tf.Tensor): tf.Tensor => model.predict(x) as tf.Tensor;
      if (runner !== 'compile') return { ...entryOf(() => predict(picture)), explain };
      const compiled = compile(predict);
      return { ...entryOf(() => compiled(picture)), explain: () => compiled.explain() };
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

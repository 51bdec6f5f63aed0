// Trains a small network on pictures of stripes and saves it. Then it classifies a picture from disk
// with a model from disk: those two, or your own.
//   node examples/node.mjs [MODEL.json PICTURE]
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import * as tf from 'lanefold/node';

const SIDE = 16;
const CLASSES = ['horizontal', 'vertical'];

/**
 * Noisy stripes, with values from 0 to 1.
 * @param {number} label An index into `CLASSES`.
 */
function stripes(label) {
  const wave = tf.sin(tf.linspace(0, 10 + 10 * Math.random(), SIDE).add(6 * Math.random()));
  const noise = tf.randomUniform([SIDE, SIDE, 3], 0.3, 0.7);
  return noise.add(wave.mul(0.3).reshape(label === 0 ? [SIDE, 1, 1] : [1, SIDE, 1]));
}

/** Returns the paths of a model and of a picture that it has not seen. */
async function train() {
  const model = tf.sequential({
    layers: [
      tf.layers.batchNormalization({ inputShape: [SIDE, SIDE, 3], momentum: 0.9 }),
      tf.layers.conv2d({ filters: 16, kernelSize: 3, activation: 'relu' }),
      tf.layers.globalAveragePooling2d({}),
      tf.layers.dense({ units: CLASSES.length, activation: 'softmax' }),
    ],
  });
  model.compile({
    optimizer: tf.train.adam(0.02),
    loss: 'categoricalCrossentropy',
    metrics: ['acc'],
  });
  const labels = Array.from({ length: 1024 }, (_, i) => i % CLASSES.length);
  const xs = tf.tidy(() => tf.stack(labels.map(stripes)));
  await model.fit(xs, tf.oneHot(labels, CLASSES.length), { epochs: 5 });

  const folder = mkdtempSync(path.join(tmpdir(), 'stripes-'));
  model.setUserDefinedMetadata({ classes: CLASSES });
  await model.save(`file://${folder}`);
  const picture = path.join(folder, 'vertical.jpg');
  writeFileSync(picture, await tf.node.encodeJpeg(stripes(1).mul(255)));
  console.log(`Saved the model and a picture in ${folder}`);
  return [path.join(folder, 'model.json'), picture];
}

/**
 * For a layers or graph model that takes RGB from 0 to 1, and gives a score for each class.
 * @param {string} modelFile
 * @param {string} pictureFile
 */
async function classify(modelFile, pictureFile) {
  const artifacts = await tf.io.fileSystem(modelFile).load();
  const load = artifacts.format === 'graph-model' ? tf.loadGraphModel : tf.loadLayersModel;
  const model = await load(tf.io.fromMemory(artifacts));
  // A model that takes any size gives its sides as null or -1.
  const [height, width] = [1, 2].map(
    (axis) => Math.max(model.inputs[0].shape?.[axis] ?? 0, 0) || 224,
  );

  const best = tf.tidy(() => {
    const picture = tf.node.decodeImage(readFileSync(pictureFile), 3, 'int32', false);
    const input = tf.image.resizeBilinear(picture, [height, width]).div(255).expandDims();
    const { values, indices } = tf.topk(/** @type {tf.Tensor} */ (model.predict(input)));
    return { index: indices.dataSync()[0], score: values.dataSync()[0] };
  });
  const name = Object(artifacts.userDefinedMetadata).classes?.[best.index] ?? `class ${best.index}`;
  console.log(`${path.basename(pictureFile)}: ${name} (${best.score.toFixed(2)})`);
}

const given = process.argv.slice(2);
if (given.length !== 0 && given.length !== 2) {
  console.error('Usage: node examples/node.mjs [MODEL.json PICTURE]');
  process.exit(2);
}
const [modelFile, pictureFile] = given.length > 0 ? given : await train();
await classify(modelFile, pictureFile);

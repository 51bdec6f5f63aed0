// What `npm start` runs: everyday reductions and a convolutional model, on lanefold and on TF.js's
// own backends.
import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import { compile } from 'lanefold';
import { measure, timer } from '../bench/measure.mjs';

tf.enableProdMode(); // Keeps the cpu backend's advice out of the tables.

/**
 * @typedef {object} Example
 * @property {string} title
 * @property {number[]} shape
 * @property {(index: number) => number} valueAt
 * @property {string} [exact] The right answer, if it follows from how the input is made.
 * @property {(x: tf.Tensor) => tf.Tensor} compute
 * @property {boolean} [compiles] Whether it also has a row for `compile()`.
 */

/** Depthwise-separable convolutions, as in MobileNet, with seeded weights and three classes. */
function buildModel() {
  const { conv2d, dense, depthwiseConv2d, globalAveragePooling2d, inputLayer } = tf.layers;
  let seed = 0;
  const seeded = () => tf.initializers.heUniform({ seed: ++seed });
  // heUniform would take a depthwise filter to sum over all channels, and the signal would fade.
  const taps = () => tf.initializers.randomUniform({ minval: -0.8, maxval: 0.8, seed: ++seed });
  const activation = 'relu6';
  const window = /** @type {const} */ ({ kernelSize: 3, padding: 'same', activation });
  return tf.sequential({
    layers: [
      inputLayer({ inputShape: [128, 128, 3] }),
      conv2d({ ...window, filters: 16, strides: 2, kernelInitializer: seeded() }),
      ...[32, 64, 64, 128, 128, 256].flatMap((filters, i) => [
        depthwiseConv2d({ ...window, strides: 1 + (i % 2), depthwiseInitializer: taps() }),
        conv2d({ filters, kernelSize: 1, activation, kernelInitializer: seeded() }),
      ]),
      globalAveragePooling2d({}),
      dense({ units: 3, activation: 'softmax', kernelInitializer: seeded() }),
    ],
  });
}

await tf.setBackend('lanefold');
const model = buildModel(); // TF.js moves its weights to whichever backend uses them.

/** @type {Example[]} */
const EXAMPLES = [
  {
    title: 'Channel means of a 1080p frame: tf.mean(frame, [0, 1])',
    shape: [1080, 1920, 3],
    // Each channel ripples evenly about its mean.
    valueAt: (i) => [200, 120, 40][i % 3] + (Math.floor(i / 3) % 5) - 2,
    exact: '200, 120, 40',
    compute: (frame) => tf.mean(frame, [0, 1]),
  },
  {
    title: 'Column statistics of a 200,000 × 16 table: mean, variance, min and max of column 0',
    shape: [200_000, 16],
    // Column c cycles through 1000 + c + (0, 1, 2, 3, 4).
    valueAt: (i) => 1000 + (i % 16) + (Math.floor(i / 16) % 5),
    exact: '1002, 2, 1000, 1004',
    compute(table) {
      const { mean, variance } = tf.moments(table, 0);
      return tf.stack([mean, variance, table.min(0), table.max(0)]).gather(0, 1);
    },
  },
  {
    title: 'A MobileNet-style model on a 128 × 128 picture: model.predict(picture)',
    shape: [1, 128, 128, 3],
    valueAt: (i) => Math.sin(i / 7),
    compute: (picture) => /** @type {tf.Tensor} */ (model.predict(picture)),
    compiles: true,
  },
];

/**
 * Runs an example on the current backend for about a third of a second.
 * @param {Example} example
 * @param {Float32Array} values
 */
async function run({ shape, compute }, values) {
  const x = tf.tensor(values, shape);
  /** @type {number[]} */
  let result = [];
  const once = () => {
    result = tf.tidy(() => [...compute(x).dataSync()]);
  };
  const [milliseconds] = await measure([timer(once)], 300);
  x.dispose();
  return { result, milliseconds };
}

/** @param {[name: string, result: string, time?: string, comparison?: string]} cells */
function printRow(...[name, result, time = '', comparison = '']) {
  console.log(
    `  ${name.padEnd(18)}${result.padEnd(34)}${time.padStart(10)}  ${comparison}`.trimEnd(),
  );
}

console.log("Lanefold beside TF.js's own wasm and cpu backends: each one's result and best time.");
for (const example of EXAMPLES) {
  const size = tf.util.sizeFromShape(example.shape);
  const values = new Float32Array(size).map((_, i) => example.valueAt(i));
  console.log(`\n${example.title}`);
  if (example.exact) printRow('exact answer', example.exact);
  const { compute } = example;
  const rows = [
    { name: 'lanefold', backend: 'lanefold', compute },
    ...(example.compiles
      ? [{ name: '  with compile()', backend: 'lanefold', compute: compile(compute) }]
      : []),
    { name: 'stock wasm', backend: 'wasm', compute },
    { name: 'stock cpu', backend: 'cpu', compute },
  ];
  let ours = 0;
  for (const { name, backend, compute } of rows) {
    if (!(await tf.setBackend(backend))) throw new Error(`the ${backend} backend did not start`);
    const { result, milliseconds } = await run({ ...example, compute }, values);
    const comparison = ours ? `${Number((milliseconds / ours).toPrecision(2))}× as long` : '';
    ours ||= milliseconds;
    const shown = result.map((value) => Number(value.toPrecision(7))).join(', ');
    printRow(name, shown, `${milliseconds.toFixed(2)} ms`, comparison);
  }
}
console.log('\n`npm run bench` has the full comparison.');

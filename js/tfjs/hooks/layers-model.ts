// Replays layers models. All their public methods come down to four steps, and only those are
// wrapped, so that batching, validation, callbacks and histories stay TF.js's own.
import { concat, slice, type Tensor, tidy } from '@tensorflow/tfjs-core';
import type { ModelRecordings } from '../compile/model-recordings.js';
import { BuiltIns, type LayersPackage } from './built-ins.js';
import { isAsAssumed } from './hook.js';
import { LayersSnapshot, type Model, type Purpose } from './layers-snapshot.js';
import { hookNoiseLayers } from './noise-layers.js';
import { optimizerPrototypes } from './optimizers.js';
import type { Patches } from './patches.js';

type Tensors = Tensor | Tensor[];
type Step = (data: Tensor[]) => Tensor[];

/** The methods of a `LayersModel` that we wrap. */
interface Runnable extends Model {
  readonly isTraining: boolean;
  readonly history?: { params?: { epochs?: number; samples?: number; batchSize?: number } };
  testFunction: Step;
  predictLoop(inputs: Tensors, batchSize?: number, verbose?: boolean): Tensors;
  execute(inputs: unknown, outputs: unknown): Tensors;
  makeTrainFunction(): Step;
  makeTestFunction(): void;
  dispose(): unknown;
  build(...args: unknown[]): void;
}

const METHODS = ['predictLoop', 'execute', 'makeTrainFunction', 'makeTestFunction', 'dispose'];

/** A loop of this many steps repays recording its first. */
const LEAST_LOOP = 3;

/** The length of a dataset is not known, and it is taken to be long. */
function isInLongFit({ isTraining, history }: Runnable): boolean {
  const { epochs = 1, samples, batchSize } = history?.params ?? {};
  return isTraining && (!samples || epochs * Math.ceil(samples / (batchSize ?? 1)) >= LEAST_LOOP);
}

/** A `Sequential` hands its calls to an inner model. */
const keyOf = (model: Model): object => model.model ?? model;

/** As TF.js's own loop does, but with each batch a call of its own, which can be a replay. */
function predictInBatches(inputs: Tensors, size: number, predict: (batch: Tensors) => Tensors) {
  const [{ shape }] = [inputs].flat();
  const batches: Tensor[][] = [];
  for (let start = 0; start < shape[0]; start += size) {
    const cut = (x: Tensor): Tensor => slice(x, start, Math.min(size, shape[0] - start));
    batches.push(
      [tidy(() => predict(Array.isArray(inputs) ? inputs.map(cut) : cut(inputs)))].flat(),
    );
  }
  const outputs = batches[0].map((_, i) => concat(batches.map((batch) => batch[i])));
  return outputs.length === 1 ? outputs[0] : outputs;
}

export function hookLayersModels(
  given: object,
  patches: Patches,
  recordings: ModelRecordings,
): void {
  const tf = given as LayersPackage;
  const models = tf.LayersModel.prototype as Runnable;
  const assumptions = {
    [`a layers model has ${METHODS.join(', ')}`]: () =>
      METHODS.every((name) => Reflect.get(models, name) instanceof Function),
    'Sequential, LayerVariable, layers, constraints, regularizers and metrics are exported': () =>
      tf.Sequential &&
      tf.LayerVariable &&
      tf.layers.Layer &&
      tf.constraints &&
      tf.regularizers &&
      tf.metrics,
  };
  if (!isAsAssumed(assumptions, 'layers models are not replayed')) return;
  recordings.keyFinders.push((model) =>
    Object.prototype.isPrototypeOf.call(models, model) ? keyOf(model as Model) : undefined,
  );
  if (tf.Optimizer) optimizerPrototypes.add(tf.Optimizer.prototype);
  hookNoiseLayers(tf, patches);

  const builtIns = new BuiltIns(tf);
  const taskOf = (purpose: Purpose) => (model: Model) =>
    new LayersSnapshot(builtIns, model, purpose);
  const [predicting, executing] = [taskOf('predict'), taskOf('predict')];
  const [evaluating, training] = [taskOf('evaluate'), taskOf('train')];
  const routineFor = (model: Model, task: typeof training) =>
    recordings.routineFor(keyOf(model), model, task);
  /** The snapshot is checked at every step, since a callback may change anything. */
  const replaying =
    (model: Runnable, task: typeof training, step: Step): Step =>
    (data) => {
      const routine = routineFor(model, task);
      if (!routine) return step(data);
      return routine.call((given) => tidy(() => step(given)), [data], isInLongFit(model));
    };

  const { predictLoop, execute, makeTrainFunction, makeTestFunction } = models;
  patches.replace(
    models,
    'predictLoop',
    function (this: Runnable, inputs, batchSize = 32, verbose) {
      recordings.beginCall(this);
      const predict = (batch: Tensors) => predictLoop.call(this, batch, batchSize, verbose);
      const [rows, ...others] = [inputs].flat().map(({ shape }) => shape[0]);
      if (verbose || others.some((count) => count !== rows)) {
        recordings.decline(this, 'its arguments are out of the ordinary');
        return predict(inputs);
      }
      const isNew = !(rows > batchSize) && recordings.declinesAsNew(this, predicting, [inputs]);
      const routine = !isNew && routineFor(this, predicting);
      if (!routine) return predict(inputs);
      if (!(rows > batchSize)) return routine.call(predict, [inputs]);
      return tidy(() =>
        predictInBatches(inputs, batchSize, (batch) =>
          routine.call(predict, [batch], rows >= LEAST_LOOP * batchSize),
        ),
      );
    },
  );
  patches.replace(models, 'execute', function (this: Runnable, ...args) {
    recordings.beginCall(keyOf(this));
    const run = execute.bind(this);
    const routine = routineFor(this, executing);
    return routine ? routine.call(run, args) : run(...args);
  });
  patches.replace(models, 'makeTrainFunction', function (this: Runnable) {
    recordings.beginCall(this);
    return replaying(this, training, makeTrainFunction.call(this));
  });
  patches.replace(models, 'makeTestFunction', function (this: Runnable) {
    if (!this.isTraining) recordings.beginCall(this);
    makeTestFunction.call(this);
    this.testFunction = replaying(this, evaluating, this.testFunction);
  });
  patches.observe(models, 'dispose', function (this: Runnable) {
    recordings.forget(keyOf(this));
  });

  // Each `compile` of a Sequential gives it a new inner model, of the same layers.
  const sequentials = tf.Sequential.prototype as Runnable;
  const { build } = sequentials;
  patches.replace(sequentials, 'build', function (this: Runnable, ...args) {
    const before = keyOf(this);
    build.apply(this, args);
    recordings.move(before, keyOf(this));
  });
}

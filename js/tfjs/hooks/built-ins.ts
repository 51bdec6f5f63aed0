// Tells TF.js's own layers, losses and optimizers from a program's. A name would not do: a subclass
// inherits its parent's, and a program may register a class of its own under any.
import * as core from '@tensorflow/tfjs-core';
import { areSame } from '../compile/tree.js';

type Factories = Record<string, (args: object) => object>;

/** What we use of the layers package's exports. A whole TF.js has core's too. */
export interface LayersPackage extends Partial<Pick<typeof core, 'losses' | 'Optimizer'>> {
  readonly LayersModel: { prototype: object };
  readonly Sequential: { prototype: object };
  readonly LayerVariable: new () => object;
  readonly layers: Factories & { Layer: { prototype: { addWeight(): void } } };
  readonly constraints: Factories;
  readonly regularizers: Factories;
  readonly metrics: object;
}

const OPTIMIZERS = ['SGD', 'Momentum', 'RMSProp', 'Adagrad', 'Adadelta', 'Adam', 'Adamax'];

// biome-ignore format: a table
const ACTIVATIONS = [
  'linear', 'elu', 'gelu', 'gelu_new', 'hardSigmoid', 'logSoftmax', 'mish', 'relu', 'relu6', 'selu',
  'sigmoid', 'softmax', 'softplus', 'softsign', 'swish', 'tanh',
];

/** Enough for any layer's constructor. With a name, it takes no number from the program's layers. */
// biome-ignore format: a table
const SAMPLE_ARGUMENTS = {
  name: 'sample', inputShape: [1], units: 1, filters: 1, kernelSize: 1, rate: 0, stddev: 0, n: 1,
  targetShape: [1], dims: [1], inputDim: 1, outputDim: 1, axes: 1, cropping: 1, scale: 1,
  height: 1, width: 1, numTokens: 1, factor: 1, l1: 0, l2: 0,
};

/** One of what a factory of `tf.layers` makes. It has no weights, as it is never built. */
export function sampleLayer({ layers }: LayersPackage, factory: string): object {
  const inner = (name: string) => layers[name]({ ...SAMPLE_ARGUMENTS });
  const args: Record<string, unknown> = { ...SAMPLE_ARGUMENTS };
  if (factory === 'rnn') args.cell = inner('lstmCell');
  if (factory === 'stackedRNNCells') args.cells = [inner('lstmCell')];
  if (factory === 'bidirectional' || factory === 'timeDistributed') args.layer = inner('lstm');
  return layers[factory](args);
}

/** What `make` gives for each name. A class that refuses is taken for a custom one. */
function samplesOf(names: string[], make: (name: string) => object): object[] {
  return names.flatMap((name) => {
    try {
      return [make(name)];
    } catch {
      return [];
    }
  });
}

/** What a step calls on layers, activations, regularisers, constraints and optimizers. */
export function methodsOf(object: object): unknown[] {
  const { call, apply, minimize, computeGradients, applyGradients } = object as Record<
    string,
    unknown
  >;
  return [call, apply, minimize, computeGradients, applyGradients];
}

export class BuiltIns {
  /** The prototype of each class, with the methods that it had when we first saw it. */
  private readonly classes: Map<object, unknown[]>;
  /** Losses and metrics, and the functions that layers keep in fields. */
  private readonly functions: Set<unknown>;
  private readonly addWeight: string;

  constructor(readonly tf: LayersPackage) {
    const factories = Object.keys(tf.layers).filter(
      (name) => /^[a-z]/.test(name) && name !== 'input',
    );
    const layers = samplesOf(factories, (name) => sampleLayer(tf, name));
    const activations = samplesOf(ACTIVATIONS, (activation) =>
      Reflect.get(tf.layers.activation({ name: 'sample', activation }), 'activation'),
    );
    // A program may have registered its own under one of those names.
    const baseOf = (object: object) => Object.getPrototypeOf(Object.getPrototypeOf(object));
    const own = activations.filter((activation) => baseOf(activation) === baseOf(activations[0]));
    const penalties = [tf.constraints, tf.regularizers].flatMap((module) =>
      samplesOf(Object.keys(module), (name) => module[name]({ ...SAMPLE_ARGUMENTS })),
    );
    const optimizers = [tf, core].flatMap((module) =>
      OPTIMIZERS.flatMap((name) => Reflect.get(module, `${name}Optimizer`)?.prototype ?? []),
    );
    const prototypes = [...layers, ...own, ...penalties].map(Object.getPrototypeOf);
    prototypes.push(...optimizers, tf.LayersModel.prototype, tf.Sequential.prototype);
    this.classes = new Map(prototypes.map((prototype) => [prototype, methodsOf(prototype)]));

    const holders = [tf.metrics, tf.losses ?? {}, core.losses, ...layers];
    this.functions = new Set(holders.flatMap(Object.values).filter((v) => v instanceof Function));
    this.addWeight = String(tf.layers.Layer.prototype.addWeight);
  }

  /** Whether a function is TF.js's, or an object is of one of its classes with no method replaced. */
  has(value: object): boolean {
    if (typeof value === 'function') return this.functions.has(value);
    let prototype = Object.getPrototypeOf(value);
    // A model from Keras is a `Functional`, which is not exported and adds nothing to its parent.
    const models = this.tf.LayersModel.prototype;
    const isChild = prototype && Object.getPrototypeOf(prototype) === models;
    if (isChild && Reflect.ownKeys(prototype).length === 1) prototype = models;
    return areSame(this.classes.get(prototype) ?? [], methodsOf(value));
  }

  /** Whether one of a layer's losses is the closure that `addWeight` makes for a regulariser. */
  isRegularizerLoss(loss: unknown): boolean {
    return this.addWeight.includes(String(loss));
  }
}

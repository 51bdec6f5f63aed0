// Tells TF.js's own layers, losses and optimizers from a program's. A name would not do: a subclass
// inherits its parent's, and a program may register a class of its own under any.
import * as core from '@tensorflow/tfjs-core';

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

/** The prototypes of what `make` gives for each name. A class that refuses is taken for a custom one. */
function prototypesOf(names: string[], make: (name: string) => object): object[] {
  return names.flatMap((name) => {
    try {
      return [Object.getPrototypeOf(make(name))];
    } catch {
      return [];
    }
  });
}

export class BuiltIns {
  /** Each class of layer, with the `call` that it had when we first saw it. */
  private readonly layers: Map<object, unknown>;
  private readonly others: Set<unknown>;
  private readonly activations: object;
  private readonly addWeight: string;

  constructor(readonly tf: LayersPackage) {
    const factories = Object.keys(tf.layers).filter(
      (name) => /^[a-z]/.test(name) && name !== 'input',
    );
    const layers = prototypesOf(factories, (name) => sampleLayer(tf, name));
    layers.push(tf.LayersModel.prototype, tf.Sequential.prototype);
    this.layers = new Map(layers.map((layer) => [layer, Reflect.get(layer, 'call')]));

    const made = [tf.constraints, tf.regularizers].flatMap((module) =>
      prototypesOf(Object.keys(module), (name) => module[name]({ ...SAMPLE_ARGUMENTS })),
    );
    const optimizers = [tf, core].flatMap((module) =>
      OPTIMIZERS.map((name) => Reflect.get(module, `${name}Optimizer`)?.prototype),
    );
    const functions = [tf.metrics, tf.losses ?? {}, core.losses].flatMap(Object.values);
    this.others = new Set([...made, ...optimizers, ...functions]);

    const { activation } = sampleLayer(tf, 'dense') as { activation: object };
    this.activations = Object.getPrototypeOf(Object.getPrototypeOf(activation));
    this.addWeight = String(tf.layers.Layer.prototype.addWeight);
  }

  hasLayer(layer: { call?: unknown }): boolean {
    let prototype = Object.getPrototypeOf(layer);
    // A model from Keras is a `Functional`, which is not exported and adds nothing to its parent.
    const parent = Object.getPrototypeOf(prototype);
    const isBare =
      parent === this.tf.LayersModel.prototype && Reflect.ownKeys(prototype).length === 1;
    if (isBare) prototype = parent;
    return this.layers.get(prototype) === layer.call;
  }

  /** Of a loss or a metric, or an instance of a regulariser, constraint, activation or optimizer. */
  has(value: object): boolean {
    if (typeof value === 'function') return this.others.has(value);
    const prototype = Object.getPrototypeOf(value);
    // The activations' base class is not exported, so only TF.js's own extend it.
    return this.others.has(prototype) || Object.getPrototypeOf(prototype) === this.activations;
  }

  /** Whether one of a layer's losses is the closure that `addWeight` makes for a regulariser. */
  isRegularizerLoss(loss: unknown): boolean {
    return this.addWeight.includes(String(loss));
  }
}

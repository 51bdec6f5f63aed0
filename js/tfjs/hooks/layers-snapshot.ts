// What a layers model's JavaScript depends on: the fields of its layers, and how it was compiled.
import { Tensor } from '@tensorflow/tfjs-core';
import type { Snapshot } from '../compile/model-recordings.js';
import { areSame } from '../compile/tree.js';
import { type BuiltIns, methodsOf } from './built-ins.js';

interface Layer {
  readonly name: string;
  readonly stateful: boolean;
  readonly _refCount: number;
}

/** The members of a `LayersModel` that its steps read. */
export interface Model extends Layer {
  readonly inputs: unknown[];
  readonly outputs: unknown[];
  readonly layers: Layer[];
  /** What a `Sequential` runs through, once it has been built. */
  readonly model?: Model;
  /** As they were given to `compile`. */
  readonly loss?: unknown;
  readonly metrics?: unknown;
  readonly lossFunctions: unknown[];
  readonly metricsTensors: unknown[][];
  readonly collectedTrainableWeights: unknown[];
  readonly optimizer_: Record<string, unknown>;
  calculateLosses(): unknown;
  compile(args: object): void;
}

export type Purpose = 'predict' | 'evaluate' | 'train';

/** These bear only on how a layer is built and connected, or on which inputs it refuses. */
const IDLE_FIELDS = /^(in|out)boundNodes$|Spec$|[iI]nitializer$/;
const TRAINING_FIELDS = /[rR]egularizer$|[cC]onstraint$|^_losses$/;

type Reader = (object: never) => unknown[];

/** Reads an object's fields and methods. The idle fields are left out by their places, which is quick. */
function readerOf(object: object): Reader {
  const idle = Object.keys(object).flatMap((key, place) => (IDLE_FIELDS.test(key) ? [place] : []));
  return (current: object) => {
    const fields: unknown[] = Object.values(current);
    for (const place of idle) fields[place] = undefined;
    fields.push(...methodsOf(current));
    return fields;
  };
}

const functionsOf = (model: Model): unknown[] =>
  model.lossFunctions.concat(...model.metricsTensors);

/** A model's other fields, such as its history, change while it runs and bear on no step. */
function readModel(model: Model, purpose: Purpose = 'predict'): unknown[] {
  const fields = [model._refCount, model.model, ...methodsOf(model)].concat(
    ...([model.inputs, model.outputs, model.layers] as never[]),
  ) as unknown[];
  if (purpose === 'predict') return fields;
  fields.push(...functionsOf(model));
  if (purpose === 'evaluate') return fields;
  const { optimizer_: optimizer } = model;
  fields.push(optimizer, ...methodsOf(optimizer));
  return fields.concat(model.calculateLosses, model.collectedTrainableWeights);
}

/** Whether the functions are still those that `compile` chose. It writes only to the stand-in. */
function isAsCompiled(model: Model): boolean {
  const { optimizer_: optimizer, loss, metrics } = model;
  const standIn: Model = Object.create(model);
  try {
    standIn.compile({ optimizer, loss, metrics });
  } catch {
    return false;
  }
  return areSame(functionsOf(standIn), functionsOf(model));
}

function nameOf(value: object): string {
  return (typeof value === 'function' ? value.name : value.constructor?.name) || '(unnamed)';
}

export class LayersSnapshot implements Snapshot<Model> {
  custom: string | undefined;
  obstacle: string | undefined;

  private readonly ofModel: unknown[];
  private readonly optimizer: object | undefined;
  private readonly watched: { object: never; read: Reader; fields: unknown[] }[] = [];
  private readonly visited = new Set<object>();

  constructor(
    private readonly builtIns: BuiltIns,
    model: Model,
    private readonly purpose: Purpose,
  ) {
    this.ofModel = readModel(model, purpose);
    if (!builtIns.has(model)) this.noteCustom(`model ${nameOf(model)}`);
    for (const layer of model.layers) this.addLayer(layer);
    if (purpose === 'predict') return;
    this.addFunctions('loss', model.loss);
    this.addFunctions('metric', model.metrics);
    if (!isAsCompiled(model)) this.noteCustom('entry of lossFunctions or metricsTensors');
    if (purpose === 'evaluate') return;
    const { optimizer_: optimizer } = model;
    this.optimizer = optimizer;
    if (!builtIns.has(optimizer) || Object.values(optimizer).some((v) => v instanceof Function)) {
      this.noteCustom(`optimizer ${nameOf(optimizer)}`);
    }
    if (Object.hasOwn(model, 'calculateLosses')) this.noteCustom('method calculateLosses');
  }

  holds(model: Model): boolean {
    if (!areSame(readModel(model, this.purpose), this.ofModel)) return false;
    for (const { object, read, fields } of this.watched) {
      if (!areSame(read(object), fields)) return false;
    }
    return true;
  }

  replaces(earlier: this): boolean {
    return earlier.optimizer !== this.optimizer;
  }

  private noteCustom(what: string): void {
    this.custom ??= `the custom ${what}`;
  }

  /** Says whether it is new. */
  private watch(object: object, read: Reader = Object.values): boolean {
    if (this.visited.has(object)) return false;
    this.visited.add(object);
    this.watched.push({ object: object as never, read, fields: read(object as never) });
    return true;
  }

  private addLayer(layer: Layer): void {
    if (layer.stateful) this.obstacle ??= `its layer ${layer.name} is stateful`;
    if (!this.builtIns.has(layer)) {
      this.noteCustom(`layer ${layer.name} (${nameOf(layer)})`);
    } else if ('layers' in layer && 'outputs' in layer) {
      const model = layer as Model;
      if (!this.watch(model, readModel)) return;
      for (const inner of model.layers) this.addLayer(inner);
    } else if (this.watch(layer, readerOf(layer))) {
      this.addFields(layer, layer);
    }
  }

  private addFields(object: object, layer: Layer): void {
    for (const [key, value] of Object.entries(object)) {
      const isIdle =
        IDLE_FIELDS.test(key) || (this.purpose !== 'train' && TRAINING_FIELDS.test(key));
      if (!isIdle) this.addField(key, value, layer);
    }
  }

  private addField(key: string, value: unknown, layer: Layer): void {
    if (Object(value) !== value || value instanceof Tensor) return;
    const object = value as object;
    const { builtIns } = this;
    if (Array.isArray(object)) {
      if (this.watch(object)) for (const item of object) this.addField(key, item, layer);
    } else if (key === '_losses') {
      if (!builtIns.isRegularizerLoss(object)) this.noteCustom(`loss of layer ${layer.name}`);
    } else if ('inboundNodes' in object && !/activation/i.test(key)) {
      this.addLayer(object as unknown as Layer);
    } else if (object instanceof builtIns.tf.LayerVariable) {
      // Its values and its `trainable` are the replayer's to follow.
      const readWeight = ({ val, constraint }: Record<string, unknown>) => [val, constraint];
      if (this.watch(object, readWeight))
        this.addFields({ constraint: Reflect.get(object, 'constraint') }, layer);
    } else if (builtIns.has(object)) {
      if (this.watch(object, readerOf(object))) this.addFields(object, layer);
    } else {
      this.noteCustom(`${key} ${nameOf(object)} of layer ${layer.name}`);
    }
  }

  /** Of losses or metrics: names and functions, alone or in arrays and objects. */
  private addFunctions(kind: string, given: unknown): void {
    if (typeof given === 'function') {
      if (!this.builtIns.has(given)) this.noteCustom(`${kind} ${nameOf(given)}`);
    } else if (typeof given === 'object' && given !== null) {
      for (const item of Object.values(given)) this.addFunctions(kind, item);
    }
  }
}

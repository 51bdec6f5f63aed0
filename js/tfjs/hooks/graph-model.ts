// Replays graph models, at the executor that `predict`, `execute` and their async forms all call.
import { env, type NamedTensorMap, type Tensor, tidy } from '@tensorflow/tfjs-core';
import type { ModelRecordings, Routine, Snapshot } from '../compile/model-recordings.js';
import { areSame } from '../compile/tree.js';
import { type GraphNode, parseOutput, type Split, splitGraph } from './graph-split.js';
import { isAsAssumed } from './hook.js';
import type { Patches } from './patches.js';

interface Graph {
  readonly nodes: Record<string, GraphNode>;
  readonly weights: readonly GraphNode[];
  readonly functions?: Record<string, Graph>;
}

/** The converter's `GraphExecutor`, which it does not export. */
interface Executor {
  readonly graph: Graph;
  readonly weightMap: Record<string, Tensor[]>;
  mapInputs(inputs: NamedTensorMap): NamedTensorMap;
  mapOutputs(outputs: string[]): string[];
  execute(inputs: NamedTensorMap, outputs: string[]): Tensor[];
  executeAsync(inputs: NamedTensorMap, outputs: string[]): Promise<Tensor[]>;
  dispose(): void;
}

interface GraphModel {
  readonly executor: Executor;
  loadSync(artifacts: object): void;
}

interface Parting extends Split {
  /** The executor's cache of the order of nodes, for the rest alone. */
  readonly orders: Map<string, unknown>;
  /** Set if the static part fails by itself, where the whole graph does not. */
  isBroken: boolean;
}

function findCustomOp({ nodes, functions = {} }: Graph): string | undefined {
  const node = Object.values(nodes).find(({ category }) => category === 'custom');
  if (node) return `the custom op ${node.op}`;
  return Object.values(functions).map(findCustomOp).find(Boolean);
}

/** A graph does not change, but a program may swap or dispose of one of its weights. */
class GraphSnapshot implements Snapshot<Executor> {
  readonly custom: string | undefined;
  private readonly names: string[];
  private readonly weights: Tensor[];
  private readonly wereDisposed: boolean[];
  private readonly partings = new Map<string, Parting | undefined>();

  constructor({ graph, weightMap }: Executor) {
    this.custom = findCustomOp(graph);
    this.names = Object.keys(weightMap);
    this.weights = this.names.map((name) => weightMap[name][0]);
    this.wereDisposed = this.weights.map(({ isDisposed }) => isDisposed);
  }

  holds({ weightMap }: Executor): boolean {
    const { names, weights, wereDisposed } = this;
    for (let i = 0; i < names.length; i++) {
      const weight = weightMap[names[i]]?.[0];
      if (weight !== weights[i] || weight.isDisposed !== wereDisposed[i]) return false;
    }
    return true;
  }

  replaces(): boolean {
    return true;
  }

  /** Nothing if a name is not the graph's, for which the executor has an error. */
  partingFor(executor: Executor, inputs: NamedTensorMap, outputs: string[]): Parting | undefined {
    const key = `${Object.keys(inputs)} ${outputs}`;
    if (this.partings.has(key)) return this.partings.get(key);
    const { graph, weightMap } = executor;
    const fed = Object.keys(executor.mapInputs(inputs));
    const asked = executor.mapOutputs(outputs);
    if ([...fed, ...asked].some((name) => !graph.nodes[parseOutput(name)[0]])) return undefined;
    const split = splitGraph(graph.nodes, ({ name }) => name in weightMap, fed, asked);
    // The signature might give one of these names another meaning.
    const isBroken = !areSame(executor.mapOutputs(split.frontier), split.frontier);
    const parting = { ...split, orders: new Map(), isBroken: isBroken && !!split.dynamic };
    this.partings.set(key, parting);
    return parting;
  }
}

const takeSnapshot = (executor: Executor): GraphSnapshot => new GraphSnapshot(executor);

/** An executor that takes the results of the static part for weights, and so runs only the rest. */
function executorOfRest(executor: Executor, parting: Parting, results: Tensor[]): Executor {
  const { graph } = executor;
  const weightMap: Executor['weightMap'] = {};
  for (const { name } of parting.weights) weightMap[name] = executor.weightMap[name];
  for (const [i, output] of parting.frontier.entries()) {
    const [name, index] = parseOutput(output);
    weightMap[name] ??= [];
    weightMap[name][index] = results[i];
  }
  const weights = Object.keys(weightMap).map((name) => graph.nodes[name]);
  return Object.create(executor, {
    weightMap: { value: weightMap },
    graph: { value: { ...graph, weights } },
    compiledMap: { value: parting.orders },
  });
}

/** The converter does not export the class, so an empty model is loaded to find it. */
function sampleExecutor(Model: new (source: object) => GraphModel): Executor {
  const model = new Model({});
  const modelTopology = { node: [], versions: {} };
  model.loadSync({ modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0) });
  return model.executor;
}

export function hookGraphModels(tf: object, patches: Patches, recordings: ModelRecordings): void {
  const Model = (tf as { GraphModel: new (source: object) => GraphModel }).GraphModel;
  let sample!: Executor;
  const methods = ['mapInputs', 'mapOutputs', 'execute', 'executeAsync', 'dispose'] as const;
  const assumptions = {
    'a graph model runs through its executor': () => {
      sample = sampleExecutor(Model);
      return methods.every((name) => sample[name] instanceof Function);
    },
    'an executor has a graph, a weightMap and a compiledMap': () =>
      sample.graph.nodes && sample.graph.weights && sample.weightMap && 'compiledMap' in sample,
  };
  if (!isAsAssumed(assumptions, 'graph models are not replayed')) return;
  recordings.keyFinders.push((model) => (model instanceof Model ? model.executor : undefined));

  const executors: Executor = Object.getPrototypeOf(sample);
  const { execute, executeAsync } = executors;

  function prepare(
    executor: Executor,
    inputs: NamedTensorMap,
    outputs: string[],
  ): [Routine<GraphSnapshot>, Parting] | undefined {
    recordings.beginCall(executor);
    const routine = recordings.routineFor(executor, executor, takeSnapshot);
    if (!routine) return undefined;
    if (env().getBool('KEEP_INTERMEDIATE_TENSORS')) {
      return recordings.decline(executor, 'KEEP_INTERMEDIATE_TENSORS is set');
    }
    const parting = routine.snapshot.partingFor(executor, inputs, outputs);
    if (!parting) return recordings.decline(executor, 'a name is not in its graph');
    const { dynamic, frontier, isBroken } = parting;
    if (!isBroken && !(dynamic && frontier.length === 0)) return [routine, parting];
    const reason = isBroken ? 'its static part cannot run alone' : `it begins with ${dynamic?.op}`;
    return recordings.decline(executor, reason);
  }

  function runStaticPart(
    executor: Executor,
    [routine, { dynamic, frontier }]: [Routine<GraphSnapshot>, Parting],
    inputs: NamedTensorMap,
    outputs: string[],
  ): Tensor[] {
    const asked = dynamic ? frontier : outputs;
    // The names are passed too, since other outputs need another recording.
    const run = (given: NamedTensorMap, _: string[]) => execute.call(executor, given, asked);
    return routine.call(run, [inputs, outputs]);
  }

  patches.replace(executors, 'execute', function (this: Executor, inputs, outputs) {
    const prepared = prepare(this, inputs, outputs);
    if (!prepared) return execute.call(this, inputs, outputs);
    const [, parting] = prepared;
    if (!parting.dynamic) return runStaticPart(this, prepared, inputs, outputs);
    return tidy(() => {
      const results = runStaticPart(this, prepared, inputs, outputs);
      return execute.call(executorOfRest(this, parting, results), inputs, outputs);
    });
  });

  patches.replace(executors, 'executeAsync', async function (this: Executor, inputs, outputs) {
    const prepared = prepare(this, inputs, outputs);
    if (!prepared) return executeAsync.call(this, inputs, outputs);
    const [, parting] = prepared;
    let results: Tensor[];
    try {
      results = runStaticPart(this, prepared, inputs, outputs);
    } catch {
      // The error to give is the one of the path that the program chose, if that has one.
      results = await executeAsync.call(this, inputs, outputs);
      parting.isBroken = true;
      return results;
    }
    if (!parting.dynamic) return results;
    return executeAsync.call(executorOfRest(this, parting, results), inputs, outputs);
  });

  patches.observe(executors, 'dispose', function (this: Executor) {
    recordings.forget(this);
  });
}

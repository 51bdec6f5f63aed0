// Replays graph models, at the executor that `predict`, `execute` and their async forms all call.
import { env, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs-core';
import type { ModelRecordings, Routine, Snapshot } from '../compile/model-recordings.js';
import { serialOf } from '../compile/tree.js';
import {
  type GraphNode,
  parseOutput,
  type Region,
  relink,
  renaming,
  Subgraph,
} from './graph-regions.js';
import { isAsAssumed } from './hook.js';
import type { Patches } from './patches.js';

interface Graph {
  readonly nodes: Record<string, GraphNode>;
  readonly weights: readonly GraphNode[];
  readonly initNodes?: readonly GraphNode[];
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

interface Converter {
  readonly GraphModel: new (source: object) => GraphModel;
  registerOp(name: string, run: (given: { node: StandIn; inputs: Tensor[] }) => Tensor[]): void;
}

/** The node that runs a region. The executor takes it for a custom op. */
interface StandIn {
  run(inputs: Tensor[]): Tensor[];
}

const REGION_OP = 'LanefoldRegion';

/** How a call runs: replayed whole, by an executor whose regions are replayed, or else as written. */
type Way = 'whole' | Executor | { readonly reason: string };

function findCustomOp({ nodes, functions = {} }: Graph): string | undefined {
  const node = Object.values(nodes).find(({ category }) => category === 'custom');
  if (node) return `the custom op ${node.op}`;
  return Object.values(functions).map(findCustomOp).find(Boolean);
}

/** A graph does not change, but a program may swap or dispose of one of its weights. */
class GraphSnapshot implements Snapshot<Executor> {
  readonly custom: string | undefined;
  /** By the names of the inputs and the outputs. */
  readonly ways = new Map<string, Way>();
  private readonly names: string[];
  private readonly weights: Tensor[];
  private readonly wereDisposed: boolean[];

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
}

const takeSnapshot = (executor: Executor): GraphSnapshot => new GraphSnapshot(executor);

/** The same executor with other nodes, and with these outputs whatever it is asked for. */
function executorOf(executor: Executor, nodes: Graph['nodes'], outputs: string[]): Executor {
  const { graph } = executor;
  const copiesOf = (list: readonly GraphNode[] = []) =>
    list.flatMap(({ name }) => nodes[name] ?? []);
  const initNodes = copiesOf(graph.initNodes);
  const fields = {
    graph: { ...graph, nodes, weights: copiesOf(graph.weights), initNodes },
    _initNodes: initNodes,
    compiledMap: new Map(),
    mapOutputs: () => outputs,
  };
  return Object.create(executor, Object.getOwnPropertyDescriptors(fields));
}

const newNode = (name: string, op: string, category: string, inputNames: string[] = []) => ({
  ...{ name, op, category, inputNames },
  ...{ inputParams: {}, attrParams: {} },
});

/** A region as a function. Each input gets a node, since only one output of a node can be fed. */
function functionOf(executor: Executor, region: Region, execute: Executor['execute']) {
  const nameOf = (index: number): string => `${REGION_OP}/input${index}`;
  const fed = region.inputs.map((_, index) => newNode(nameOf(index), 'Placeholder', 'graph'));
  const nodes = relink([...fed, ...region.nodes], renaming(region.inputs, nameOf));
  const own = executorOf(executor, nodes, region.outputs);
  // The id tells the region's recordings from those of the graph's other regions.
  return (inputs: Tensor[], _id: number): Tensor[] => {
    const byName = Object.fromEntries(inputs.map((input, index) => [nameOf(index), input]));
    return execute.call(own, byName, region.outputs);
  };
}

function findWay(
  executor: Executor,
  routine: Routine<GraphSnapshot>,
  [inputs, outputs]: Parameters<Executor['execute']>,
  execute: Executor['execute'],
): Way {
  const { graph, weightMap } = executor;
  const fed = Object.keys(executor.mapInputs(inputs));
  const asked = executor.mapOutputs(outputs);
  if ([...fed, ...asked].some((name) => !graph.nodes[parseOutput(name)[0]])) {
    return { reason: 'a name is not in its graph' };
  }
  const subgraph = new Subgraph(graph.nodes, ({ name }) => name in weightMap, fed, asked);
  if (subgraph.dynamic.size === 0) return 'whole';
  const regions = subgraph.findRegions();
  if (regions.length === 0) return { reason: 'all of its graph depends on values' };

  const standIns = regions.map((region, index) => {
    const [fn, id] = [functionOf(executor, region, execute), serialOf(region)];
    // The largest region is the one that `explain` describes.
    const runner = index === 0 ? routine : routine.recordings;
    const run: StandIn['run'] = (tensors) => runner.call(fn, [tensors, id], false);
    return { ...newNode(`${REGION_OP}/${index}`, REGION_OP, 'custom', region.inputs), run };
  });
  const newNames = regions.flatMap(({ outputs }, i) =>
    outputs.map((_, j) => `${standIns[i].name}:${j}`),
  );
  const rename = renaming(
    regions.flatMap(({ outputs }) => outputs),
    (index) => newNames[index],
  );
  const nodes = relink([...Object.values(graph.nodes), ...standIns], rename);
  return executorOf(executor, nodes, asked.map(rename));
}

/** The converter does not export the class, so an empty model is loaded to find it. */
function sampleExecutor(Model: Converter['GraphModel']): Executor {
  const model = new Model({});
  const modelTopology = { node: [], versions: {} };
  model.loadSync({ modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0) });
  return model.executor;
}

export function hookGraphModels(tf: object, patches: Patches, recordings: ModelRecordings): void {
  const { GraphModel: Model, registerOp } = tf as Converter;
  let sample!: Executor;
  const methods = ['mapInputs', 'mapOutputs', 'execute', 'executeAsync', 'dispose'] as const;
  const assumptions = {
    'a graph model runs through its executor': () => {
      sample = sampleExecutor(Model);
      return methods.every((name) => sample[name] instanceof Function);
    },
    'an executor has a graph, a weightMap and a compiledMap': () =>
      sample.graph.nodes && sample.graph.weights && sample.weightMap && 'compiledMap' in sample,
    'registerOp is exported': () => registerOp,
  };
  if (!isAsAssumed(assumptions, 'graph models are not replayed')) return;
  recordings.keyFinders.push((model) => (model instanceof Model ? model.executor : undefined));

  const executors: Executor = Object.getPrototypeOf(sample);
  const { execute, executeAsync } = executors;

  // It stays registered, since an execution may outlast `dispose`.
  registerOp(REGION_OP, ({ node, inputs }) => node.run(inputs));

  type Run<Result> = (this: Executor, inputs: NamedTensorMap, outputs: string[]) => Result;

  /** Nothing if the call must run as written. `giveUp` makes that so for all such calls from now on. */
  function prepare<Result>(
    executor: Executor,
    original: Run<Result>,
    args: Parameters<Run<Result>>,
  ) {
    recordings.beginCall(executor);
    const routine = recordings.routineFor(executor, executor, takeSnapshot);
    if (!routine) return undefined;
    if (env().getBool('KEEP_INTERMEDIATE_TENSORS')) {
      return recordings.decline(executor, 'KEEP_INTERMEDIATE_TENSORS is set');
    }
    const { ways } = routine.snapshot;
    const key = `${Object.keys(args[0])} ${args[1]}`;
    const way = ways.get(key) ?? findWay(executor, routine, args, execute);
    ways.set(key, way);
    if (way !== 'whole' && 'reason' in way) return recordings.decline(executor, way.reason);
    return {
      way,
      run: () =>
        way === 'whole' ? routine.call(execute.bind(executor), args) : original.apply(way, args),
      giveUp: (error: unknown) => ways.set(key, { reason: `its replay failed (${error})` }),
    };
  }

  /** The executors with regions that have run to the end. */
  const proven = new WeakSet<Executor>();

  // After a failure the graph runs again as written, so that the error is its own, if it has one.
  patches.replace(executors, 'execute', function (this: Executor, ...args) {
    const prepared = prepare(this, execute, args);
    if (!prepared) return execute.apply(this, args);
    try {
      return prepared.run();
    } catch (error) {
      const results = execute.apply(this, args);
      prepared.giveUp(error);
      return results;
    }
  });
  patches.replace(executors, 'executeAsync', async function (this: Executor, ...args) {
    const prepared = prepare(this, executeAsync, args);
    if (!prepared) return executeAsync.apply(this, args);
    try {
      const results = await prepared.run();
      if (prepared.way !== 'whole') proven.add(prepared.way);
      return results;
    } catch (error) {
      // An async run that fails leaks its intermediate results, and a second would double that.
      if (proven.has(prepared.way as Executor)) throw error;
      const results = await executeAsync.apply(this, args);
      prepared.giveUp(error);
      return results;
    }
  });
  patches.observe(executors, 'dispose', function (this: Executor) {
    recordings.forget(this);
  });
}

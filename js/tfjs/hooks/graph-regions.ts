// Finds the regions of a graph model that can be replayed, between the nodes that must run as written.

/** What we read of the converter's nodes. */
export interface GraphNode {
  readonly name: string;
  readonly op: string;
  readonly category: string;
  /** Each names an output of the node at the same place in `inputs`. */
  readonly inputNames: readonly string[];
  readonly inputs: readonly GraphNode[];
  readonly children: readonly GraphNode[];
  readonly inputParams: Record<string, { type: string; inputIndexStart?: number }>;
}

const DYNAMIC_CATEGORIES = ['control', 'dynamic', 'hash_table', 'ragged', 'sparse', 'string'];
/** These draw, print, run in JavaScript or give a shape that depends on values. */
const DYNAMIC_OPS = /^(Random|Multinomial|TruncatedNormal|Print|Unique|BroadcastArgs)/;
/** These give the same whatever the values of their inputs are. */
const BLIND_OPS = ['Shape', 'ShapeN', 'Size', 'Rank', 'NoOp'];
/** A replay of fewer nodes saves little, so only a graph's largest region may be smaller. */
const LEAST_REGION = 3;

/** One output of a node, which a graph names as `node`, `node:index` or `node:label:index`. */
export function parseOutput(name: string): [node: string, index: number] {
  const [node, ...rest] = name.split(':');
  return [node, Number(rest.at(-1) ?? 0)];
}

const canonical = (name: string): string => parseOutput(name).join(':');

/** Static nodes that always run together, as a function from some outputs of the graph to others. */
export interface Region {
  /** Its own, and the weights and shapes that they need. */
  readonly nodes: GraphNode[];
  readonly inputs: string[];
  readonly outputs: string[];
}

/** Adds all that is reached from `nodes` through `next`. */
function spread(nodes: Iterable<GraphNode>, next: (node: GraphNode) => readonly GraphNode[]) {
  const reached = new Set(nodes);
  for (const node of reached) for (const other of next(node)) reached.add(other);
  return reached;
}

/** The inputs whose values the converter reads in JavaScript, as it does a reshape's shape. */
function inputsRead({ inputParams, inputs }: GraphNode): GraphNode[] {
  return Object.values(inputParams)
    .filter(({ type, inputIndexStart }) => !type.startsWith('tensor') && inputIndexStart != null)
    .map(({ inputIndexStart }) => inputs.at(inputIndexStart as number) as GraphNode);
}

/** The part of a graph that leads from some inputs to some outputs. */
export class Subgraph {
  /** Those that must run as written. */
  readonly dynamic: ReadonlySet<GraphNode>;
  private readonly fed: ReadonlySet<GraphNode>;
  /** Those that are neither fed nor weights. */
  private readonly computed: ReadonlySet<GraphNode>;
  /** Those that depend on more than weights and shapes. */
  private readonly varying: ReadonlySet<GraphNode>;

  constructor(
    private readonly nodes: Record<string, GraphNode>,
    isWeight: (node: GraphNode) => boolean,
    inputs: readonly string[],
    private readonly outputs: readonly string[],
  ) {
    const fed = new Set(inputs.map((name) => this.nodeOf(name)));
    const isComputed = (node: GraphNode) => !fed.has(node) && !isWeight(node);
    const asked = outputs.map((name) => this.nodeOf(name)).filter(isComputed);
    this.fed = fed;
    this.computed = spread(asked, ({ inputs }) => inputs.filter(isComputed));
    const byOp = [...this.computed].filter(
      ({ category, op }) => DYNAMIC_CATEGORIES.includes(category) || DYNAMIC_OPS.test(op),
    );
    this.varying = spread([...fed, ...byOp], (node) => this.readersOfValues(node));
    const readers = [...this.computed].filter((node) =>
      inputsRead(node).some((input) => this.varying.has(input)),
    );
    this.dynamic = new Set([...byOp, ...readers]);
    this.varying = spread([...this.varying, ...readers], (node) => this.readersOfValues(node));
  }

  /**
   * Nodes that follow from the same outputs of dynamic nodes are alive in the same branches and turns
   * of a loop, and so form a region. What follows from weights and shapes alone belongs to none: each
   * region that needs it computes it too, and its recording takes it for a constant. The largest comes first.
   */
  findRegions(): Region[] {
    const sources = new Map<GraphNode, string>();
    const mark = (source: string, readers: GraphNode[]): void => {
      const isStatic = (node: GraphNode) => !this.dynamic.has(node);
      const next = (node: GraphNode) => this.readers(node).filter(isStatic);
      for (const node of spread(readers.filter(isStatic), next)) {
        sources.set(node, `${sources.get(node)} ${source}`);
      }
    };
    mark(
      'inputs',
      [...this.fed].flatMap((node) => this.readers(node)),
    );
    for (const [i, node] of [...this.dynamic].entries()) {
      const readers = this.readers(node);
      const names = readers.flatMap(({ inputNames }) => inputNames.map(canonical));
      for (const name of new Set(names.filter((name) => this.nodeOf(name) === node))) {
        const reads = ({ inputNames }: GraphNode) => inputNames.map(canonical).includes(name);
        mark(`${i}:${parseOutput(name)[1]}`, readers.filter(reads));
      }
    }

    const groups = new Map<string, Set<GraphNode>>();
    for (const [node, key] of sources) {
      if (this.varying.has(node)) groups.set(key, (groups.get(key) ?? new Set()).add(node));
    }
    const bySize = [...groups.values()].sort((a, b) => b.size - a.size);
    const large = bySize.filter(({ size }, i) => i === 0 || size >= LEAST_REGION);
    return large.map((members) => this.regionOf(members));
  }

  private regionOf(members: Set<GraphNode>): Region {
    const isInside = (node: GraphNode) => members.has(node) || !this.varying.has(node);
    const inside = spread(members, (node) =>
      this.computed.has(node) ? node.inputs.filter(isInside) : [],
    );
    const namesReadBy = (nodes: Iterable<GraphNode>) =>
      [...nodes].flatMap((node) => (this.computed.has(node) ? node.inputNames : []));
    const readers = [...members].flatMap((node) => this.readers(node));
    const wanted = [...this.outputs, ...namesReadBy(readers.filter((node) => !members.has(node)))];
    const distinct = (names: string[]) => [...new Set(names.map(canonical))];
    return {
      nodes: [...inside],
      inputs: distinct(namesReadBy(inside).filter((name) => !isInside(this.nodeOf(name)))),
      outputs: distinct(wanted.filter((name) => members.has(this.nodeOf(name)))),
    };
  }

  private nodeOf(name: string): GraphNode {
    return this.nodes[parseOutput(name)[0]];
  }

  private readers({ children }: GraphNode): GraphNode[] {
    return children.filter((child) => this.computed.has(child));
  }

  private readersOfValues(node: GraphNode): GraphNode[] {
    return this.readers(node).filter(({ op }) => !BLIND_OPS.includes(op));
  }
}

/** Gives each of `outputs` the name that `nameOf` has for its place, and leaves any other as it is. */
export function renaming(outputs: readonly string[], nameOf: (index: number) => string) {
  const names = new Map(outputs.map((output, index) => [output, nameOf(index)]));
  return (output: string): string => names.get(canonical(output)) ?? output;
}

/** Copies of `nodes` by their names, linked anew once their inputs have been renamed. */
export function relink(
  nodes: readonly Omit<GraphNode, 'inputs' | 'children'>[],
  rename: (output: string) => string,
): Record<string, GraphNode> {
  const copies: Record<string, GraphNode & { inputs: GraphNode[]; children: GraphNode[] }> = {};
  for (const node of nodes) {
    const inputNames = node.inputNames.map(rename);
    copies[node.name] = { ...node, inputNames, inputs: [], children: [] };
  }
  for (const copy of Object.values(copies)) {
    // Only a weight can lack an input, since it may have been ordered after some other node.
    for (const input of copy.inputNames.flatMap((name) => copies[parseOutput(name)[0]] ?? [])) {
      copy.inputs.push(input);
      input.children.push(copy);
    }
  }
  return copies;
}

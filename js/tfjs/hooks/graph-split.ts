// Parts the nodes of a graph model that can be replayed from those that must run as written.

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
/** These give the same for any values of one shape. */
const SHAPE_OPS = ['Shape', 'ShapeN', 'Size', 'Rank'];

/** One output of a node, which a graph names as `node`, `node:index` or `node:label:index`. */
export function parseOutput(name: string): [node: string, index: number] {
  const [node, ...rest] = name.split(':');
  return [node, Number(rest.at(-1) ?? 0)];
}

export interface Split {
  /** The outputs of the static part that the rest reads, or that were asked for. */
  readonly frontier: string[];
  /** The weights that the rest reads. */
  readonly weights: GraphNode[];
  /** The first node of the rest. There is none if the whole graph is static. */
  readonly dynamic: GraphNode | undefined;
}

/** Adds all that is reached from `nodes` through `next`. */
function spread(nodes: Set<GraphNode>, next: (node: GraphNode) => readonly GraphNode[]) {
  for (const node of nodes) for (const other of next(node)) nodes.add(other);
  return nodes;
}

/** The inputs whose values the converter reads in JavaScript, as it does a reshape's shape. */
function inputsRead({ inputParams, inputs }: GraphNode): (GraphNode | undefined)[] {
  return Object.values(inputParams)
    .filter(({ type, inputIndexStart }) => !type.startsWith('tensor') && inputIndexStart != null)
    .map(({ inputIndexStart }) => inputs.at(inputIndexStart as number));
}

/** The static part is all that follows from the inputs and the weights through no dynamic node. */
export function splitGraph(
  nodes: Record<string, GraphNode>,
  isWeight: (node: GraphNode) => boolean,
  inputs: readonly string[],
  outputs: readonly string[],
): Split {
  const nodeOf = (name: string): GraphNode => nodes[parseOutput(name)[0]];
  const fed = new Set(inputs.map(nodeOf));
  const isGiven = (node: GraphNode) => fed.has(node) || isWeight(node);
  const used = spread(new Set(outputs.map(nodeOf)), (node) => (isGiven(node) ? [] : node.inputs));
  const readers = (node: GraphNode) =>
    node.children.filter((child) => used.has(child) && !isGiven(child));

  const varying = spread(new Set(fed), (node) =>
    readers(node).filter(({ op }) => !SHAPE_OPS.includes(op)),
  );
  const isDynamic = (node: GraphNode): boolean =>
    DYNAMIC_CATEGORIES.includes(node.category) ||
    DYNAMIC_OPS.test(node.op) ||
    inputsRead(node).some((input) => varying.has(input as GraphNode));
  const rest = spread(
    new Set([...used].filter((node) => !isGiven(node) && isDynamic(node))),
    readers,
  );

  const wanted = [...outputs, ...[...rest].flatMap(({ inputNames }) => inputNames)];
  const fromOutside = wanted.filter((name) => !rest.has(nodeOf(name)) && !fed.has(nodeOf(name)));
  const frontier = fromOutside.filter((name) => !isWeight(nodeOf(name)));
  return {
    frontier: [...new Set(frontier.map((name) => parseOutput(name).join(':')))],
    weights: [...new Set(fromOutside.map(nodeOf).filter(isWeight))],
    dynamic:
      [...rest].find(({ inputs }) => !inputs.some((input) => rest.has(input))) ?? [...rest][0],
  };
}

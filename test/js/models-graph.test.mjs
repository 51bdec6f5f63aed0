// compileModels() on graph models: each story must end as it does without it, bit for bit.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';
import { assertReplayed, assertSameStory, normal, take } from './model-support.mjs';

before(() => {
  // The converter advises against executeAsync at every call of a graph that does not need it.
  console.warn = () => {};
  return tf.setBackend('lanefold');
});

const text = (value) => ({ s: btoa(value) });

/** `nodes` has each node's op, inputs and attributes by its name. `x` is the input. */
async function graph(offered, nodes) {
  // A weight that no node reads would be one of the outputs.
  const read = Object.values(nodes).flatMap(([, inputs]) => inputs);
  const weights = Object.fromEntries(
    Object.entries(offered).filter(([name]) => read.includes(name)),
  );
  const node = [
    { name: 'x', op: 'Placeholder' },
    ...Object.keys(weights).map((name) => ({ name, op: 'Const' })),
    ...Object.entries(nodes).map(([name, [op, input, attr]]) => ({ name, op, input, attr })),
  ];
  const { data, specs } = await tf.io.encodeWeights(weights);
  const modelTopology = { node, versions: {} };
  return tf.loadGraphModel(
    tf.io.fromMemory({ modelTopology, weightSpecs: specs, weightData: data }),
  );
}

const int = (value) => tf.tensor(value, undefined, 'int32');
const weights = () => ({ w: normal([4, 4], 1), one: int(1), zero: tf.scalar(0), three: int(3) });
const BODY = {
  product: ['MatMul', ['x', 'w']],
  hidden: ['Relu', ['product']],
  shape: ['Shape', ['hidden']],
  same: ['Reshape', ['hidden', 'shape']],
  halves: ['Split', ['one', 'same'], { num_split: { i: 2 } }],
};
const loop = { frame_name: text('loop') };
const invariant = { ...loop, is_constant: { b: true } };

/** More than the body, and it needs a shape from before the dynamic nodes. */
const AFTER = (input) => ({
  doubled: ['ConcatV2', [input, input, 'one'], { N: { i: 2 } }],
  shaped: ['Reshape', ['doubled', 'shape']],
  mixed: ['MatMul', ['shaped', 'w']],
  bent: ['Tanh', ['mixed']],
  squared: ['Square', ['bent']],
  y: ['Neg', ['squared']],
});

const GRAPHS = {
  'a static graph': { sync: true, nodes: { y: ['Sub', ['halves:1', 'halves']] } },
  'a shape that depends on values': {
    sync: true,
    nodes: {
      flat: ['Sum', ['halves:1', 'one']],
      axis: ['Sub', ['one', 'one']],
      best: ['ArgMax', ['flat', 'axis']],
      count: ['Add', ['best', 'one']],
      range: ['Range', ['axis', 'count', 'one'], { Tidx: { type: 'DT_INT32' } }],
      y: ['GatherV2', ['halves', 'range', 'axis']],
    },
  },
  'a dynamic op': {
    nodes: {
      positive: ['Greater', ['halves:1', 'zero']],
      places: ['Where', ['positive']],
      y: ['GatherNd', ['halves', 'places']],
    },
  },
  'a branch': {
    nodes: {
      axis: ['Sub', ['one', 'one']],
      rows: ['Sum', ['product', 'one']],
      total: ['Sum', ['rows', 'axis']],
      isPositive: ['Greater', ['total', 'zero']],
      branches: ['Switch', ['halves', 'isPositive']],
      ...Object.fromEntries(
        ['Exp', 'Sin'].flatMap((op, side) => [
          [`first${op}`, [op, [`branches:${side}`]]],
          [`second${op}`, [op, [`first${op}`]]],
          [`third${op}`, [op, [`second${op}`]]],
        ]),
      ),
      joined: ['Merge', ['thirdExp', 'thirdSin']],
      ...AFTER('joined'),
    },
  },
  'a loop': {
    nodes: {
      start: ['Enter', ['halves:1'], loop],
      first: ['Enter', ['one'], loop],
      limit: ['Enter', ['three'], invariant],
      step: ['Enter', ['one'], invariant],
      term: ['Enter', ['halves'], invariant],
      total: ['Merge', ['start', 'nextTotal']],
      count: ['Merge', ['first', 'nextCount']],
      less: ['Less', ['count', 'limit']],
      goesOn: ['LoopCond', ['less']],
      totalSwitch: ['Switch', ['total', 'goesOn']],
      countSwitch: ['Switch', ['count', 'goesOn']],
      sum: ['Add', ['totalSwitch:1', 'term']],
      more: ['Add', ['countSwitch:1', 'step']],
      nextTotal: ['NextIteration', ['sum']],
      nextCount: ['NextIteration', ['more']],
      exit: ['Exit', ['totalSwitch']],
      ...AFTER('exit'),
    },
  },
};

for (const [name, { sync, nodes }] of Object.entries(GRAPHS)) {
  test(`${name} has its static part replayed`, async () => {
    const methods = ['executeAsync', 'predictAsync', ...(sync ? ['execute', 'predict'] : [])];
    const explanations = await assertSameStory(async (explain) => {
      const model = await graph(weights(), { ...BODY, ...nodes });
      const outcomes = [];
      for (const method of methods) {
        for (const outputs of ['y', ['hidden', 'y', 'halves:1', 'w']]) {
          for (let seed = 0; seed < 6; seed++) {
            const x = normal([3 + (seed % 2), 4], seed);
            const results = [
              await model[method](seed < 3 || method[0] === 'p' ? x : { x }, outputs),
            ].flat();
            outcomes.push(results.map((result) => result.arraySync()));
            tf.dispose([x, results.filter((result) => result !== model.weights.w[0])]);
          }
          explain(model);
        }
      }
      // Calls may overlap.
      const inputs = [1, 2, 3].map((seed) => normal([3, 4], seed));
      outcomes.push(take(await Promise.all(inputs.map((x) => model.executeAsync(x, 'y')))));
      model.dispose();
      return outcomes;
    });
    assertReplayed(explanations);
  });
}

test('what follows a loop is replayed too', async () => {
  const [{ kernels }] = await assertSameStory(async (explain) => {
    const model = await graph(weights(), { ...BODY, ...GRAPHS['a loop'].nodes });
    const outcomes = [];
    for (const seed of [1, 2, 3])
      outcomes.push(take(await model.executeAsync(normal([2, 4], seed))));
    explain(model);
    return outcomes;
  });
  // Those from the reshape on. The part before the loop has four.
  assert.equal(kernels, 5);
});

const staticGraph = () => graph(weights(), { ...BODY, ...GRAPHS['a static graph'].nodes });
const attempt = (run) => Promise.resolve().then(run).then(take, String);

test('errors are the usual ones', async () => {
  await assertSameStory(async () => {
    const model = await staticGraph();
    const dynamic = await graph(weights(), { ...BODY, ...GRAPHS['a dynamic op'].nodes });
    const calls = [
      () => model.execute(normal([2, 5], 1)),
      () => model.executeAsync(normal([2, 5], 1)),
      () => model.execute(normal([2, 4], 1), 'absent'),
      () => model.executeAsync({ absent: normal([2, 4], 1) }),
      () => dynamic.execute(normal([2, 4], 1)),
    ];
    const outcomes = [];
    for (const call of calls) for (let i = 0; i < 4; i++) outcomes.push(await attempt(call));
    assert.ok(outcomes.every((outcome) => /Error/.test(outcome)));
    return outcomes;
  });
});

test('a weight that is swapped or disposed of is followed, and a node may be fed', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const model = await staticGraph();
    const x = normal([2, 4], 1);
    const outcomes = [];
    const use = async (inputs = x) => {
      for (let i = 0; i < 3; i++) outcomes.push(await attempt(() => model.execute(inputs)));
    };
    await use();
    explain(model);
    await use({ hidden: x });
    explain(model);
    model.weights.w = [normal([4, 4], 9)];
    await use();
    explain(model);
    model.weights.w[0].dispose();
    await use();
    return outcomes;
  });
  assertReplayed(explanations);
});

test('a custom op runs as written and is named, unless it is asked to be replayed', async () => {
  let factor;
  tf.registerOp('Scale', ({ inputs }) => inputs[0].mul(factor));
  const story = (factors) => async (explain) => {
    const model = await graph(weights(), { ...BODY, y: ['Scale', ['same']] });
    const outcomes = [];
    for (factor of factors) outcomes.push(take(model.execute(normal([2, 4], 1), 'y')));
    explain(model);
    return outcomes;
  };
  const [{ reason }] = await assertSameStory(story([1, 1, 1, 1, 2]));
  assert.match(reason, /custom op Scale/);
  assertReplayed(await assertSameStory(story([2, 2, 2, 2]), { custom: true }));
  tf.deregisterOp('Scale');
});

test('random ops draw anew, and intermediate tensors can still be kept', async () => {
  await assertSameStory(async () => {
    const range = { minval: { f: 0 }, maxval: { f: 1 }, dtype: { type: 'DT_FLOAT' } };
    const noisy = { noise: ['RandomUniform', ['shape'], range], y: ['Add', ['same', 'noise']] };
    const model = await graph(weights(), { ...BODY, ...noisy });
    const x = normal([2, 4], 1);
    const outcomes = [1, 2, 3, 4].map(() => take(model.execute(x, 'y')));
    tf.env().set('KEEP_INTERMEDIATE_TENSORS', true);
    model.execute(x, 'y').dispose();
    tf.env().set('KEEP_INTERMEDIATE_TENSORS', false);
    outcomes.push(model.getIntermediateTensors().hidden[0].arraySync());
    model.disposeIntermediateTensors();
    return outcomes;
  });
});

test('disposing of a model frees all that its recordings held', async () => {
  await assertSameStory(async () => {
    const before = tf.memory().heapBytesInUse;
    const w = normal([256, 256], 1);
    const model = await graph({ w }, { product: BODY.product, y: ['MatMul', ['product', 'w']] });
    for (let i = 0; i < 4; i++) tf.tidy(() => void model.execute(tf.ones([8, 256])));
    tf.dispose(w);
    model.dispose();
    return tf.memory().heapBytesInUse - before;
  });
});

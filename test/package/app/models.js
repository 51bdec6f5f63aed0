// compileModels() on whichever TF.js it is given. It throws unless every call is replayed, rightly.

function layersModel(tf) {
  const model = tf.sequential({
    layers: [
      tf.layers.lstm({ inputShape: [2, 3], units: 3, dropout: 0.1, recurrentInitializer: 'ones' }),
      tf.layers.dense({ units: 4, activation: 'relu', kernelRegularizer: tf.regularizers.l2() }),
      tf.layers.dropout({ rate: 0.2 }),
      tf.layers.dense({ units: 1 }),
    ],
  });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError', metrics: ['mae'] });
  return model;
}

/** The places where x w is positive. */
async function graphModel(tf) {
  const weights = { w: tf.tensor([1, -1, 2, 0, -3, 1], [3, 2]), zero: tf.scalar(0) };
  const { data, specs } = await tf.io.encodeWeights(weights);
  const node = [
    { name: 'x', op: 'Placeholder' },
    { name: 'w', op: 'Const' },
    { name: 'zero', op: 'Const' },
    { name: 'product', op: 'MatMul', input: ['x', 'w'] },
    { name: 'positive', op: 'Greater', input: ['product', 'zero'] },
    { name: 'places', op: 'Where', input: ['positive'] },
  ];
  const artifacts = { modelTopology: { node, versions: {} }, weightSpecs: specs, weightData: data };
  return tf.loadGraphModel(tf.io.fromMemory(artifacts));
}

export async function checkModels(tf, compileModels) {
  const [layers, graph] = [layersModel(tf), await graphModel(tf)];
  const noise = (shape, seed) => tf.randomUniform(shape, -1, 1, 'float32', seed);
  const calls = [
    [layers, (seed) => layers.predict(noise([4, 2, 3], seed))],
    [layers, (seed) => layers.evaluate(noise([4, 2, 3], seed), noise([4, 1], seed))[0]],
    [graph, (seed) => graph.execute(noise([4, 3], seed), 'product')],
    [graph, (seed) => graph.executeAsync(noise([4, 3], seed))],
  ];
  const play = async (call) => {
    const values = [];
    for (const seed of [1, 2, 3, 4]) values.push(...(await call(seed)).dataSync());
    return String(values);
  };
  const expected = [];
  for (const [, call] of calls) expected.push(await play(call));

  const models = compileModels(tf);
  const expectReplay = (model, what) => {
    const { replayed, reason } = models.explain(model);
    if (!replayed) throw new Error(`${what} was not replayed: ${reason}`);
  };
  for (const [i, [model, call]] of calls.entries()) {
    if ((await play(call)) !== expected[i]) throw new Error(`${call} differs`);
    expectReplay(model, call);
  }
  const onBatchEnd = () => Object.assign(layers.optimizer, { learningRate: Math.random() / 100 });
  const options = { batchSize: 2, verbose: 0, callbacks: { onBatchEnd } };
  await layers.fit(noise([16, 2, 3], 1), noise([16, 1], 2), options);
  expectReplay(layers, 'fit');
  models.dispose();
}

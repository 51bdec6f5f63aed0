import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as esbuild from 'esbuild';
import * as tf from 'lanefold/node';
import { runNode } from '../support/node.mjs';

const scratch = fs.mkdtempSync(path.join(tmpdir(), 'lanefold-'));
after(() => fs.rmSync(scratch, { recursive: true }));
const newFolder = () => fs.mkdtempSync(scratch + path.sep);

const x = tf.tensor([[1, 2]]);
const outputOf = (model) => model.predict(x).arraySync();
const dense = (units = 3) =>
  tf.sequential({ layers: [tf.layers.dense({ inputShape: [2], units })] });
const loadFrom = (folder) => tf.loadLayersModel(`file://${folder}/model.json`);

/** A graph that gives x · [3, 4] + [0.5, 1], from quantised weights in two groups and three files. */
function writeGraph(change = () => {}) {
  const folder = newFolder();
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: { type: 'DT_FLOAT' } } },
    { name: 'w', op: 'Const' },
    { name: 'b', op: 'Const' },
    { name: 'product', op: 'Mul', input: ['x', 'w'] },
    { name: 'y', op: 'AddV2', input: ['product', 'b'] },
  ];
  const weight = (name, quantization) => [{ name, shape: [2], dtype: 'float32', quantization }];
  const json = {
    format: 'graph-model',
    modelTopology: { node, versions: { producer: 1 } },
    weightsManifest: [
      { paths: ['w.bin'], weights: weight('w', { dtype: 'uint8', scale: 0.5, min: 1 }) },
      { paths: ['b 1of2', 'more/b 2of2'], weights: weight('b', { dtype: 'float16' }) },
    ],
  };
  const files = { 'w.bin': [4, 6], 'b 1of2': [0, 0x38, 0], 'more/b 2of2': [0x3c] };
  change(json, files);
  fs.mkdirSync(path.join(folder, 'more'));
  for (const [name, bytes] of Object.entries({ 'model.json': JSON.stringify(json), ...files })) {
    fs.writeFileSync(path.join(folder, name), Buffer.from(bytes));
  }
  return folder;
}
const loadGraph = (folder) => tf.loadGraphModel(`file://${folder}/model.json`);

test("a layers model is saved in tfjs-node's layout, and trains on as it would have", async () => {
  const [folder, model] = [path.join(newFolder(), 'new/folder'), dense()];
  model.compile({ optimizer: tf.train.adam(0.1), loss: 'meanSquaredError' });
  model.setUserDefinedMetadata({ labels: ['é'] });
  const train = (model) => model.fit(x, tf.ones([1, 3]), { epochs: 4, verbose: 0 });
  await train(model);
  const saved = await model.save(`file://${folder}`, { includeOptimizer: true });

  assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
  const json = JSON.parse(fs.readFileSync(`${folder}/model.json`));
  assert.deepEqual(Object.keys(json).sort(), [
    ...['convertedBy', 'format', 'generatedBy', 'modelTopology', 'trainingConfig'],
    ...['userDefinedMetadata', 'weightsManifest'],
  ]);
  assert.deepEqual(json.weightsManifest[0].paths, ['weights.bin']);
  assert.equal(saved.modelArtifactsInfo.weightDataBytes, fs.statSync(`${folder}/weights.bin`).size);

  const loaded = await loadFrom(folder);
  assert.deepEqual(loaded.getUserDefinedMetadata(), { labels: ['é'] });
  await train(model);
  await train(loaded);
  tf.test_util.expectArraysClose(outputOf(loaded), outputOf(model), 1e-5);
});

test('a graph model with sharded, quantised weights loads, and is saved again', async () => {
  const model = await loadGraph(writeGraph());
  assert.deepEqual(outputOf(model), [[3.5, 9]]);
  const folder = newFolder();
  await model.save(tf.io.fileSystem(folder));
  assert.deepEqual(outputOf(await loadGraph(folder)), [[3.5, 9]]);
});

test('a model.json may start with a byte order mark', async () => {
  const folder = writeGraph((json, files) => {
    files['model.json'] = `\ufeff${JSON.stringify(json)}`;
  });
  assert.deepEqual(outputOf(await loadGraph(folder)), [[3.5, 9]]);
});

test('two paths give a binary topology and its weights', async () => {
  const folder = writeGraph((json, files) => {
    Object.assign(files, { 'model.pb': [7, 8], manifest: JSON.stringify(json.weightsManifest) });
  });
  const [handler] = tf.io.getLoadHandlers(
    ['model.pb', 'manifest'].map((n) => `file://${folder}/${n}`),
  );
  const { modelTopology, weightSpecs, weightData } = await handler.load();
  assert.deepEqual([[...modelTopology], weightSpecs.length, weightData.byteLength], [[7, 8], 2, 6]);
  await assert.rejects(handler.save({}), /two paths/);
  assert.throws(() => tf.io.fileSystem(['a']), /length of 2/);
  assert.deepEqual(tf.io.getLoadHandlers(['file://a', 'other://b']), []);
});

describe('paths', () => {
  const forms = {
    'as it stands': (file) => `file://${file}`,
    relative: (file) => `file://${path.relative('.', file)}`,
    'a true URL': (file) => pathToFileURL(file).href,
    'with a host': (file) => `file://localhost${pathToFileURL(file).pathname}`,
    'a handler': (file) => tf.io.fileSystem(file),
    'a handler for a URL object': (file) => tf.io.fileSystem(pathToFileURL(file)),
  };
  for (const [name, form] of Object.entries(forms)) {
    test(name, async () => {
      const [folder, model] = [path.join(newFolder(), 'my modèle #1? 100%data 5%'), dense()];
      await model.save(form(folder));
      assert.ok(fs.existsSync(`${folder}/weights.bin`));
      const loaded = await tf.loadLayersModel(form(`${folder}/model.json`));
      assert.deepEqual(outputOf(loaded), outputOf(model));
    });
  }

  test('a folder whose name only looks escaped', async () => {
    const [folder, model] = [path.join(newFolder(), 'a%20b'), dense()];
    fs.mkdirSync(folder);
    await model.save(`file://${folder}/model`);
    assert.deepEqual(outputOf(await loadFrom(`${folder}/model`)), outputOf(model));
    assert.deepEqual(fs.readdirSync(path.dirname(folder)), ['a%20b']);
  });

  test("drive letters, by Windows's rules", async () => {
    const outfile = path.join(scratch, 'file-url.mjs');
    await esbuild.build({ entryPoints: ['js/node/file-url.ts'], outfile });
    const { pathOfUrl } = await import(pathToFileURL(outfile));
    for (const rest of [
      'C:\\my files\\m',
      'C:/my files/m',
      '/C:/my%20files/m',
      '/C%3A/my%20files/m',
    ]) {
      assert.equal(pathOfUrl(`file://${rest}`, path.win32), 'C:\\my files\\m');
    }
    assert.equal(pathOfUrl('file://\\\\host\\share\\m', path.win32), '\\\\host\\share\\m');
  });
});

describe('a load that fails names the file and the cause', () => {
  const json = (text) => (_, files) => Object.assign(files, { 'model.json': text });
  const weights = (bytes) => (_, files) => Object.assign(files, { 'w.bin': bytes });
  const named = (name) => (json) => json.weightsManifest[0].paths.fill(name);
  for (const [name, change, message] of [
    ['empty', json(''), /model\.json is empty/],
    ['cut short', json('{"modelTop'), /model\.json is cut short, or is not JSON/],
    ['foreign', json('{"name": "app"}'), /model\.json is not a TF\.js model/],
    ['null', json('null'), /model\.json is not a TF\.js model/],
    ['a bad manifest', json('{"weightsManifest": [{}]}'), /model\.json: the manifest/],
    ['missing weights', named('absent'), /Weight file .*absent does not exist/],
    ['short weights', weights([4]), /describes 2 bytes .*w\.bin has 1\b/],
    ['foreign weights', weights('<html>'), /describes 2 bytes .*w\.bin has 6\b/],
    ['weights outside', named('../w.bin'), /\.\.\/w\.bin, which is outside its folder/],
    ['weights outside, by a detour', named('/more/../../w.bin'), /outside its folder/],
  ]) {
    test(name, () => assert.rejects(loadGraph(writeGraph(change)), message));
  }

  test('missing, or a folder', async () => {
    await assert.rejects(loadFrom(newFolder()), /model\.json does not exist/);
    await assert.rejects(tf.loadGraphModel(`file://${writeGraph()}`), /is a folder.*model\.json/);
  });
});

describe('saving', () => {
  test('to the path of a file is refused', async () => {
    await assert.rejects(dense().save(`file://${writeGraph()}/w.bin`), /exists as a file/);
  });

  test('with no room for the files leaves the earlier model whole', async () => {
    const [folder, model] = [newFolder(), dense()];
    await model.save(`file://${folder}`);
    const source = `const tf = require('lanefold/node');
      tf.sequential({ layers: [tf.layers.dense({ inputShape: [100], units: 100 })] })
        .save('file://${folder}').catch((error) => console.log(error.message));`;
    const limited = ['-c', 'ulimit -f 8; exec "$@"', 'sh', process.execPath, '--eval', source];
    assert.match((await runNode(limited, { node: 'sh' })).stdout, /Cannot save .*EFBIG/);
    assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
    assert.deepEqual(outputOf(await loadFrom(folder)), outputOf(model));
  });

  test('where model.json cannot be replaced leaves the weights too', async () => {
    const folder = newFolder();
    fs.mkdirSync(`${folder}/model.json`);
    fs.writeFileSync(`${folder}/weights.bin`, 'earlier');
    await assert.rejects(dense().save(`file://${folder}`), /Cannot save/);
    assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
    assert.equal(fs.readFileSync(`${folder}/weights.bin`, 'utf8'), 'earlier');
  });

  test('over private files keeps them private', async () => {
    const folder = newFolder();
    const files = ['model.json', 'weights.bin'].map((name) => path.join(folder, name));
    for (const file of files) fs.writeFileSync(file, 'earlier', { mode: 0o600 });
    await dense().save(`file://${folder}`);
    for (const file of files) assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  });

  test('several models at once leaves one of them', async () => {
    const [folder, models] = [newFolder(), [1, 2, 3, 4, 5].map(dense)];
    await Promise.all(models.map((model) => model.save(`file://${folder}`)));
    const output = outputOf(await loadFrom(folder));
    assert.deepEqual(output, outputOf(models[output[0].length - 1]));
  });
});

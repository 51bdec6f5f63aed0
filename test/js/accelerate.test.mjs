import assert from 'node:assert/strict';
import { afterEach, beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { BackendWasm } from '@tensorflow/tfjs-backend-wasm';
import { compile } from 'lanefold';
import { accelerate } from 'lanefold/accelerate';
import { runModule } from '../support/node.mjs';

const kernels = () =>
  new Map(tf.getKernelsForBackend('wasm').map((config) => [config.kernelName, config]));
const stockKernels = kernels();
const stockFactory = tf.findBackendFactory('wasm');
const valuesOf = (make) => tf.tidy(() => [...make().dataSync()]);

/** Stock turns 0.5 and 256 into false, so the answer tells whose kernel ran. */
const isAccelerated = () => valuesOf(() => tf.cast([0.5, 256], 'bool')).join() === '1,1';

function assertStock() {
  const current = kernels();
  assert.deepEqual([...current.keys()].sort(), [...stockKernels.keys()].sort());
  for (const [name, config] of stockKernels) assert.equal(current.get(name), config, name);
  assert.equal(tf.findBackendFactory('wasm'), stockFactory);
  assert.ok(tf.backend() instanceof BackendWasm);
  assert.equal(isAccelerated(), false);
}

function registerDuring(t, kernelName, config) {
  tf.registerKernel({ kernelName, backendName: 'wasm', ...config });
  t.after(() => tf.unregisterKernel(kernelName, 'wasm'));
}

beforeEach(() => tf.setBackend('wasm'));

describe('while accelerated', () => {
  let restore;
  beforeEach(async () => {
    restore = await accelerate();
  });
  afterEach(() => restore());

  test('answers that stock gets wrong are right, and kernels that it lacks are there', () => {
    assert.equal(tf.getBackend(), 'wasm');
    assert.deepEqual(
      valuesOf(() => tf.ones([2 ** 25]).sum()),
      [2 ** 25],
    );
    assert.deepEqual(
      valuesOf(() => tf.cumsum([[1, 2, 4]], -1)),
      [1, 3, 7],
    );
    assert.deepEqual(
      valuesOf(() => tf.spectral.rfft(tf.tensor([1, 1]))),
      [2, 0, 0, 0],
    );
    const slope = tf.grad((filter) => tf.conv2d(tf.ones([1, 2, 2, 1]), filter, 1, 'valid'));
    assert.deepEqual(
      valuesOf(() => slope(tf.ones([1, 1, 1, 1]))),
      [4],
    );
  });

  test('it shares its heap with the lanefold backend, and compile() replays', async () => {
    const { heap } = tf.backend();
    const double = compile((x) => x.add(x));
    for (let i = 0; i < 4; i++)
      assert.deepEqual(
        valuesOf(() => double(tf.tensor([i]))),
        [2 * i],
      );
    assert.equal(double.explain().replayed, true);
    const x = tf.add([1, 2], 1);
    await tf.setBackend('lanefold');
    assert.equal(tf.backend().heap, heap);
    assert.deepEqual(
      valuesOf(() => double(x)),
      [4, 6],
    );
    double.dispose();
  });

  test('it lasts through a change of backend', async () => {
    const x = tf.tensor([1, 2, 3]);
    await tf.setBackend('cpu');
    const doubled = x.mul(2);
    await tf.setBackend('wasm');
    assert.deepEqual(doubled.add(x).cumsum(-1).arraySync(), [3, 9, 18]);
    assert.equal(isAccelerated(), true);
  });

  test('it lasts through engine().reset(), and stock is back at once after', async () => {
    tf.engine().reset();
    await tf.setBackend('wasm');
    assert.equal(isAccelerated(), true);
    restore();
    assertStock();
    assert.deepEqual(
      valuesOf(() => tf.sum(tf.ones([3, 2]), 0)),
      [3, 3],
    );
  });

  test('restoring while the backend starts again gives stock', async () => {
    tf.engine().reset();
    const started = tf.setBackend('wasm');
    restore();
    assert.equal(await started, true);
    assertStock();
  });

  test('a stock backend that is registered afresh works, and can be accelerated', async () => {
    tf.removeBackend('wasm');
    tf.registerBackend('wasm', stockFactory, 2);
    await tf.setBackend('wasm');
    assert.equal(isAccelerated(), false);
    assert.equal(await accelerate(), restore);
    assert.equal(isAccelerated(), true);
  });
});

describe('tensors', () => {
  const makeAll = () =>
    tf.tidy(() => {
      const floats = tf.add([1, 2], 1);
      const rest = [floats.reshape([2, 1]), floats.cast('int32'), floats.greater(2)];
      return [floats, ...rest, tf.tensor(['a', 'é']), tf.variable(floats.neg())];
    });
  const ALL = [
    [2, 3],
    [2, 3],
    [2, 3],
    [0, 1],
    ['a', 'é'],
    [-2, -3],
  ];
  const useAll = (tensors) => tensors.map((x) => valuesOf(() => tf.concat([x, x]).slice(0, 2)));

  test('those made before either change stay valid, and none leaks', async () => {
    const stock = tf.backend();
    let restore = await accelerate();
    const ours = tf.backend();
    const counts = () => [
      stock.dataIdMap.numDataIds(),
      ours.data.numDataIds(),
      ours.heap.bytesInUse,
    ];
    const before = counts();
    restore();

    const [early, unused] = [makeAll(), makeAll()];
    restore = await accelerate();
    const [late, unmoved] = [makeAll(), makeAll()];
    assert.deepEqual(useAll(early), ALL);
    restore();
    assert.deepEqual([useAll(early), useAll(late)], [ALL, ALL]);
    tf.dispose([early, unused, late, unmoved]);
    assert.deepEqual(counts(), before);
  });

  test('a complex one outlasts a visit to stock, which has no kernels for it', async () => {
    let restore = await accelerate();
    const z = tf.complex([1, 2], [3, 4]);
    restore();
    assert.deepEqual(
      valuesOf(() => z.reshape([2, 1])),
      [1, 3, 2, 4],
    );
    restore = await accelerate();
    assert.deepEqual(
      valuesOf(() => tf.imag(z)),
      [3, 4],
    );
    restore();
  });

  test('a reset frees both backends, whichever has the name', async () => {
    for (const restoresFirst of [false, true]) {
      await tf.setBackend('wasm');
      const stock = tf.backend();
      const restore = await accelerate();
      const { heap } = tf.backend();
      tf.ones([1000]).neg();
      if (restoresFirst) restore();
      tf.engine().reset();
      assert.deepEqual([stock.wasm, heap.bytesInUse], [null, 0]);
      restore();
    }
  });
});

describe("the application's kernels", () => {
  test("one that uses stock's internals goes on running there", async (t) => {
    const setupFunc = t.mock.fn((backend) => assert.ok(backend instanceof BackendWasm));
    registerDuring(t, 'Backwards', {
      setupFunc,
      kernelFunc({ inputs: { x }, backend }) {
        const output = backend.makeOutput(x.shape, x.dtype);
        backend.typedArrayFromHeap(output).set(backend.typedArrayFromHeap(x).toReversed());
        return output;
      },
    });
    registerDuring(t, 'Doubled', { kernelFunc: ({ inputs: { x } }) => tf.add(x, x) });
    const stock = tf.backend();
    const restore = await accelerate();
    const counts = () => [stock.dataIdMap.numDataIds(), tf.backend().numDataIds()];
    const before = counts();
    const run = (name) =>
      valuesOf(() =>
        tf
          .engine()
          .runKernel(name, { x: tf.neg([1, 2]) })
          .neg(),
      );
    assert.deepEqual(
      [run('Backwards'), run('Doubled')],
      [
        [2, 1],
        [2, 4],
      ],
    );
    assert.deepEqual(counts(), before);
    assert.ok(setupFunc.mock.callCount() > 0);
    restore();
  });

  test('one that was registered since is left, and may go on calling what it wrapped', async () => {
    const restore = await accelerate();
    const wrapped = tf.getKernel('Cast', 'wasm');
    const theirs = { ...wrapped, kernelFunc: (args) => wrapped.kernelFunc(args) };
    tf.unregisterKernel('Cast', 'wasm');
    tf.registerKernel(theirs);
    restore();
    stockKernels.set('Cast', theirs);
    assertStock();
  });
});

describe('restoring', () => {
  test('puts back every stock kernel, and removes those that were added', async (t) => {
    const warn = t.mock.method(console, 'warn');
    const restore = await accelerate();
    assert.equal(isAccelerated(), true);
    restore();
    assertStock();
    assert.equal(warn.mock.callCount(), 0);
  });

  test('further calls, even concurrent ones, share one installation', async () => {
    const restores = [...(await Promise.all([accelerate(), accelerate()])), await accelerate()];
    assert.equal(new Set(restores).size, 1);
    restores[0]();
    assertStock();
  });

  test('a function that has been used does not undo a later call', async () => {
    const first = await accelerate();
    first();
    const second = await accelerate();
    first();
    assert.equal(isAccelerated(), true);
    second();
    assertStock();
  });

  test('neither it nor the call changes which backend is active', async () => {
    await tf.setBackend('cpu');
    const cpu = tf.backend();
    const restore = await accelerate();
    assert.equal(tf.backend(), cpu);
    restore();
    assert.equal(tf.backend(), cpu);
  });
});

describe('refusing', () => {
  test('a backend that it does not recognise', async () => {
    tf.backend().refCount = undefined;
    const error = await accelerate().then(assert.fail, (rejection) => rejection);
    delete tf.backend().refCount;
    assert.match(error.message, /recognises \(it has no refCount\(\)\), so nothing was changed/);
    assertStock();
  });

  test('bad options', async () => {
    await assert.rejects(accelerate({ threads: 2 }), /unknown option "threads"/);
    await assert.rejects(accelerate({ wasmUrl: 1 }), /wasmUrl must be a string or a URL, got 1/);
    await assert.rejects(accelerate('wasm'), /expected \{ wasmUrl \}, got "wasm"/);
    assertStock();
  });

  test('a wasm backend that is absent or has not started, and a missing binary', async () => {
    const { stdout } = await runModule(`
      import * as tf from '@tensorflow/tfjs';
      import 'lanefold';
      import { accelerate } from 'lanefold/accelerate';
      const report = (options) => accelerate(options).then(() => 'done', (error) => error.message);
      console.log(await report());
      await import('@tensorflow/tfjs-backend-wasm');
      await tf.setBackend('cpu');
      console.log(await report());
      tf.setBackend('wasm');
      console.log(await report({ wasmUrl: 'absent' }));
      console.log('wasm' in tf.backend(), await tf.setBackend('lanefold'));`);
    const lines = stdout.trim().split('\n');
    assert.match(lines[0], /there is no 'wasm' backend; import '@tensorflow\/tfjs-backend-wasm'/);
    assert.match(lines[1], /has not started; await tf\.setBackend\('wasm'\) first/);
    assert.match(lines[2], /cannot read absent\/lanefold\.wasm/);
    assert.equal(lines[3], 'true true');
  });
});

test("it needs no cpu backend and registers none, and 'lanefold' may come later", () =>
  runModule(`
    import assert from 'node:assert/strict';
    import * as tf from '@tensorflow/tfjs-core';
    import '@tensorflow/tfjs-backend-wasm';
    import { accelerate } from 'lanefold/accelerate';
    await accelerate({ wasmUrl: 'dist/wasm' });
    tf.engine().reset();
    await tf.ready();
    assert.deepEqual(tf.engine().backendNames(), ['wasm']);

    const { values } = tf.string.stringSplit(['a b'], ' ');
    assert.deepEqual(tf.concat([values, tf.slice(values, 1)]).arraySync(), ['a', 'b', 'b']);
    const shape = tf.broadcastArgs(tf.range(1, 3, 1, 'int32'), tf.ones([2], 'int32'));
    assert.deepEqual(tf.cumsum(shape, -1).arraySync(), [1, 3]);

    const { heap } = tf.backend();
    const { configure } = await import('lanefold');
    configure({ wasmUrl: 'dist/wasm', maxMemoryBytes: 1000 });
    assert.throws(() => tf.fill([1000], 1), /maxMemoryBytes is 1000/);
    await tf.setBackend('lanefold');
    assert.equal(tf.backend().heap, heap);`));

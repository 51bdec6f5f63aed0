// The backend as TF.js's engine uses it: storage, fallback, bookkeeping and life cycle.
import assert from 'node:assert/strict';
import { beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import { configure } from 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';
import { runModule } from '../support/node.mjs';

// One thread leaves the memory unshared, where growth detaches every view of it.
configure({ threads: 1 });
beforeEach(() => tf.setBackend('lanefold'));

const heapBytes = () => tf.memory().heapBytesInUse;

/** A tensor whose values are in the heap, as the output of any native kernel is. */
const resident = (values, dtype = 'float32') =>
  tf.tidy(() => tf.tensor(values, undefined, dtype === 'int32' ? 'float32' : 'int32').cast(dtype));

function growHeap() {
  const before = tf.memory().heapBytesReserved;
  tf.tidy(() => void tf.zeros([before / 4], 'bool').cast('int32'));
  assert.ok(tf.memory().heapBytesReserved > before);
}

describe('storage', () => {
  test('values survive growth of the heap, for native and delegated kernels alike', () => {
    const x = resident([3, 1, 3]);
    growHeap();
    assert.deepEqual(x.cast('int32').arraySync(), [3, 1, 3]);
    assert.deepEqual(tf.unique(x).values.arraySync(), [3, 1]);
  });

  test('what dataSync, data and bytes return is an exact copy', async () => {
    for (const x of [resident([1, 2, 3]), tf.tensor([1, 2, 3])]) {
      for (const values of [x.dataSync(), await x.data(), await x.bytes()]) {
        assert.equal(values.buffer.byteLength, 12);
        values.fill(0);
      }
      assert.deepEqual(x.arraySync(), [1, 2, 3]);
    }
  });

  test("a delegated kernel's output outlives the heap block that it was cut from", () => {
    const x = resident([1, 2, 3, 4]);
    const z = tf.complex(x, x);
    const part = tf.stridedSlice(x, [1], [3]);
    x.dispose();
    resident([9, 9, 9, 9]);
    growHeap();
    assert.deepEqual(tf.real(z).arraySync(), [1, 2, 3, 4]);
    assert.deepEqual(part.arraySync(), [2, 3]);
  });

  test('a delegated kernel may run native ones that grow the heap', (t) => {
    // RaggedTensorToTensor broadcasts its default value, by Tile, before it reads its values.
    const tile = tf.getKernel('Tile', 'lanefold');
    const { kernelFunc } = tile;
    const { mock } = t.mock.method(tile, 'kernelFunc', (args) => {
      growHeap();
      return kernelFunc(args);
    });
    const values = resident([1, 2, 3, 4, 5, 6]).reshape([1, 2, 3]);
    const [shape, splits] = [resident([1, 1, 2, 3], 'int32'), resident([0, 1], 'int32')];
    const dense = tf.raggedTensorToTensor(shape, values, [[7], [8]], [splits], ['ROW_SPLITS']);
    assert.equal(mock.callCount(), 1);
    assert.deepEqual([...dense.dataSync()], [1, 2, 3, 4, 5, 6]);
  });

  test('tensorScatterUpdate leaves its input alone', () => {
    for (const x of [resident([1, 2, 3]), tf.tensor([1, 2, 3])]) {
      const updated = tf.tensorScatterUpdate(x, tf.tensor([[1]], [1, 1], 'int32'), [9]);
      assert.deepEqual(updated.arraySync(), [1, 9, 3]);
      assert.deepEqual(x.arraySync(), [1, 2, 3]);
    }
  });

  test('reshape and clone copy nothing, and keep the values alive', () => {
    const x = resident([1, 2, 3, 4]);
    const before = heapBytes();
    const [square, clone] = [x.reshape([2, -1]), x.clone()];
    assert.equal(heapBytes(), before);
    tf.dispose([x, clone]);
    resident([9, 9, 9, 9]).dispose();
    assert.deepEqual(square.arraySync(), [
      [1, 2],
      [3, 4],
    ]);
    square.dispose();
    assert.equal(heapBytes(), before - 16);
  });

  test('strings', () => {
    const words = tf.tensor([
      ['a', 'β'],
      ['c', ''],
    ]);
    const flat = words.reshape([4]).clone();
    assert.deepEqual(
      tf
        .concat([flat.slice(1, 1), flat.slice(2, 1)])
        .tile([2])
        .arraySync(),
      ['β', 'c', 'β', 'c'],
    );
    assert.deepEqual(tf.equal(flat, 'c').arraySync(), [0, 0, 1, 0]);
    assert.throws(() => tf.sum(words), /string/);
  });

  test('complex64', () => {
    const { numTensors } = tf.memory();
    const before = [tf.backend().numDataIds(), heapBytes()];
    tf.tidy(() => {
      const z = tf.complex(resident([3, 0]), resident([4, 1]));
      assert.deepEqual([...z.mul(z).dataSync()], [-7, 24, -1, 0]);
      assert.deepEqual(z.abs().arraySync(), [5, 1]);
      assert.deepEqual([...tf.spectral.fft(z).dataSync()], [3, 5, 3, 3]);
      assert.deepEqual([...resident([2]).cast('complex64').dataSync()], [2, 0]);
      assert.deepEqual(z.reshape([2, 1]).cast('int32').arraySync(), [[3], [0]]);
    });
    assert.equal(tf.memory().numTensors, numTensors);
    assert.deepEqual([tf.backend().numDataIds(), heapBytes()], before);
  });
});

describe('the engine', () => {
  test('every kernel of the cpu backend is there', () => {
    const names = tf.getKernelsForBackend('cpu').map(({ kernelName }) => kernelName);
    assert.ok(names.length > 150);
    assert.deepEqual(
      names.filter((name) => !tf.getKernel(name, 'lanefold')),
      [],
    );
  });

  test("a program's own kernel takes over from the next call on, and may be taken away", (t) => {
    const x = tf.tensor([-1, 2]);
    const ours = tf.getKernel('Relu', 'lanefold');
    t.after(() => tf.registerKernel(ours));
    assert.deepEqual(x.relu().arraySync(), [0, 2]);
    tf.unregisterKernel('Relu', 'lanefold');
    assert.throws(() => x.relu(), /Kernel 'Relu' not registered for backend 'lanefold'/);
    tf.registerKernel({ ...ours, kernelFunc: ({ inputs }) => inputs.x.neg() });
    assert.deepEqual(x.relu().arraySync(), [1, -2]);
    tf.unregisterKernel('Relu', 'lanefold');
  });

  test('a kernel that has thrown leaves the tape at work', () => {
    assert.throws(() => tf.add([1, 2], [1, 2, 3]), /broadcast/);
    assert.equal(
      tf
        .grad((x) => x.square())(tf.scalar(3))
        .arraySync(),
      6,
    );
  });

  test('gradients pass through native kernels', () => {
    const image = resident([1, 2, 3, 4]).reshape([1, 2, 2, 1]);
    const loss = (filter) => tf.conv2d(image, filter, 1, 'valid').square().mean();
    assert.deepEqual(
      [
        ...tf
          .grad(loss)(tf.fill([1, 1, 1, 1], 2))
          .dataSync(),
      ],
      [30],
    );
    assert.equal(delegatedCalls.has('Conv2DBackpropFilter'), false);
    assert.deepEqual(
      tf
        .grad((x) => x.max().add(x.prod()))(resident([2, 5, 3]))
        .arraySync(),
      [15, 7, 10],
    );
  });

  test('variables train, and the heap stays flat meanwhile', () => {
    const w = tf.variable(tf.zeros([2]));
    const optimizer = tf.train.sgd(0.25);
    const step = () => optimizer.minimize(() => w.sub([1, -2]).square().sum());
    step();
    const before = heapBytes();
    for (let i = 0; i < 40; i++) step();
    assert.equal(heapBytes(), before);
    tf.test_util.expectArraysClose(w.dataSync(), [1, -2], 1e-6);
    w.dispose();
  });

  test('tidy frees heap blocks, and memory() counts them', () => {
    const before = tf.memory();
    assert.ok(Number.isInteger(before.numBytes));
    const kept = tf.tidy(() => {
      const x = tf.tensor(new Uint8Array(1000), [1000], 'bool');
      const y = x.cast('float32');
      assert.equal(heapBytes(), before.heapBytesInUse + 5000);
      return y;
    });
    const after = tf.memory();
    assert.equal(after.heapBytesInUse, before.heapBytesInUse + 4000);
    assert.equal(after.numBytes, before.numBytes + 4000);
    assert.equal(after.numTensors, before.numTensors + 1);
    assert.equal(after.unreliable, before.unreliable);
    assert.ok(after.heapBytesReserved >= after.heapBytesInUse);
    kept.dispose();
    assert.equal(heapBytes(), before.heapBytesInUse);
  });

  test('profile and time', async () => {
    const x = tf.ones([4, 8]);
    const profile = await tf.profile(() => tf.tidy(() => x.sum(0).erf()));
    assert.deepEqual(profile.kernelNames, ['Sum', 'Erf']);
    assert.deepEqual([profile.newTensors, profile.newBytes], [1, 32]);
    for (const { kernelTimeMs } of profile.kernels) assert.ok(kernelTimeMs >= 0);
    const { kernelMs, wallMs } = await tf.time(() => x.sum());
    assert.ok(kernelMs >= 0 && wallMs >= kernelMs);
  });
});

describe('moving between backends', () => {
  for (const other of ['cpu', 'wasm']) {
    test(`to ${other} and back, with aliases`, async () => {
      const before = heapBytes();
      const x = resident([1, 2, 3, 4]);
      const square = x.reshape([2, 2]);
      await tf.setBackend(other);
      assert.deepEqual(
        tf.tidy(() => square.sum(0).arraySync()),
        [4, 6],
      );
      await tf.setBackend('lanefold');
      assert.equal(heapBytes(), before);
      x.dispose();
      assert.deepEqual(
        tf.tidy(() => square.sum(1).arraySync()),
        [3, 7],
      );
      square.dispose();
      assert.equal(heapBytes(), before);
    });
  }

  test("cpu's casts that only relabel are read as their label says", async () => {
    for (const dtype of ['int32', 'bool']) {
      await tf.setBackend('cpu');
      const stored = tf.tensor([1, 0, 1], [3], dtype);
      const floats = stored.cast('float32');
      assert.equal(floats.dataId, stored.dataId);
      await tf.setBackend('lanefold');
      assert.deepEqual(floats.add(0.5).arraySync(), [1.5, 0.5, 1.5]);
      assert.deepEqual(floats.reshape([3, 1]).sum(0).dataSync(), Float32Array.of(2));
      assert.deepEqual(floats.cast('int32').dataSync(), Int32Array.of(1, 0, 1));
      assert.deepEqual(tf.concat([floats, floats]).dataSync(), Float32Array.of(1, 0, 1, 1, 0, 1));
      assert.deepEqual(stored.sum().dataSync(), Int32Array.of(2));
    }
  });

  test('complex and string tensors from cpu', async () => {
    await tf.setBackend('cpu');
    const [z, words] = [tf.complex([1, 2], [3, 4]), tf.tensor(['a', 'b'])];
    await tf.setBackend('lanefold');
    assert.deepEqual(
      [tf.real(z).arraySync(), tf.imag(z).arraySync()],
      [
        [1, 2],
        [3, 4],
      ],
    );
    assert.deepEqual(words.tile([2]).arraySync(), ['a', 'b', 'a', 'b']);
  });
});

describe('configure', () => {
  test('names the option that is wrong, and applies none of them', () => {
    const cases = [
      [{ maxMemoryBytes: 1, thread: 2 }, /unknown option "thread"; the options are threads, flow/],
      [{ threads: 0 }, /threads must be 'auto' or an integer from 1 to 64, got 0/],
      [{ threads: '2' }, /threads must be .*got "2"/],
      [{ flow: 'fast' }, /flow must be 'fused' or 'transposed', got "fast"/],
      [{ maxMemoryBytes: Number.NaN }, /maxMemoryBytes must be a positive number, got NaN/],
      [{ wasmModule: new ArrayBuffer(8) }, /must be a WebAssembly.Module, got an ArrayBuffer/],
      [{ wasmUrl: 7 }, /wasmUrl must be a string or a URL, got 7/],
      [null, /expected \{ threads, flow, .* \}, got null/],
      [{ maxMemoryBytes: 1, threads: 2 }, /threads must be set before the backend first starts/],
    ];
    for (const [options, message] of cases) assert.throws(() => configure(options), message);
    assert.deepEqual(resident([1, 2]).arraySync(), [1, 2]);
  });

  test('takes a start-up option again if it is unchanged, and a limit at any time', (t) => {
    t.after(() => configure({ maxMemoryBytes: Number.POSITIVE_INFINITY }));
    configure({ threads: 1, flow: undefined, maxMemoryBytes: heapBytes() + 100 });
    assert.throws(() => resident(Array(100).fill(0)), /asked for 400 bytes .*maxMemoryBytes/);
  });
});

describe('life cycle', () => {
  test('the priority is above cpu and below wasm', async () => {
    const chosen = async (imports) => {
      const source = `import * as tf from '@tensorflow/tfjs-core'; ${imports}
        await tf.ready(); console.log(tf.getBackend());`;
      return (await runModule(source)).stdout.trim();
    };
    assert.equal(await chosen("import 'lanefold';"), 'lanefold');
    assert.equal(
      await chosen("import '@tensorflow/tfjs-backend-wasm'; import 'lanefold';"),
      'wasm',
    );
  });

  test('a slow delegated kernel is named once', async () => {
    const { stderr } = await runModule(`
      import * as tf from '@tensorflow/tfjs-core';
      import 'lanefold';
      await tf.setBackend('lanefold');
      const x = tf.ones([1, 2, 2, 1]);
      let [now, tick] = [0, 1];
      performance.now = () => (now += tick);
      tf.string.stringToHashBucketFast(['a'], 2);
      tick = 1000;
      tf.cast(x, 'int32');
      tf.string.stringSplit(['a b'], ' ');
      tf.string.stringToHashBucketFast(['a'], 2);`);
    assert.match(stderr, /^lanefold: StringSplit has no native kernel, and took 1000 ms[^\n]*\n$/);
  });

  test('engine().reset() empties the heap, and the backend starts again at once', () => {
    resident([1, 2, 3]);
    tf.engine().reset();
    tf.setBackend('lanefold');
    assert.deepEqual(
      tf.tidy(() => resident([1, 2, 3]).sum().arraySync()),
      6,
    );
    assert.equal(heapBytes(), 0);
  });

  test('removeBackend frees the heap; its tensors then say where they went', async () => {
    const factory = tf.findBackendFactory('lanefold');
    const x = resident([1, 2, 3]);
    tf.removeBackend('lanefold');
    tf.registerBackend('lanefold', factory);
    await tf.setBackend('lanefold');
    assert.equal(heapBytes(), 0);
    const y = resident([4, 5, 6]);
    assert.throws(() => x.dataSync(), /went with its backend/);
    assert.throws(() => x.sum(), /went with its backend/);
    x.dispose();
    assert.equal(heapBytes(), 12);
    assert.deepEqual(y.arraySync(), [4, 5, 6]);
  });
});

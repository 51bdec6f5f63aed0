// What an application does with each entry point, however it came by it. A check throws, or
// resolves to a summary.
import { checkModels } from './models.js';
import { watchWorkers } from './watch-workers.js';

export function expect(what, actual, expected) {
  const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value));
  if (got !== wanted) throw new Error(`${what}: got ${got}, expected ${wanted}`);
}

const BIG = Math.fround(2e38);

const readDot = (tf) =>
  tf.browser.fromPixels({ data: Uint8Array.of(1, 2, 3, 4), width: 1, height: 1 }).arraySync();

function checkKernels(tf, ops) {
  const x = tf.reshape(tf.range(0, 6), [2, 3]);
  expect('sum', tf.sum(x, 0).arraySync(), [3, 5, 7]);
  // The stock wasm backend overflows on the first, and the cpu backend on both.
  expect('mean', tf.mean([BIG, BIG]).arraySync(), BIG);
  expect('sum', tf.sum([BIG, BIG, -BIG]).arraySync(), BIG);
  expect('variance', ops.variance(x, 0).arraySync(), [2.25, 2.25, 2.25]);
  const convolved = tf.conv2d(tf.ones([2, 2, 1]), tf.ones([2, 2, 1, 1]), 1, 'valid');
  expect('conv2d', convolved.arraySync(), [[[4]]]);
  expect('fromPixels', readDot(tf), [[[1, 2, 3]]]);
}

function replays(tf, compile) {
  const double = compile((x) => tf.add(x, x));
  for (let i = 0; i < 4; i++) expect('compiled', double(tf.tensor([i])).arraySync(), [2 * i]);
  return double.explain().replayed;
}

/** With `awaitWorkers` false, workers are expected to be refused. */
export async function checkBackend(tf, lanefold, ops, options = {}) {
  const { wasmUrl, awaitWorkers = true, workerScope = globalThis } = options;
  const workers = watchWorkers(workerScope);
  if (wasmUrl) lanefold.configure({ wasmUrl });
  if (!(await tf.setBackend('lanefold'))) {
    return { sum: tf.sum([1, 2]).arraySync(), backend: tf.getBackend() };
  }
  checkKernels(tf, ops);
  if (tf.LayersModel) await checkModels(tf, lanefold.compileModels);

  const large = tf.ones([2048, 2048]);
  const job = () => expect('a large sum', tf.min(tf.sum(large, 0)).arraySync(), 2048);
  job();
  const threads = awaitWorkers && workers.count() > 0;
  if (threads) await workers.untilOneWorks(job);
  else await new Promise((resolve) => setTimeout(resolve, 200)).then(job);
  return { backend: tf.getBackend(), threads };
}

export async function checkAccelerate(tf, { accelerate, compile, compileModels }, ops) {
  expect('setBackend', await tf.setBackend('wasm'), true);
  const restore = await accelerate();
  checkKernels(tf, ops);
  if (compile) expect('a replay', replays(tf, compile), true);
  if (compileModels && tf.LayersModel) await checkModels(tf, compileModels);
  restore();
  expect('the stock mean', String(tf.mean([BIG, BIG]).arraySync()), 'Infinity');
  expect('fromPixels on stock', readDot(tf), [[[1, 2, 3]]]);
  const shared = !(tf.backend().wasm.HEAPU8.buffer instanceof ArrayBuffer);
  return { backend: tf.getBackend(), shared };
}

/** For a page with both of the scripts that hold the backend. */
export async function checkBothNames(tf, { accelerate, compile, configure }) {
  configure({ maxMemoryBytes: 2 ** 20 });
  await tf.setBackend('wasm');
  await accelerate();
  const outcome = {};
  const kept = tf.fill([2 ** 17], 1);
  for (const name of ['wasm', 'lanefold']) {
    await tf.setBackend(name);
    outcome[name] = {
      replays: replays(tf, compile),
      holds: tf.memory().heapBytesInUse >= 4 * kept.size,
    };
    try {
      tf.fill([2 ** 17], 2);
    } catch (error) {
      outcome[name].isLimited = /maxMemoryBytes is/.test(error.message);
    }
  }
  return outcome;
}

export async function checkCore({ init, reduce }, { wasmUrl } = {}) {
  await init(wasmUrl ? { wasmUrl } : undefined);
  const input = { data: new Float32Array([1, 2, 3, 5]), shape: [2, 2] };
  return { mean: [...reduce('mean', input, { axes: [0] }).data] };
}

/** Hands a check's outcome to the test, from a page or from a worker. */
export async function report(check) {
  const outcome = await check.catch((error) => ({ error: `${error}\n${error.stack}` }));
  if (!globalThis.document) return postMessage(outcome);
  globalThis.outcome = outcome;
  if (location.hash === '#undriven')
    fetch(`/outcome/${encodeURIComponent(JSON.stringify(outcome))}`);
}

/** On a page, passes on what a worker reports. */
export function relay(worker) {
  return new Promise((resolve, reject) => {
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = (event) => reject(new Error(`the worker failed: ${event.message}`));
  });
}

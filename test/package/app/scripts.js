// The application without a bundler, as a page or as a worker. The query says what to do.
const query = Object.fromEntries(new URLSearchParams(location.search));
const [TFJS, OURS] = ['/node_modules/@tensorflow/', '/node_modules/lanefold/dist/script/'];
const STOCK = `${TFJS}tfjs-backend-wasm/dist/`;

// The ES2017 builds of the separate packages need no eval; tf.min.js does.
const tfjs = query.parts
  ? [
      `${TFJS}tfjs-core/dist/tf-core.es2017.min.js`,
      `${TFJS}tfjs-backend-cpu/dist/tf-backend-cpu.es2017.min.js`,
    ]
  : [`${TFJS}tfjs/dist/tf.min.js`];
const stock = `${STOCK}tf-backend-wasm${query.parts ? '.es2017' : ''}.min.js`;
const ours = [`${OURS}lanefold.min.js`, `${OURS}lanefold-accelerate.min.js`];
const scripts = {
  backend: [...tfjs, ours[0]],
  camera: [...tfjs, ours[0]],
  // Of the separate packages, it needs only tfjs-core.
  accelerate: [tfjs[0], stock, ours[1]],
  both: [...tfjs, stock, ...(query.reversed ? ours.toReversed() : ours)],
  core: [`${OURS}lanefold-core.min.js`],
}[query.check];

function load(src) {
  if (!globalThis.document) return importScripts(src);
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement('script'), { src, onload, onerror }));
  });
}

async function run(checks) {
  if (query.worker && globalThis.document) {
    return checks.relay(new Worker(`./scripts.js${location.search}`));
  }
  if (query.noSimd) WebAssembly.validate = () => false;
  for (const src of scripts) await load(src);
  const options = { wasmUrl: query.wasmUrl, awaitWorkers: !query.refusesWorkers };
  if (query.check === 'core') return checks.checkCore(lanefold, options);
  if (query.check === 'backend') return checks.checkBackend(tf, lanefold, lanefold, options);
  if (query.check === 'camera') {
    return (await import('./camera.js')).checkCamera(tf, lanefold, query.foreign);
  }
  tf.wasm.setWasmPaths(`${location.origin}${STOCK}`);
  if (query.check === 'both') return checks.checkBothNames(tf, lanefold);
  if (tf.findBackendFactory('lanefold')) throw new Error('the script has registered a backend');
  return checks.checkAccelerate(tf, lanefold, lanefold);
}

import('./checks.js').then((checks) => checks.report(run(checks)));

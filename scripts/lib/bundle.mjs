// Turns js/ and the wasm binaries into the JavaScript of dist/.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import * as esbuild from 'esbuild';
import { shippedBinary } from './binaries.mjs';
import { markAsCommonJs } from './files.mjs';
import { bundleNodeEntry } from './node-entry.mjs';
import { Failure, root } from './process.mjs';

const sources = path.join(root, 'js');

/** @param {string} name A binary's, as it is imported. */
const shipped = (name) => shippedBinary(path.basename(name, '.wasm'));

/** A `memLevel` below the default makes shorter blocks, whose codes fit wasm better. */
const GZIP = { level: 9, memLevel: 6 };

/** @param {string} name */
const embedded = (name) => gzipSync(shipped(name).bytes, GZIP).toString('base64');

/**
 * The `Binary` of js/loader/binary.ts.
 * @param {string} name
 * @param {boolean} isForNode
 */
function binaryModule(name, isForNode) {
  const load = isForNode ? `({ default: require('./${name}') })` : `import('./${name}')`;
  return `export default { ...${JSON.stringify(shipped(name).identity ?? {})}, embedded: () => ${load} };`;
}

/**
 * Gives the imports that js/loader/wasm.d.ts declares their meaning.
 * @type {esbuild.Plugin}
 */
const embedBinaries = {
  name: 'embed-binaries',
  setup(build) {
    build.onResolve({ filter: /\.wasm(\?binary)?$/ }, (file) => ({
      path: path.basename(file.path),
      namespace: 'wasm',
    }));
    build.onLoad({ filter: /./, namespace: 'wasm' }, (file) => {
      const [name, query] = file.path.split('?');
      if (query) return { contents: binaryModule(name, build.initialOptions.platform === 'node') };
      return { contents: `export default ${JSON.stringify(embedded(name))};` };
    });
  },
};

/**
 * Takes `name.node.ts` in the place of `name.ts`, and leaves each binary to a file of its own, whose
 * name it adds to `binaries`.
 * @param {Set<string>} binaries
 * @returns {esbuild.Plugin}
 */
const resolveForNode = (binaries) => ({
  name: 'resolve-for-node',
  setup(build) {
    build.onResolve({ filter: /^\./ }, (file) => {
      const target = path.resolve(file.resolveDir, file.path);
      if (target.endsWith('.wasm')) {
        binaries.add(path.basename(target));
        return { path: `./${path.basename(target)}.json`, external: true };
      }
      // Glue that has not been built.
      if (target.endsWith('.mjs') && !existsSync(target)) return { external: true };
      const variant = target.replace(/\.[jt]s$/, '.node.ts');
      return variant !== target && existsSync(variant) ? { path: variant } : undefined;
    });
  },
});

/**
 * Emscripten's glue awaits its instance even if it was given one at once, as it is in Node. This lets
 * it run on to its end in that case.
 * @type {esbuild.Plugin}
 */
const hurryGlue = {
  name: 'hurry-glue',
  setup(build) {
    build.onLoad({ filter: /build[/\\]wasm[/\\]\w+\.mjs$/ }, (file) => {
      const glue = readFileSync(file.path, 'utf8');
      const contents = glue.replace(
        /await (createWasm\(\)|\(createWasm\(\)\))/,
        '(Module.creating = createWasm(), wasmExports ?? await Module.creating)',
      );
      return contents === glue
        ? { errors: [{ text: 'this glue is not as expected' }] }
        : { contents };
    });
  },
};

/**
 * Sends every import of TF.js through one module. As CommonJS, each would copy all of its exports.
 * @type {esbuild.Plugin}
 */
const importTfOnce = {
  name: 'import-tf-once',
  setup(build) {
    build.onResolve({ filter: /^@tensorflow\/tfjs-core$/ }, (file) =>
      file.namespace === 'once' ? { external: true } : { path: file.path, namespace: 'once' },
    );
    build.onLoad({ filter: /./, namespace: 'once' }, (file) => ({
      contents: `export * from '${file.path}';`,
    }));
  },
};

/** What stands for TF.js's packages in code that finds TF.js in a variable, `tf`. */
const FROM_TF = {
  '@tensorflow/tfjs-core': `
    if (typeof tf === 'undefined') throw new Error('lanefold: put the script tag for TensorFlow.js first');
    module.exports = tf;`,
  // It is imported only for the kernels that it registers, which `tf` must have already.
  '@tensorflow/tfjs-backend-cpu': 'export {};',
};

/** @type {esbuild.Plugin} */
const useTfVariable = {
  name: 'use-tf-variable',
  setup(build) {
    const modules = new Map(Object.entries(FROM_TF));
    build.onResolve({ filter: /^@tensorflow\// }, (file) => ({ path: file.path, namespace: 'tf' }));
    build.onLoad({ filter: /./, namespace: 'tf' }, (file) => {
      const contents = modules.get(file.path);
      return contents ? { contents } : { errors: [{ text: '`tf` cannot stand for this' }] };
    });
  },
};

/**
 * Keeps index.ts from registering the backend as it runs, since `accelerate()`'s script must not.
 * @type {esbuild.Plugin}
 */
const deferRegistration = {
  name: 'defer-registration',
  setup(build) {
    build.onResolve({ filter: /\/register\.js$/ }, ({ importer }) =>
      importer === path.join(sources, 'index.ts') ? { path: 'register', namespace: 'later' } : null,
    );
    build.onLoad({ filter: /./, namespace: 'later' }, () => ({
      contents: 'export function register() {}',
    }));
  },
};

/** The `Copy` of js/unbound.d.ts. */
const COPY = `
  import * as index from './index.js';
  import * as ops from './ops.js';
  export const api = { ...index, ...ops };
  export { accelerate } from './accelerate.js';
  export { register } from './tfjs/backend/register.js';`;

/** @param {string} copy `COPY`, bundled as CommonJS. */
const unbound = (copy) => `
  function run(tf) {
    const module = {};
    ${copy}
    return module.exports;
  }
  const copies = new WeakMap();
  export function copyFor(tf) {
    if (!copies.has(tf)) copies.set(tf, run(tf));
    return copies.get(tf);
  }
  export default function bindTo(tf) {
    copyFor(tf).register();
    return copyFor(tf).api;
  }`;

/**
 * Makes the module of js/unbound.d.ts, which holds a bundle as the body of a function of `tf`. The
 * loader stays outside it, so that each build takes its own platform's and keeps the binaries apart.
 * @type {esbuild.Plugin}
 */
const provideUnbound = {
  name: 'provide-unbound',
  setup(build) {
    build.onResolve({ filter: /^lanefold:unbound$/ }, () => ({
      path: 'unbound',
      namespace: 'lanefold',
    }));
    build.onLoad({ filter: /./, namespace: 'lanefold' }, async () => {
      const { outputFiles = [] } = await bundle({
        stdin: { contents: COPY, resolveDir: sources },
        outdir: sources, // What the loader's path is made relative to. Nothing is written.
        write: false,
        format: 'cjs',
        external: ['./js/loader/*'],
        plugins: [useTfVariable, deferRegistration],
      });
      return { contents: unbound(outputFiles[0].text), resolveDir: sources };
    });
  },
};

/** Each script's source. They all add to one global, `lanefold`. */
const SCRIPTS = {
  'lanefold.min.js': "import { addBackend } from './script.js'; addBackend();",
  'lanefold-accelerate.min.js': "import { addAccelerate } from './script.js'; addAccelerate();",
  'lanefold-core.min.js': `import * as core from './core.js';
    globalThis.lanefold = { ...globalThis.lanefold, ...core };`,
};

/** The entry points that import TF.js, and share their modules. */
const TFJS_ENTRIES = ['index', 'accelerate', 'ops'];
/** Those that must work where TF.js is not installed. */
const LONE_ENTRIES = ['attach', 'core'];

/** @param {string} name */
const sourceOf = (name) => path.join(sources, `${name}.ts`);

export const browserEntries = [...TFJS_ENTRIES, ...LONE_ENTRIES].map(sourceOf);
export const entryPoints = [...browserEntries, sourceOf('node')];

/** @param {esbuild.BuildOptions} options */
async function bundle({ plugins = [], ...options }) {
  try {
    return await esbuild.build({
      absWorkingDir: root,
      bundle: true,
      target: 'es2022',
      // The glue only uses its URL to find the binary, which we hand to it instead.
      define: { 'import.meta.url': '""' },
      plugins: [...plugins, embedBinaries, provideUnbound],
      logLevel: 'warning',
      ...options,
    });
  } catch {
    throw new Failure('esbuild failed'); // It has printed why.
  }
}

/**
 * CommonJS, which `import` and `require` both reach. Node takes longer to find and open a file than
 * to run it, so each lone entry is one file, and the others share modules.js. That has a function
 * for each module, which runs it when first called; test/support/internals.mjs calls those too.
 * @param {string} outdir
 */
export async function bundleForNode(outdir) {
  /** @type {Set<string>} */
  const binaries = new Set();
  /** @type {esbuild.BuildOptions} */
  const options = {
    platform: 'node',
    packages: 'external',
    format: 'cjs',
    plugins: [resolveForNode(binaries), hurryGlue, importTfOnce],
  };
  await bundle({ ...options, entryPoints: LONE_ENTRIES.map(sourceOf), outdir });

  // Only a build as ES modules tells the entries' exports.
  const { metafile = { inputs: {}, outputs: {} } } = await bundle({
    ...options,
    entryPoints: TFJS_ENTRIES.map(sourceOf),
    outdir,
    format: 'esm',
    write: false,
    metafile: true,
  });
  const loaders = Object.keys(metafile.inputs)
    .filter((file) => file.startsWith('js/'))
    .map((file) => `'${file.slice(3).replace(/\.\w+$/, '')}': () => require('./${file}')`);
  await bundle({
    ...options,
    stdin: { contents: `module.exports = { ${loaders} };`, resolveDir: root },
    outfile: path.join(outdir, 'modules.js'),
  });
  for (const [file, { exports }] of Object.entries(metafile.outputs)) {
    const { name } = path.parse(file);
    writeFileSync(
      path.join(root, file),
      `module.exports = Object.assign({ __esModule: true }, require('./modules.js').${name}());\n` +
        `0 && (module.exports = { ${exports.join(', ')} }); // What \`import\` can name.\n`,
    );
  }

  for (const name of binaries) {
    const base64 = Buffer.from(shipped(name).bytes).toString('base64');
    writeFileSync(path.join(outdir, `${name}.json`), JSON.stringify(base64));
  }
  await bundleNodeEntry(outdir);
  markAsCommonJs(outdir);
}

/**
 * ES modules, with each binary in a chunk of its own.
 * @param {string} outdir
 */
export async function bundleForBrowsers(outdir) {
  await bundle({
    entryPoints: browserEntries,
    outdir,
    format: 'esm',
    splitting: true,
    packages: 'external',
    minify: true,
  });
}

/**
 * Whole files for script tags.
 * @param {string} outdir
 */
export async function bundleScripts(outdir) {
  const builds = Object.entries(SCRIPTS).map(async ([file, contents]) => {
    await bundle({
      stdin: { contents, resolveDir: sources },
      outfile: path.join(outdir, file),
      format: 'iife',
      minify: true,
      plugins: [useTfVariable],
    });
  });
  await Promise.all(builds);
}

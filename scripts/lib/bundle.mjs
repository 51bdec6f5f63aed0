// Turns js/ and the wasm binaries into the JavaScript of dist/.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import * as esbuild from 'esbuild';
import { shippedBinary } from './binaries.mjs';
import { listFiles, markAsCommonJs } from './files.mjs';
import { Failure, root } from './process.mjs';

const sources = path.join(root, 'js');

/** @param {string} name A binary's, as it is imported. */
const shipped = (name) => shippedBinary(path.basename(name, '.wasm'));

/** @param {string} name */
const embedded = (name) => gzipSync(shipped(name).bytes, { level: 9 }).toString('base64');

/**
 * Gives the imports that js/loader/wasm.d.ts declares their meaning.
 * @type {esbuild.Plugin}
 */
const embedBinaries = {
  name: 'embed-binaries',
  setup(build) {
    build.onResolve({ filter: /\.wasm(\?identity)?$/ }, (file) => ({
      path: path.basename(file.path),
      namespace: 'wasm',
    }));
    build.onLoad({ filter: /./, namespace: 'wasm' }, (file) => {
      const [name, query] = file.path.split('?');
      const value = query ? shipped(name).identity : embedded(name);
      return { contents: `export default ${JSON.stringify(value)};` };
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
 * Makes the module of js/unbound.d.ts: a bundle, as the body of a function of `tf`. The loader stays
 * outside it, so that each build takes its own platform's and keeps the binaries apart.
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
        stdin: {
          contents: "export * from './index.js'; export * from './ops.js';",
          resolveDir: sources,
        },
        outdir: sources, // What the loader's path is made relative to. Nothing is written.
        write: false,
        format: 'cjs',
        external: ['./js/loader/*'],
        plugins: [useTfVariable],
      });
      const body = `const module = {};\n${outputFiles[0].text}\nreturn module.exports;`;
      return { contents: `export default function (tf) {\n${body}\n}`, resolveDir: sources };
    });
  },
};

/** @param {string[]} names */
const addToGlobal = (...names) =>
  `${names.map((name) => `import * as ${name} from './${name}.js';`).join('')}
   globalThis.lanefold = Object.assign({}, globalThis.lanefold, ${names});`;

/** Each script's source. They all add to one global, `lanefold`. */
const SCRIPTS = {
  'lanefold.min.js': "import './script.js';",
  'lanefold-accelerate.min.js': addToGlobal('accelerate', 'ops'),
  'lanefold-core.min.js': addToGlobal('core'),
};

export const entryPoints = ['index', 'accelerate', 'attach', 'ops', 'core'].map((name) =>
  path.join(sources, `${name}.ts`),
);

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
 * to run it, so the modules lie in three bundles: core's and attach's, which must not import
 * TF.js, and the rest. Each runs when it is first asked for, through a file at its own path that
 * only names its exports.
 * @param {string} outdir
 */
export async function bundleForNode(outdir) {
  const modules = listFiles('js', /(?<!\.d|\.node|\bscript)\.(ts|mjs)$/).map((file) =>
    path.relative(sources, path.resolve(root, file)).replaceAll(path.sep, '/'),
  );
  const bundleOf = (/** @type {string} */ module) =>
    `${module.match(/^(?:loader\/)?(core|attach)[./]/)?.[1] ?? 'tfjs'}.bundle.js`;
  /** @type {Set<string>} */
  const binaries = new Set();
  /** @type {esbuild.BuildOptions} */
  const options = { platform: 'node', packages: 'external', plugins: [resolveForNode(binaries)] };

  for (const file of new Set(modules.map(bundleOf))) {
    const loaders = modules
      .filter((module) => bundleOf(module) === file)
      .map((module) => `'${module}': () => require('./${module}')`);
    await bundle({
      ...options,
      stdin: { contents: `module.exports = { ${loaders} };`, resolveDir: sources },
      outfile: path.join(outdir, file),
      format: 'cjs',
      supported: { 'dynamic-import': false },
    });
  }
  for (const name of binaries) {
    writeFileSync(path.join(outdir, `${name}.json`), JSON.stringify(embedded(name)));
  }

  // Only a build as ES modules tells their exports.
  const { metafile } = await bundle({
    ...options,
    entryPoints: modules.map((module) => ({ in: `js/${module}`, out: module })),
    outdir,
    format: 'esm',
    splitting: true,
    write: false,
    metafile: true,
  });
  for (const module of modules) {
    const { exports } = /** @type {esbuild.Metafile} */ (metafile).outputs[
      path.relative(root, path.join(outdir, `${module}.js`)).replaceAll(path.sep, '/')
    ];
    const file = path.join(outdir, module.replace(/\.\w+$/, '.js'));
    const up = '../'.repeat(module.split('/').length - 1) || './';
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(
      file,
      `module.exports = Object.assign({ __esModule: true }, require('${up}${bundleOf(module)}')['${module}']());\n` +
        `0 && (module.exports = { ${exports.join(', ')} }); // What \`import\` can name.\n`,
    );
  }
  markAsCommonJs(outdir);
}

/**
 * ES modules, with each binary in a chunk of its own.
 * @param {string} outdir
 */
export async function bundleForBrowsers(outdir) {
  await bundle({
    entryPoints,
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

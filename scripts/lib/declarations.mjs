import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { browserEntries, entryPoints } from './bundle.mjs';
import { markAsCommonJs } from './files.mjs';
import { root } from './process.mjs';

/**
 * Writes the entry points' declarations, as CommonJS like the build that Node loads, and an ES
 * module over each for the browser build. It checks no types: that is `npm run lint`'s job.
 * @param {string} outDir
 * @param {string[]} binaries The CMake targets, whose generated declarations go along.
 */
export function emitDeclarations(outDir, binaries) {
  const { config } = ts.readConfigFile(path.join(root, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  const program = ts.createProgram([...entryPoints, path.join(root, 'js/loader/wasm.d.ts')], {
    ...options,
    outDir,
    rootDir: root,
    noEmit: false,
    noCheck: true,
    incremental: false,
    declaration: true,
    emitDeclarationOnly: true,
  });
  program.emit(undefined, (file, text) => {
    ts.sys.writeFile(file, text.replace(/(build\/wasm\/\w+)\.mjs/g, '$1.js'));
  });

  mkdirSync(path.join(outDir, 'build/wasm'), { recursive: true });
  for (const name of binaries) {
    const generated = path.join(root, `build/wasm/${name}.d.mts`);
    if (existsSync(generated))
      copyFileSync(generated, path.join(outDir, `build/wasm/${name}.d.ts`));
  }
  markAsCommonJs(outDir);
  for (const name of browserEntries.map((file) => path.parse(file).name)) {
    writeFileSync(path.join(outDir, `js/${name}.d.mts`), `export * from './${name}.js';\n`);
  }
}

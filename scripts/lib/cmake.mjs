// Configures, builds and tests a preset of CMakePresets.json, with the toolchain's programs.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { root, run, say } from './process.mjs';
import { findToolchain } from './toolchain.mjs';

/** @typedef {Record<string, string>} Settings CMake cache variables. */

const JOBS = process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(availableParallelism());

/**
 * Runs CMake if the presets or the settings have changed; Ninja sees to every other reason to.
 * @param {string} preset
 * @param {Settings} settings They stay in force for later calls.
 * @returns {Promise<string>} The build folder.
 */
export async function configure(preset, settings) {
  const { cmake, ninja, emscripten, env, prefix } = await findToolchain();
  const folder = path.join(root, 'build', preset);
  const record = path.join(folder, 'settings.json');
  /** @type {Settings} */
  const current = existsSync(record) ? JSON.parse(readFileSync(record, 'utf8')) : {};
  /** @type {Settings} */
  const wanted = {
    ...current,
    presets: readFileSync(path.join(root, 'CMakePresets.json'), 'utf8'),
    CMAKE_MAKE_PROGRAM: ninja,
    // Another compiler's new warnings must not stop someone who only wants the package.
    LANEFOLD_WERROR: prefix && preset !== 'fuzz' ? 'ON' : 'OFF',
    LANEFOLD_TOOLS_PREFIX: prefix ?? '',
    ...(preset === 'wasm' && {
      CMAKE_TOOLCHAIN_FILE: path.join(emscripten, 'cmake/Modules/Platform/Emscripten.cmake'),
      LANEFOLD_PROFILE: process.env.LANEFOLD_PROFILE ? 'ON' : 'OFF',
    }),
    ...settings,
  };
  const changed = Object.keys(wanted).filter((key) => current[key] !== wanted[key]);
  if (changed.length === 0) return folder;

  say(`configuring build/${preset}`);
  // CMake cannot change tools in a configured folder.
  const startAfresh = changed.some((key) => key.startsWith('CMAKE_'));
  rmSync(startAfresh ? folder : record, { recursive: true, force: true });
  const { presets: _, ...variables } = wanted;
  const definitions = Object.entries(variables).map(([key, value]) => `-D${key}=${value}`);
  await run(cmake, ['--preset', preset, ...definitions], {
    env: preset === 'wasm' ? env : {},
    output: 'captured',
  });
  writeFileSync(record, JSON.stringify(wanted));
  return folder;
}

/**
 * @param {string} preset
 * @param {string[]} targets
 * @param {Settings} [settings]
 * @param {{ background?: boolean }} [options] A build in the background is silent unless it fails.
 * @returns {Promise<string>} The build folder.
 */
export async function buildTargets(preset, targets, settings = {}, { background = false } = {}) {
  const folder = await configure(preset, settings);
  const { ninja, env } = await findToolchain();
  await run(ninja, ['-j', JOBS, ...targets], {
    cwd: folder,
    // Where ccache is in use, this lets a checkout in another folder share the objects.
    env: { CCACHE_BASEDIR: root, ...(preset === 'wasm' && env) },
    output: background ? 'captured' : 'stderr',
    background,
  });
  return folder;
}

/**
 * Builds test programs of cmake/programs.cmake, and has CTest run them.
 * @param {string} preset
 * @param {string[]} programs
 * @param {object} options
 * @param {boolean} [options.background] Takes only the time that others leave, and shows only failures.
 * @param {NodeJS.ProcessEnv} [options.env] For the programs.
 * @returns {Promise<string>} All that they printed.
 */
export async function testPrograms(preset, programs, { background = false, env = {} }) {
  const folder = await buildTargets(preset, programs, { LANEFOLD_TESTS: 'ON' }, { background });
  const ctest = path.join(path.dirname((await findToolchain()).cmake), 'ctest');
  const chosen = ['--tests-regex', `^(${programs.join('|')})($|/)`, '--no-tests=error'];
  await run(ctest, [...chosen, '-j', JOBS, background ? '--output-on-failure' : '--verbose'], {
    cwd: folder,
    env: { GTEST_BRIEF: '1', GTEST_COLOR: 'no', ...env },
    output: background ? 'captured' : 'stdout',
    background,
  });
  return readFileSync(path.join(folder, 'Testing/Temporary/LastTest.log'), 'utf8');
}

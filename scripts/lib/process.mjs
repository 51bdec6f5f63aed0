// Running programs and reporting progress, for the scripts beside this folder.
import { spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { availableParallelism, constants as os, setPriority } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** A failure that its message explains, and a stack trace would not. */
export class Failure extends Error {}

/**
 * Progress goes to stderr, since npm reads the stdout of `npm pack --json`.
 * @param {string} message
 */
export function say(message) {
  console.error(`lanefold: ${message}`);
}

/**
 * @param {string} name
 * @returns {string | undefined} The program's path, if it is on PATH.
 */
export function findProgram(name) {
  return (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/**
 * Runs a program, by default in the project's root, and rejects if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {object} [options]
 * @param {NodeJS.ProcessEnv} [options.env] Added to our environment.
 * @param {string} [options.cwd]
 * @param {'stdout' | 'stderr' | 'captured'} [options.output] Where its stdout goes.
 *   'captured' takes its stderr too, and shows them only on failure.
 * @param {boolean} [options.background] Lets it have only the time that other programs leave.
 * @returns {Promise<string>} The captured output.
 */
export function run(program, args, options = {}) {
  const { env = {}, cwd = root, output = 'stdout', background = false } = options;
  const stdout = /** @type {const} */ ({ stdout: 1, stderr: 2, captured: 'pipe' });
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', stdout[output], output === 'captured' ? 'pipe' : 2],
  });
  if (background && child.pid) setPriority(child.pid, os.priority.PRIORITY_LOW);
  let text = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (chunk) => {
      text += chunk;
    });
  }
  return new Promise((resolve, reject) => {
    child.on('error', (error) => reject(new Failure(`cannot run ${program}: ${error.message}`)));
    child.on('close', (code, signal) => {
      if (code === 0) return resolve(text);
      const ending = signal ?? `exit code ${code}`;
      const unseen = output === 'captured' ? `\n${text}`.trimEnd() : '';
      reject(new Failure(`${path.basename(program)} failed (${ending})${unseen}`));
    });
  });
}

/**
 * Works through `items`, as many at once as there are cores. It goes on after a failure, and in the
 * end rejects with them all.
 * @template Item, Result
 * @param {Item[]} items
 * @param {(item: Item) => Promise<Result>} work
 * @returns {Promise<Result[]>}
 */
export async function onEveryCore(items, work) {
  const queue = items.entries();
  /** @type {Result[]} */
  const results = [];
  /** @type {string[]} */
  const failures = [];
  const drain = async () => {
    for (const [i, item] of queue) {
      try {
        results[i] = await work(item);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        failures.push(error.message);
      }
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  if (failures.length > 0) throw new Failure(failures.join('\n'));
  return results;
}

/**
 * Runs a script's body, and turns a Failure into its message and exit code 1.
 * @param {() => Promise<void>} body
 */
export async function main(body) {
  try {
    if (process.platform === 'win32') {
      throw new Failure('on Windows, run this in WSL (see docs/building.md)');
    }
    await body();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    say(error.message);
    process.exitCode = 1;
  }
}

// The checks on options, for every entry point. `who` is the function that the user called.
import { show } from './shapes.js';

const MAX_THREADS = 64;

/** The name of a built-in class, which unlike `instanceof` holds across frames and vm contexts. */
export function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** A value of the wrong kind, as a message shows it: briefly, since it may be huge. */
export function describe(value: unknown): string {
  if (typeof value === 'string' && value.length > 40) return show(`${value.slice(0, 40)}...`);
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return show(value);
  const name = classOf(value);
  return `${/^[AEIO]/.test(name) ? 'an' : 'a'} ${name}`;
}

/** Refuses anything but an object whose keys are all `known`. An undefined option is not given. */
export function checkOptions(who: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new TypeError(`${who}: expected { ${known.join(', ')} }, got ${describe(options)}`);
  }
  for (const name in options) {
    if (known.includes(name) || (options as Record<string, unknown>)[name] === undefined) continue;
    throw new TypeError(
      `${who}: unknown option ${show(name)}; the options are ${known.join(', ')}`,
    );
  }
}

export function badOption(who: string, name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${who}: ${name} must be ${expected}, got ${describe(value)}`);
}

export function unknownOp(who: string, op: unknown, known: readonly string[]): TypeError {
  return new TypeError(`${who}: unknown op ${describe(op)}; the ops are ${known.join(', ')}`);
}

export function parseFlag(who: string, name: string, value: unknown = false): boolean {
  if (typeof value === 'boolean') return value;
  throw badOption(who, name, 'true or false', value);
}

/** One of two or more words. */
export function parseChoice<Choice extends string>(
  who: string,
  name: string,
  value: unknown,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  const quoted = choices.map((choice) => `'${choice}'`);
  throw badOption(who, name, `${quoted.slice(0, -1).join(', ')} or ${quoted.at(-1)}`, value);
}

export function parseCorrection(who: string, correction: unknown = 0): number {
  if (typeof correction === 'number' && correction >= 0 && correction < Infinity) return correction;
  throw badOption(who, 'correction', 'a number from 0 up', correction);
}

export function parseThreads(who: string, threads: unknown): number | 'auto' {
  if (threads === 'auto') return threads;
  const count = threads as number;
  if (Number.isInteger(count) && count >= 1 && count <= MAX_THREADS) return count;
  throw badOption(who, 'threads', `'auto' or an integer from 1 to ${MAX_THREADS}`, threads);
}

export function parseWasmUrl(who: string, url: unknown): string | undefined {
  if (url === undefined || (typeof url === 'string' && url !== '')) return url;
  if (classOf(url) === 'URL') return String(url);
  throw badOption(who, 'wasmUrl', 'a string or a URL', url);
}

export function parseWasmModule(who: string, module: unknown): WebAssembly.Module | undefined {
  if (module === undefined || classOf(module) === 'WebAssembly.Module') {
    return module as WebAssembly.Module | undefined;
  }
  throw badOption(who, 'wasmModule', 'a WebAssembly.Module', module);
}

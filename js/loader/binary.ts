import { checksum } from './checksum.mjs';
import { declareMemory } from './memory-import.mjs';
import { compile, readBinary, unpack } from './platform.js';
import { type Soon, type Task, wait } from './task.js';

/** The folder that holds the package's .wasm files, or one file. In Node it may be a path. */
export type WasmUrl = string | URL;

/** What the build knows of a binary. */
export interface Identity {
  /** The file's name in the package's dist/wasm folder. */
  file: string;
  checksum: number;
  /** The name of a custom section that only this build of this file has. */
  stamp: string;
  /** The memory that the file asks for as it is shipped, which is not shared. */
  memory: WebAssembly.MemoryDescriptor;
}

export interface Binary extends Identity {
  /** The copy in the bundle, as `unpack` takes it. Bundlers can put it in a chunk of its own. */
  embedded(): Soon<{ default: string }>;
}

export interface Compiled {
  module: WebAssembly.Module;
  /** The memory that the module asks for. */
  memory: WebAssembly.MemoryDescriptor;
}

/** A module whose one function is `i32.const 0; i8x16.splat; drop`. */
const SIMD_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0, 10, 9, 1, 7, 0, 65, 0, 253, 15, 26,
  11,
];

/** Fails with one message that names the cause and the mend. */
export function* compileBinary(binary: Binary, shared: boolean, wasmUrl?: WasmUrl): Task<Compiled> {
  if (typeof WebAssembly !== 'object' || !WebAssembly.validate(new Uint8Array(SIMD_PROBE))) {
    throw failure(
      'this JavaScript engine has no WebAssembly SIMD',
      'Use Chrome 94, Firefox 113, Safari 16.4, Node 20 or later, with WebAssembly enabled.',
    );
  }
  const bytes = yield* wasmUrl ? readFile(binary, String(wasmUrl)) : readEmbedded(binary);
  const memory = declareMemory(bytes, shared);
  try {
    return { module: yield* wait(compile(bytes)), memory };
  } catch (cause) {
    throw failure(
      `cannot compile ${binary.file}`,
      "If the page has a Content-Security-Policy, add 'wasm-unsafe-eval' to its script-src. If the " +
        'host forbids compiling, as Cloudflare Workers do, give configure or init the option wasmModule.',
      cause,
    );
  }
}

/** Takes a module that the host has compiled, if it was from this very binary. */
export function adoptModule(binary: Binary, module: WebAssembly.Module): Compiled {
  if (WebAssembly.Module.customSections(module, binary.stamp).length === 0) {
    throw failure(
      `wasmModule is not this version's ${binary.file}`,
      `Compile it from lanefold/dist/wasm/${binary.file}, unchanged.`,
    );
  }
  return { module, memory: binary.memory };
}

function* readEmbedded(binary: Binary): Task<Uint8Array<ArrayBuffer>> {
  try {
    return yield* wait(unpack((yield* wait(binary.embedded())).default));
  } catch (cause) {
    throw failure(
      `cannot load the bundled copy of ${binary.file}`,
      'Deploy every chunk that the bundler wrote, or set wasmUrl to a copy of lanefold/dist/wasm/.',
      cause,
    );
  }
}

function* readFile(binary: Binary, wasmUrl: string): Task<Uint8Array<ArrayBuffer>> {
  const location = locate(binary.file, wasmUrl);
  const shown = location.startsWith('data:') ? 'the data: URL' : location;
  const mend = `Copy lanefold/dist/wasm/${binary.file} there, or leave wasmUrl unset to use the bundled copy.`;
  let bytes: Uint8Array<ArrayBuffer>;
  try {
    bytes = yield* wait(readBinary(location));
  } catch (cause) {
    throw failure(`cannot read ${shown}`, mend, cause);
  }
  // A damaged or stale binary may well compile, and then compute the wrong thing.
  if (checksum(bytes) !== binary.checksum) {
    throw failure(`${shown} is corrupt, or is not this version's file`, mend);
  }
  return bytes;
}

/** False if `wasmUrl` can only stand for one file: a renamed one, or a data: or blob: URL. */
export function hasNeighbours(wasmUrl: WasmUrl): boolean {
  return locate('one', String(wasmUrl)) !== locate('another', String(wasmUrl));
}

function locate(file: string, wasmUrl: string): string {
  if (/^(data|blob):/i.test(wasmUrl)) return wasmUrl;
  const queryAt = wasmUrl.search(/[?#]|$/);
  const [path, query] = [wasmUrl.slice(0, queryAt), wasmUrl.slice(queryAt)];
  // One setting serves every entry point, so any name that one of our files has had stands for its folder.
  if (path.endsWith('.wasm')) {
    return path.replace(/(^|[/\\])lanefold(-fma|-guest|-core)?\.wasm$/, `$1${file}`) + query;
  }
  return `${path.replace(/[/\\]$/, '')}/${file}${query}`;
}

function failure(what: string, mend: string, cause?: unknown): Error {
  const reason = cause ? ` (${(cause as Error).message ?? cause})` : '';
  const error = new Error(`lanefold: ${what}${reason}. ${mend}`, cause ? { cause } : {});
  // TF.js logs only the stack, which in Firefox and Safari does not begin with the message.
  if (!error.stack?.includes(error.message)) error.stack = `${error}\n${error.stack}`;
  return error;
}

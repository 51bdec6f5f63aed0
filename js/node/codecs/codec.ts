/** Enough for a 12-megapixel photograph, so that a series of them pays for one start. */
const KEPT_BYTES = 2 ** 27;

type Link = (imports?: WebAssembly.Imports) => WebAssembly.Instance;

/**
 * A library's binary, which starts when it is needed. A wasm memory never shrinks, and a job that
 * fails may free nothing, so an instance is kept only after a job that was small and went well.
 */
export class Codec<Exports> {
  private module?: WebAssembly.Module;
  private memory?: WebAssembly.Memory;
  private exports?: Exports;

  /** @param start Makes the library ready, calling `link` once for an instance of its binary. */
  constructor(
    private readonly bytes: Uint8Array<ArrayBuffer>,
    private readonly start: (link: Link) => Exports,
  ) {}

  run<Result>(job: (exports: Exports) => Result): Result {
    this.exports ??= this.start((imports) => this.link(imports));
    let isKept = false;
    try {
      const result = job(this.exports);
      isKept = (this.memory as WebAssembly.Memory).buffer.byteLength <= KEPT_BYTES;
      return result;
    } finally {
      if (!isKept) this.exports = this.memory = undefined;
    }
  }

  private link(imports?: WebAssembly.Imports): WebAssembly.Instance {
    this.module ??= new WebAssembly.Module(this.bytes);
    const instance = new WebAssembly.Instance(this.module, imports);
    this.memory = Object.values(instance.exports).find((it) => it instanceof WebAssembly.Memory);
    return instance;
  }
}

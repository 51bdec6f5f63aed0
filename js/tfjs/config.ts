import {
  badOption,
  checkOptions,
  parseChoice,
  parseFlag,
  parseThreads,
  parseWasmModule,
  parseWasmUrl,
} from '../common/options.js';

const PRECISIONS = ['highest', 'high', 'medium'] as const;
export type Precision = (typeof PRECISIONS)[number];

export interface Options {
  /** How many threads may work on one op, the caller's included. Default: `'auto'`. */
  threads?: number | 'auto';
  /**
   * Whether matrix products and convolutions use fused multiply-add, where the engine has it.
   * `false` gives the same bits on every platform. Default: true.
   */
  fma?: boolean;
  /** How much accuracy matrix products and convolutions may trade for speed. Default: `'high'`. */
  precision?: Precision;
  /** `'transposed'` makes reductions copy their input as TF.js does. Default: `'fused'`. */
  flow?: 'fused' | 'transposed';
  /** The most heap that tensors and scratch may hold at once. Default: all 4 GiB. */
  maxMemoryBytes?: number;
  /** Where the package's .wasm files are served, for hosts that move assets. */
  wasmUrl?: string | URL;
  /** dist/wasm/lanefold.wasm, compiled, for hosts that forbid compiling. It runs on one thread. */
  wasmModule?: WebAssembly.Module;
}

export interface Settings {
  threads: number | 'auto';
  fma: boolean;
  precision: Precision;
  flow: 'fused' | 'transposed';
  maxMemoryBytes: number;
  wasmUrl: string | undefined;
  wasmModule: WebAssembly.Module | undefined;
}

export const settings: Settings = {
  threads: 'auto',
  fma: true,
  precision: 'high',
  flow: 'fused',
  maxMemoryBytes: Number.POSITIVE_INFINITY,
  wasmUrl: undefined,
  wasmModule: undefined,
};

/** A small number for the settings that choose the arithmetic. A recording holds for only one. */
export function arithmeticChoice(): number {
  return 2 * PRECISIONS.indexOf(settings.precision) + (settings.flow === 'fused' ? 0 : 1);
}

const PARSERS: { [Name in keyof Settings]: (who: string, value: unknown) => Settings[Name] } = {
  threads: parseThreads,
  flow: (who, flow) => parseChoice(who, 'flow', flow, ['fused', 'transposed']),
  precision: (who, precision) => parseChoice(who, 'precision', precision, PRECISIONS),
  maxMemoryBytes(who, bytes) {
    if (typeof bytes === 'number' && bytes > 0) return bytes;
    throw badOption(who, 'maxMemoryBytes', 'a positive number', bytes);
  },
  wasmUrl: parseWasmUrl,
  fma: (who, fma) => parseFlag(who, 'fma', fma),
  wasmModule: parseWasmModule,
};

/** The settings that `options` asks for. Throws, naming an option that is wrong. */
export function parseOptions(options: Options): Partial<Settings> {
  const names = Object.keys(PARSERS) as (keyof Settings)[];
  checkOptions('configure', options, names);
  const given = names.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, PARSERS[name]('configure', options[name])]));
}

// A data person's jobs on lanefold/core, and the same by other means. Each ends in JS numbers.
import { Float64, tableFromIPC, vectorFromArray } from 'apache-arrow';
import * as core from 'lanefold/core';
import { quantileOf, REFERENCES, reduceLines } from '../../test/js/float64-reference.mjs';
import { fromNumpy, loadNumpy, type Numpy, toNumpy } from '../contenders/numpy.js';
import { uniform } from '../data.js';
import { inPackage, inPeers, readBytes, readJson } from '../files.js';
import { type Job, type Numbers, plainTrial } from '../harness/job.js';
import { timer } from '../measure.mjs';

type Way = () => Numbers;

interface D3 {
  mean(values: Iterable<number | null>): number;
  median(values: Numbers): number;
  median<Row>(rows: Row[], value: (row: Row) => number): number;
  quantile(values: Numbers, q: number): number;
  rollup<Row>(
    rows: Row[],
    reduce: (group: Row[]) => number,
    key: (row: Row) => unknown,
  ): Map<unknown, number>;
}

interface Table {
  groupby(column: string): Table;
  rollup(columns: Record<string, unknown>): Table;
  array(column: string): number[];
}

interface Arquero {
  table(columns: Record<string, ArrayLike<unknown>>): Table;
  op: { median(column: string): unknown };
}

/** Its one build that needs no bundler sets a global. */
async function loadArquero(): Promise<Arquero> {
  await import(inPeers('arquero/dist/arquero.min.js'));
  return Reflect.get(globalThis, 'aq');
}

interface Ways {
  'lanefold/core': Way;
  'plain loop'?: Way;
  'plain copy'?: Way;
  'd3-array'?: (d3: D3) => Numbers;
  Arquero?: (aq: Arquero) => Way;
  /** It may put its input in its heap beforehand. Lanefold's time includes the copy. */
  'numpy-ts'?: (np: Numpy) => Way;
}

/** `prepare` makes the inputs. */
const job = (name: string, prepare: () => Ways | Promise<Ways>): Job => ({
  name,
  async setUp(contender) {
    await core.init();
    const {
      'd3-array': byD3,
      Arquero: byArquero,
      'numpy-ts': byNumpy,
      ...others
    } = await prepare();
    if (contender === 'Arquero') return byArquero && plainTrial(byArquero(await loadArquero()));
    if (contender === 'numpy-ts') return byNumpy && plainTrial(byNumpy(await loadNumpy()));
    if (contender === 'd3-array') {
      const d3: D3 = await import(inPeers('d3-array/dist/d3-array.mjs'));
      return byD3 && plainTrial(() => byD3(d3));
    }
    const way = others[contender as keyof typeof others];
    return way && plainTrial(way);
  },
  tolerance: 1e-5,
});

const latencies = (count: number) => uniform(count, 1).map((u) => -Math.log(1 - u));

async function flights(column: string): Promise<Int16Array> {
  const table = tableFromIPC(
    await readBytes(inPackage('vega-datasets', 'data/flights-200k.arrow')),
  );
  return table.getChild(column)?.toArray();
}

const medians = (name: string, rows: number, columns: number): Job =>
  job(name, () => {
    const [data, shape] = [uniform(rows * columns, rows), [rows, columns]];
    const line = new Float32Array(rows);
    return {
      'plain loop': () =>
        Float32Array.from({ length: columns }, (_, column) => {
          for (let row = 0; row < rows; row++) line[row] = data[row * columns + column];
          line.sort();
          return (line[(rows - 1) >> 1] + line[rows >> 1]) / 2;
        }),
      'numpy-ts'(np) {
        const array = toNumpy(np, data, shape, 'float32');
        return () => fromNumpy(np.median(array, 0));
      },
      'lanefold/core': () => core.reduce('median', { data, shape }, { axes: 0 }).data,
    };
  });

export const statistics = [
  job('median of 2M latencies', () => {
    const x = latencies(2e6);
    return {
      'd3-array': (d3) => [d3.median(x)],
      'numpy-ts'(np) {
        const array = np.array(x, 'float32');
        return () => fromNumpy(np.median(array));
      },
      'lanefold/core': () => core.reduce('median', x).data,
    };
  }),
  job('histogram, 64 bins', () => {
    const x = latencies(2e6);
    return {
      'plain loop'() {
        const counts = new Uint32Array(64);
        for (let i = 0; i < x.length; i++) if (x[i] < 16) counts[(x[i] * 4) | 0]++;
        return counts;
      },
      'lanefold/core': () => core.histogram(x, { bins: 64, range: [0, 16] }).counts.data,
    };
  }),
  job('sort of 2M', () => {
    const x = latencies(2e6);
    return {
      'plain loop': () => x.slice().sort(),
      'numpy-ts'(np) {
        const array = np.array(x, 'float32');
        return () => fromNumpy(np.sort(array));
      },
      'lanefold/core': () => core.sort(x).data,
    };
  }),
  medians('median of 9 frames', 9, 200000),
  medians('median of 24 columns', 5e4, 24),
  job('p50, p90, p99 of int16 delays', async () => {
    const [delay, q] = [await flights('delay'), [0.5, 0.9, 0.99]];
    return {
      'plain loop'() {
        const sorted = delay.slice().sort();
        return q.map((each) => quantileOf(sorted as never, each));
      },
      'd3-array': (d3) => q.map((each) => d3.quantile(delay, each)),
      'numpy-ts'(np) {
        const array = np.array(delay, 'int16');
        return () => q.map((each) => Number(np.quantile(array, each)));
      },
      'lanefold/core': () => core.reduce('quantile', delay, { q }).data,
    };
  }),
  job('mean delay by group', async () => {
    const delay = await flights('delay');
    const ids = Int32Array.from(await flights('distance'), (miles) => miles % 997);
    return {
      'plain loop'() {
        const sums = new Float64Array(997);
        const counts = new Uint32Array(997);
        for (let i = 0; i < delay.length; i++) {
          sums[ids[i]] += delay[i];
          counts[ids[i]]++;
        }
        return sums.map((sum, id) => sum / counts[id]);
      },
      'lanefold/core': () => core.groupBy('mean', delay, ids, { groups: 997 }).data,
    };
  }),
  job('Arrow column with nulls', async () => {
    const movies = await readJson<Record<string, number | null>[]>(
      inPackage('vega-datasets', 'data/movies.json'),
    );
    const ratings = movies.map((movie) => movie['IMDB Rating']);
    const column = vectorFromArray(new Array(64).fill(ratings).flat(), new Float64());
    return {
      'plain loop'() {
        const [{ values, nullBitmap, length }] = column.data;
        let sum = 0;
        let count = 0;
        for (let i = 0; i < length; i++) {
          if ((nullBitmap[i >> 3] >> (i & 7)) & 1) {
            sum += values[i];
            count++;
          }
        }
        return [sum / count];
      },
      'd3-array': (d3) => [d3.mean(column)],
      'lanefold/core': () => core.reduce('mean', column).data as Float64Array,
    };
  }),
  job('energy of int16 audio', () => {
    const pcm = Int16Array.from(uniform(4e6, 4, -32768, 32768));
    return {
      'plain loop'() {
        let sum = 0;
        for (let i = 0; i < pcm.length; i++) sum += pcm[i] * pcm[i];
        return [sum];
      },
      'lanefold/core': () => core.reduce('sumSquare', pcm).data,
    };
  }),
  job('region of a uint16 raster', () => {
    const data = Uint16Array.from(uniform(3000 * 3000, 5, 0, 65536));
    const region = { data, shape: [1500, 1100], strides: [3000, 1], offset: 600700 };
    return {
      'plain loop'() {
        let sum = 0;
        for (let row = 0; row < 1500; row++) {
          for (let i = 600700 + 3000 * row, end = i + 1100; i < end; i++) sum += data[i];
        }
        return [sum / (1500 * 1100)];
      },
      'lanefold/core': () => core.reduce('mean', region).data,
    };
  }),
  job('nearest 5 of 10,000', () => {
    const [data, query] = [uniform(10000 * 384, 6, -1, 1), uniform(384, 7, -1, 1)];
    return {
      'plain loop'() {
        const scores = new Float32Array(10000);
        for (let row = 0; row < 10000; row++) {
          let sum = 0;
          for (let i = 0; i < 384; i++) sum += data[row * 384 + i] * query[i];
          scores[row] = sum;
        }
        return scores.sort().reverse().slice(0, 5);
      },
      'lanefold/core': () =>
        core.topK(core.inner({ data, shape: [10000, 384] }, query), 5).values.data,
    };
  }),
];

/** Each makes a flight's key from its hour and its distance. */
const FLIGHT_KEYS: Record<string, (hour: number, miles: number) => number | string> = {
  'few numbers': (hour) => hour,
  'many numbers': (hour, miles) => 24 * miles + hour,
  'few texts': (hour) => `${hour}:00`,
  'many texts': (hour, miles) => `${miles} at ${hour}`,
};

/** The columns are plain arrays, as JSON gives them. d3 has its rows made beforehand, and Arquero its table. */
const medianDelays = (kind: string, copies: number): Job =>
  job(`${(200_000 * copies).toLocaleString('en')} flights, ${kind}`, async () => {
    const [delays, times, miles] = await Promise.all(['delay', 'time', 'distance'].map(flights));
    const keys = Array.from(times, (time, i) => FLIGHT_KEYS[kind](Math.floor(time), miles[i]));
    const [delay, key] = [[...delays], keys].map((column) =>
      JSON.parse(JSON.stringify(new Array(copies).fill(column).flat())),
    ) as [number[], string[]];
    const rows = delay.map((delay, i) => ({ delay, key: key[i] }));
    return {
      'd3-array'(d3) {
        const median = (group: { delay: number }[]) => d3.median(group, (row) => row.delay);
        return [...d3.rollup(rows, median, (row) => row.key).values()];
      },
      Arquero(aq) {
        const table = aq.table({ delay, key });
        return () =>
          table
            .groupby('key')
            .rollup({ median: aq.op.median('delay') })
            .array('median');
      },
      'lanefold/core': () => core.groupBy('median', delay, key).data,
    };
  });

export const groups = [1, 10].flatMap((copies) =>
  Object.keys(FLIGHT_KEYS).map((kind) => medianDelays(kind, copies)),
);

const inRowsOf100 = (data: Float32Array) => ({ data, shape: [data.length / 100, 100] });

function medianByKey(x: Float32Array, groups: number) {
  const keys = Int32Array.from(uniform(x.length, 9, 0, groups));
  return () => core.groupBy('median', x, keys);
}

const SCALED: Record<string, (x: Float32Array) => () => unknown> = {
  median: (x) => () => core.reduce('median', x),
  'median, sorted input': (x) => SCALED.median(core.sort(x).data),
  'median, three distinct values': (x) => SCALED.median(x.map((v) => Math.min(Math.round(v), 2))),
  'median of 100 columns': (x) => () => core.reduce('median', inRowsOf100(x), { axes: 0 }),
  sort: (x) => () => core.sort(x),
  argSort: (x) => () => core.argSort(x),
  topK: (x) => () => core.topK(x, 10),
  histogram: (x) => () => core.histogram(x, { bins: 64 }),
  groupBy(x) {
    const ids = Int32Array.from(uniform(x.length, 9, 0, 1000));
    return () => core.groupBy('std', x, ids, { groups: 1000 });
  },
  'median of 10 groups': (x) => medianByKey(x, 10),
  'median of groups of 10': (x) => medianByKey(x, x.length / 10),
  cosine: (x) => () => core.cosine(inRowsOf100(x), x.slice(0, 100)),
  'quantile Accumulator': (x) => () => new core.Accumulator('median').add(x).result(),
};

/** These are only timed, at two lengths. */
export const scaling = Object.entries(SCALED).map(
  ([name, prepare]): Job => ({
    name,
    async setUp(contender) {
      await core.init();
      const run = prepare(latencies(contender === 'ten times the data' ? 2e7 : 2e6));
      return { time: timer(run), result: () => ({ outputs: [[]] }) };
    },
  }),
);

/** It is odd, so that chunks end in the middle of a value. */
const CHUNK_BYTES = 2 ** 20 + 1;

/** A call adds the same 64 MiB again, which changes no mean, maximum or variance. */
function stream(op: 'mean' | 'max' | 'variance' | 'nanVariance', width: number): Job {
  const shape = [Math.ceil(2 ** 24 / width), width];
  const values = () => uniform(shape[0] * width, 1, 1000, 1001);
  const prepare = (): Ways => {
    const block = new Uint8Array(values().buffer);
    const copy = new Uint8Array(block.length);
    const accumulator = new core.Accumulator(op, { rowShape: [width], dtype: 'float32' });
    const forEachChunk = (take: (chunk: Uint8Array, at: number) => void) => {
      for (let at = 0; at < block.length; at += CHUNK_BYTES)
        take(block.subarray(at, at + CHUNK_BYTES), at);
    };
    return {
      'plain copy'() {
        forEachChunk((chunk, at) => copy.set(chunk, at));
        return [];
      },
      'lanefold/core'() {
        forEachChunk((chunk) => accumulator.add(chunk));
        return accumulator.result().data;
      },
    };
  };
  return {
    ...job(`${op} of rows of ${width}`, prepare),
    expected: () => [reduceLines({ input: values(), shape, axes: [0] }, REFERENCES[op])],
  };
}

export const streams = [
  ...(['mean', 'max', 'variance', 'nanVariance'] as const).map((op) => stream(op, 32)),
  ...[3, 4096].map((width) => stream('variance', width)),
];

import { setFlagsFromString } from 'node:v8';
import { delegatedCalls } from '../../test/support/internals.mjs';
import { modelPackage } from '../assets.js';
import type { Outcomes } from '../harness/race.js';
import {
  duration,
  printHeading,
  printTable,
  ratio,
  summary,
  timeCell,
  times,
} from '../harness/report.js';
import { raceJob } from '../jobs/race.js';
import type { Options } from '../options.js';
import { withWorkers } from '../workers.js';
import { type Layer, timeLayers } from '../zoo/layers.js';
import { pretrained, ZOO, ZOO_PACKAGE } from '../zoo/models.js';
import { ASYNCHRONOUS } from '../zoo/step.js';

/** Rows with less than this share of a table's time are left out. */
const LEAST_SHARE = 0.004;

export async function zoo(options: Options): Promise<void> {
  printHeading(
    'Pretrained models',
    "`fma` is compiled too. The difference is the largest from stock's outputs, or the cpu backend's where stock is wrong.",
  );
  if (process.versions.node.startsWith('20.'))
    setFlagsFromString('--experimental-wasm-relaxed-simd');
  const folder = await modelPackage(ZOO_PACKAGE);
  const { threads, budget = 1000 } = options;
  const configurations = { compiled: { threads }, fma: { threads, fma: true } };
  const ours = ['lanefold', ...Object.keys(configurations)];
  const rows: string[][] = [];
  const results: Outcomes[] = [];
  await withWorkers(configurations, async (workers) => {
    for (const name of ZOO.filter(options.selects)) {
      const variants = (ASYNCHRONOUS.includes(name) ? [] : workers).map((worker) => ({
        ...worker,
        prepare: () => worker.prepare({ name, op: 'model', folder, isCompiled: true }),
      }));
      delegatedCalls.clear();
      const job = pretrained(name, folder);
      const { outcomes, difference } = await raceJob(job, 'wasm', ['lanefold'], budget, variants);
      results.push(outcomes);
      rows.push([
        name,
        ...['wasm', ...ours].map((engine) => timeCell(outcomes[engine])),
        ...ours.map((engine) => times(ratio(outcomes.wasm, outcomes[engine]))),
        difference.toExponential(0),
        [...delegatedCalls.keys()].join(', ') || 'none',
      ]);
    }
  });
  const gains = ours.map((name) => `stock ÷ ${name}`);
  printTable(['Model', 'stock wasm', ...ours, ...gains, 'Difference', 'Delegated'], rows);
  printTable(
    ['Ratio', 'Geometric mean'],
    ours.map((name, i) => [gains[i], summary(results.map((row) => ratio(row.wasm, row[name])))]),
  );
}

/** Adds up our calls and stock's under the names that `nameOf` gives, and lists the slowest. */
function printTotals(
  title: string,
  ours: Layer[],
  stock: Layer[],
  nameOf: (layer: Layer) => string,
) {
  const rows = new Map<string, { calls: number; ours: number; stock: number }>();
  const rowOf = (layer: Layer) => {
    const row = rows.get(nameOf(layer)) ?? { calls: 0, ours: 0, stock: 0 };
    rows.set(nameOf(layer), row);
    return row;
  };
  for (const layer of stock) rowOf(layer).stock += layer.milliseconds;
  for (const layer of ours) {
    rowOf(layer).ours += layer.milliseconds;
    rowOf(layer).calls++;
  }
  const total = ours.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  printTable(
    [title, 'Calls', 'Share', 'stock wasm', 'lanefold', 'stock ÷ lanefold'],
    [...rows]
      .filter(([, row]) => row.ours >= LEAST_SHARE * total)
      .sort(([, a], [, b]) => b.ours - a.ours)
      .map(([name, row]) => [
        name,
        String(row.calls),
        `${((100 * row.ours) / total).toFixed(1)}%`,
        duration(row.stock),
        duration(row.ours),
        times(row.stock / row.ours),
      ]),
  );
}

export async function zooLayers(options: Options): Promise<void> {
  printHeading('Where the pretrained models spend their time', 'A stride follows a slash.');
  const budget = options.budget ?? 500;
  const ours: Layer[] = [];
  const stock: Layer[] = [];
  const folder = await modelPackage(ZOO_PACKAGE);
  for (const name of ZOO.filter(options.selects)) {
    const job = pretrained(name, folder);
    stock.push(...(await timeLayers(job, 'wasm', budget)));
    ours.push(...(await timeLayers(job, 'lanefold', budget)));
  }
  printTotals('Kernel', ours, stock, ({ kernel }) => kernel);
  const wanted = (layers: Layer[]) => layers.filter(({ kernel }) => options.kernels.test(kernel));
  printTotals('Layer', wanted(ours), wanted(stock), ({ kernel, form }) => `${kernel} ${form}`);
}

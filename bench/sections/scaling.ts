import { nodeAssets } from '../assets.js';
import { sizeOf } from '../cases/data.js';
import { checkFor, type LoadedWorkload, load, parseWorkload } from '../cases/workload.js';
import { limit } from '../contenders/limit.js';
import { workloadContender } from '../contenders/tfjs.js';
import { race } from '../harness/race.js';
import {
  printHeading,
  printTable,
  ratio,
  showProgress,
  timeCell,
  times,
} from '../harness/report.js';
import type { Options } from '../options.js';

/** 64 MiB of float32, which is more than most caches hold. */
const ELEMENTS = 2 ** 24;

/** The extents after the first, which is the one that grows; and the axes. */
const LAYOUTS: [number[], number[]][] = [
  [[1000], [1]],
  [[10], [1]],
  [[1000], [0]],
  [[49, 64], [1]],
];

export async function scaling(options: Options): Promise<void> {
  printHeading(
    'Scaling',
    'Ten times the data. The limit shows how much of 64 MiB a cache still holds.',
  );
  const contenders = [
    workloadContender('lanefold'),
    await limit(await nodeAssets.limitBinary(), true),
  ];
  const time = (workload: LoadedWorkload) =>
    race(workload, contenders, checkFor(workload), options.budget ?? 200);
  const { input } = load(parseWorkload(`sum:${10 * ELEMENTS}:0`));
  const rows = [];
  for (const op of ['sum', 'max', 'argmax']) {
    for (const [inner, axes] of LAYOUTS) {
      const name = `${op}:Nx${inner.join('x')}:${axes}`;
      if (!options.selects(name)) continue;
      showProgress(name);
      const sized = (scale: number): LoadedWorkload => {
        const outer = scale * Math.floor(ELEMENTS / sizeOf(inner));
        const workload = parseWorkload(name.replace('N', String(outer)));
        return { ...workload, input: input.subarray(0, sizeOf(workload.shape)) };
      };
      const [small, large] = [await time(sized(1)), await time(sized(10))];
      rows.push([
        name,
        timeCell(small.lanefold),
        timeCell(large.lanefold),
        times(ratio(large.lanefold, small.lanefold)),
        times(ratio(large.limit, small.limit)),
      ]);
    }
  }
  showProgress('');
  printTable(['Workload', '64 MiB', '640 MiB', 'Ratio', "The limit's ratio"], rows);
}

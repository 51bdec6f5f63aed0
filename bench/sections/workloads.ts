import { nodeAssets } from '../assets.js';
import { PEERS } from '../contenders/index.js';
import { printHeading } from '../harness/report.js';
import type { Options } from '../options.js';
import {
  printFirstCalls,
  printWarmTimes,
  raceWorkloads,
  selectWorkloads,
} from '../workload-table.js';

export async function workloads(options: Options): Promise<void> {
  const others = options.contenders ?? [...PEERS, 'cpu', 'limit'];
  printHeading(
    'Workloads',
    'Inputs are in place. The limit only loads the input, or copies it where the output ' +
      'is as large.',
  );
  const rows = await raceWorkloads(
    selectWorkloads(options),
    others,
    options.budget ?? 100,
    nodeAssets,
  );
  printWarmTimes(rows, others);
  printFirstCalls(rows, others);
}

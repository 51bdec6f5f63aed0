// The first screen's evidence: one short race, run as the page opens.
import { announce, byId } from '../shared/dom.js';
import { messageOf } from '../shared/format.js';
import { runJob } from '../worker/client.js';
import type { Race } from '../worker/protocol.js';
import { Chart, figuresFor } from './chart.js';

/** index.html describes it. */
const GREY_FRAME: Race = {
  task: { op: 'mean', shape: [1080, 1920, 3], axes: [0, 1], values: 'grey' },
  runners: ['lanefold', 'wasm'],
  threads: true,
};

export async function startHeadline(): Promise<void> {
  const verdict = byId('headline-verdict');
  const chart = new Chart(byId('headline-chart'), GREY_FRAME.runners, figuresFor(GREY_FRAME.task));
  try {
    await runJob('race', GREY_FRAME, {
      name: 'the opening measurement',
      onReport: (report) => chart.update(report),
      onDelay: (reason) => announce(verdict, reason ?? 'Measuring…'),
    });
    announce(verdict, chart.comparisons()[0] ?? 'No comparison');
  } catch (error) {
    announce(verdict, 'No comparison');
    chart.stop(`Failed: ${messageOf(error)}`);
  }
}

import { announce, byId, element } from '../shared/dom.js';
import { formatCount, formatList, messageOf } from '../shared/format.js';
import { type Op, spell } from '../shared/reduction.js';
import { ReductionFields } from '../shared/reduction-fields.js';
import { runJob } from '../worker/client.js';
import {
  RACE_OPS,
  type Race,
  type RaceReport,
  RUNNER_NAMES,
  type Task,
  type Values,
} from '../worker/protocol.js';
import { Chart, figuresFor } from './chart.js';
import { findExcess, MAX_ELEMENTS, maxElementsOf } from './limits.js';

const PRESETS: Record<string, Task> = {
  MobileNet: 'model',
  'Average pooling': { op: 'mean', shape: [8, 56, 56, 64], axes: [1, 2], values: 'uniform' },
  'Column sums': { op: 'sum', shape: [2048, 2048], axes: [0], values: 'uniform' },
  'Class per pixel': { op: 'argMax', shape: [513, 513, 21], axes: [2], values: 'uniform' },
  'Sensor variance': { op: 'variance', shape: [1000000], axes: [0], values: 'offset' },
  'Table with gaps': { op: 'nanMean', shape: [100000, 32], axes: [0], values: 'gaps' },
  'One long sum': { op: 'sum', shape: [10000000], axes: [0], values: 'tenths' },
  'Tiny tensor': { op: 'max', shape: [4, 10], axes: [1], values: 'uniform' },
};

const OUTDATED = 'These results are for other settings. Start the race again.';

const form = byId<HTMLFormElement>('race-form');
const fields = new ReductionFields('race', RACE_OPS, MAX_ELEMENTS, findExcess);
const ofModel = byId<HTMLInputElement>('race-of-model');
const values = byId<HTMLSelectElement>('race-values');
const threads = byId<HTMLInputElement>('race-threads');
const cancel = byId<HTMLButtonElement>('race-cancel');
const progress = byId<HTMLProgressElement>('race-progress');

/** The race that was last started, and what there is to say of it. */
let latest: { race: Race; control: AbortController; status: string } | undefined;

function fillIn(task: Task): void {
  byId<HTMLInputElement>(task === 'model' ? 'race-of-model' : 'race-of-reduction').checked = true;
  if (task === 'model') return;
  fields.write(task);
  values.value = task.values;
}

/** Undefined if a field is wrong. */
function readRace(): Race | undefined {
  if (ofModel.checked) {
    const runners: Race['runners'] = ['lanefold', 'compileModels', 'compile', 'wasm', 'cpu'];
    return { task: 'model', runners, threads: threads.checked };
  }
  const reduction = fields.read();
  if (!reduction) return undefined;
  const task = { ...reduction, values: values.value as Values };
  return { task, runners: ['lanefold', 'wasm', 'cpu'], threads: threads.checked };
}

/** The chart's caption is read from the form, so the form must show this race. */
function newChart({ task, runners, threads }: Race, pending?: string): Chart {
  const [call, input] =
    task === 'model'
      ? [['MobileNet-style model'], 'One picture']
      : [
          [`${spell(task)} `, element('span', {}, `on ${formatList(task.shape)}`)],
          `Values: ${values.selectedOptions[0].text}`,
        ];
  byId('race-call').replaceChildren(...call);
  byId('race-settings').textContent = `${input}; ${threads ? 'threads allowed' : 'one thread'}`;
  byId('race-model-note').hidden = task !== 'model';
  byId('race-reduction-note').hidden = task === 'model';
  return new Chart(byId('race-chart'), runners, figuresFor(task), pending);
}

/** Shows the fields that apply, and whether the chart still answers to them. */
function refresh(): void {
  byId('race-model').hidden = !ofModel.checked;
  byId('race-reduction').hidden = ofModel.checked;
  const op = byId<HTMLSelectElement>('race-op').value as Op;
  byId('race-limit').textContent = formatCount(maxElementsOf(op));
  const race = readRace();
  if (!latest) {
    if (race) newChart(race, 'Not run yet');
    return;
  }
  const isStale = JSON.stringify(race) !== JSON.stringify(latest.race);
  byId('race-chart').classList.toggle('stale', isStale);
  announce(byId('race-status'), isStale && cancel.disabled ? OUTDATED : latest.status);
}

function conclude(chart: Chart): string {
  const verdict = chart.comparisons().join(', and ');
  if (!verdict) return 'There is nothing to compare.';
  const [compiled] = chart.comparisons('compileModels');
  return `Lanefold is ${verdict}.${compiled ? ` With compileModels(), it is ${compiled}.` : ''}`;
}

async function run(race: Race): Promise<void> {
  latest?.control.abort();
  const mine = { race, control: new AbortController(), status: '' };
  latest = mine;
  const { signal } = mine.control;
  const setStatus = (text: string, isRunning: boolean): void => {
    if (!isRunning && document.activeElement === cancel) byId('race-start').focus();
    cancel.disabled = !isRunning;
    progress.hidden = !isRunning;
    mine.status = text;
    refresh();
  };
  const chart = newChart(race);
  const onReport = (report: RaceReport): void => {
    const done = 'done' in report ? report.done : 1;
    progress.value = (race.runners.indexOf(report.runner) + done) / race.runners.length;
    setStatus(`Timing ${RUNNER_NAMES[report.runner]}…`, true);
    chart.update(report);
  };
  const onDelay = (reason?: string): void => setStatus(reason ?? 'Preparing the input…', true);
  cancel.onclick = () => {
    mine.control.abort();
    chart.stop('Cancelled');
    setStatus('Cancelled.', false);
  };
  progress.value = 0;
  onDelay('Loading…');
  try {
    await runJob('race', race, { name: 'the race', onReport, onDelay, signal });
    setStatus(conclude(chart), false);
  } catch (error) {
    if (signal.aborted) return;
    chart.stop('Not run');
    setStatus(`The race failed: ${messageOf(error)}`, false);
  }
}

export function startRace(): void {
  threads.checked = crossOriginIsolated;
  threads.disabled = !crossOriginIsolated;
  byId('race-no-threads').hidden = crossOriginIsolated;

  for (const [name, task] of Object.entries(PRESETS)) {
    const button = element('button', { type: 'button' }, name);
    button.addEventListener('click', () => {
      fillIn(task);
      form.requestSubmit();
    });
    byId('race-presets').append(button);
  }
  form.addEventListener('input', refresh);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const race = readRace();
    if (!race) return fields.focusOnProblem();
    void run(race);
    byId('race-results').scrollIntoView({ block: 'nearest' });
  });

  fillIn(PRESETS['Average pooling']);
  fillIn(PRESETS.MobileNet);
  refresh();
}

import { seeded } from '../../bench/data.js';
import { Chart, type Figures } from '../race/chart.js';
import { announce, byId, element } from '../shared/dom.js';
import { formatCount, formatTime, messageOf, round } from '../shared/format.js';
import { runJob } from '../worker/client.js';
import { RUNNER_NAMES, type Runner, type TrainingReport } from '../worker/protocol.js';
import { examDrawing } from './exam.js';
import { showGuess } from './guess.js';
import { Pad } from './pad.js';
import { SHAPES } from './shapes.js';

const STEPS = 1200;
const RUNNERS: Runner[] = ['lanefold', 'compileModels', 'cpu'];
/** The top of the plot, as index.html labels it. */
const HIGHEST_LOSS = 2;

const button = byId('train-start');
const status = byId('train-status');
const pad = new Pad(byId('train-pad'), () => void showGuess(pad.strokes, weights));

/** Draws for the visitor. Training takes the seeds from 1 up. */
const hand = seeded(0);

let weights: Float32Array[] | undefined;
let running: AbortController | undefined;
let seed = 0;

const figures: Figures = (time) => [
  `${formatCount(+round(1000 / time, 3))} steps/s`,
  formatTime(time),
];

function drawCurve(losses: number[]): void {
  const points = losses.map((loss, step) => `${step / (STEPS - 1)} ${1 - loss / HIGHEST_LOSS}`);
  byId('train-losses').setAttribute('d', points.length > 0 ? `M${points.join('L')}` : '');
  const [first, last] = [losses[0], losses.at(-1)].map((loss) => loss?.toFixed(3));
  const course = last ? `: from ${first} to ${last} in ${losses.length} steps` : '';
  byId('train-curve').setAttribute('aria-label', `The loss at each step${course}`);
}

async function train(signal: AbortSignal): Promise<void> {
  const chart = new Chart(byId('train-chart'), RUNNERS, figures, 'Timed after the training');
  const losses: number[] = [];
  /** The curve and the guesses are always those of one network. */
  const showNetwork = (latest?: Float32Array[]): void => {
    drawCurve(losses);
    weights = latest;
    void showGuess(pad.strokes, weights);
  };
  let [score, result] = ['', ''];
  const onReport = (report: TrainingReport): void => {
    if ('losses' in report) {
      losses.push(...report.losses);
      showNetwork(report.weights);
    } else if ('right' in report) {
      score = `It gets ${report.right} of ${report.unseen} test drawings right.`;
      result = `Trained in ${formatTime(report.milliseconds)}. ${score}`;
    } else {
      announce(status, `${score} Now timing ${RUNNER_NAMES[report.runner]}…`);
      chart.update(report);
    }
  };
  const onDelay = (reason?: string): void => announce(status, reason ?? 'Training…');
  showNetwork();
  try {
    await runJob(
      'train',
      { seed: ++seed, steps: STEPS, runners: RUNNERS },
      { name: 'the training', onReport, onDelay, signal },
    );
    const [comparison] = chart.comparisons('compileModels');
    announce(status, comparison ? `${result} A step is ${comparison}.` : result);
  } catch (error) {
    chart.stop('Not timed');
    const stopped = result || `Stopped after ${formatCount(losses.length)} steps.`;
    announce(status, signal.aborted ? stopped : `Training failed: ${messageOf(error)}`);
  }
}

export function startTraining(): void {
  byId('train-steps').textContent = formatCount(STEPS);
  new Chart(byId('train-chart'), RUNNERS, figures, 'Not run yet');
  button.addEventListener('click', async () => {
    if (running) return running.abort();
    running = new AbortController();
    button.textContent = 'Stop';
    await train(running.signal);
    running = undefined;
    button.textContent = 'Train again';
  });

  for (const shape of SHAPES) {
    const chip = element('button', { type: 'button' }, shape);
    chip.addEventListener('click', () => pad.showSketch(examDrawing(shape, hand)));
    byId('train-shapes').append(chip);
  }
  byId('train-clear').addEventListener('click', () => pad.showSketch([]));
  pad.showSketch(examDrawing('star', hand));
}

import { CustomCallback, type Logs } from '@tensorflow/tfjs';

const REDRAW_MILLISECONDS = 50;
const BAR_COLUMNS = 30;
/** Returns to the start of the terminal's line, and erases it. */
const ERASE_LINE = '\r\x1b[K';

/** Two decimals, or three digits of a fraction. */
function brief(value: number): string {
  const size = Math.abs(value);
  if (!(size > 0 && size < 1)) return value.toFixed(2);
  return size < 0.01 ? value.toExponential(2) : value.toPrecision(3);
}

function metricsOf(logs: Logs = {}): string {
  const names = Object.keys(logs).filter((name) => name !== 'batch' && name !== 'size');
  return names
    .sort()
    .map((name) => `${name}=${brief(logs[name])}`)
    .join(' ');
}

/** Logs two lines for each epoch of `fit`, as tfjs-node does, and draws a bar if there is a terminal. */
export class ProgressLogger extends CustomCallback {
  private batchesDone = 0;
  private epochStart = 0;
  private lastDrawn = 0;

  constructor() {
    super({
      onEpochBegin: (epoch) => this.beginEpoch(epoch),
      onBatchEnd: (_, logs) => this.endBatch(logs),
      onEpochEnd: (_, logs) => this.endEpoch(logs),
    });
  }

  /** `fit` knows its samples, and `fitDataset` may know its steps. */
  private get plan(): { epochs: number; samples?: number; batchSize: number; steps?: number } {
    return this.params as never;
  }

  private beginEpoch(epoch: number): void {
    console.log(`Epoch ${epoch + 1} / ${this.plan.epochs}`);
    this.batchesDone = 0;
    this.epochStart = performance.now();
    this.lastDrawn = Number.NEGATIVE_INFINITY;
  }

  private endBatch(logs?: Logs): void {
    const done = ++this.batchesDone;
    const now = performance.now();
    if (!process.stderr.isTTY || now - this.lastDrawn < REDRAW_MILLISECONDS) return;
    this.lastDrawn = now;
    const { samples, batchSize, steps } = this.plan;
    const total = samples ? Math.ceil(samples / batchSize) : steps;
    let progress = `batch ${done}`;
    if (total) {
      const seconds = (((now - this.epochStart) / done) * (total - done)) / 1000;
      const bar = `${'='.repeat(((BAR_COLUMNS - 1) * done) / total)}>`.padEnd(BAR_COLUMNS, '-');
      progress = `eta=${seconds.toFixed(1)} ${bar}`;
    }
    // A line that wraps could not be erased.
    const line = `${progress} ${metricsOf(logs)}`.slice(0, (process.stderr.columns || 80) - 1);
    process.stderr.write(ERASE_LINE + line);
  }

  private endEpoch(logs?: Logs): void {
    if (process.stderr.isTTY) process.stderr.write(ERASE_LINE);
    const milliseconds = performance.now() - this.epochStart;
    const perStep = (1000 * milliseconds) / (this.plan.samples || this.batchesDone || 1);
    console.log(`${milliseconds.toFixed(0)}ms ${perStep.toFixed(0)}us/step - ${metricsOf(logs)}`);
  }
}

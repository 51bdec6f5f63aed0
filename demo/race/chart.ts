import { element } from '../shared/dom.js';
import { formatComparison, formatTime, round } from '../shared/format.js';
import { sizeOf } from '../shared/shape.js';
import {
  backendOf,
  type Outcome,
  type RaceReport,
  RUNNER_NAMES,
  type Runner,
  type Task,
  type Verdict,
} from '../worker/protocol.js';

const BYTES_PER_VALUE = 4;

/** The figures above and below the end of a bar, from the time of one call. */
export type Figures = (milliseconds: number) => [main: string, aside: string];

export const figuresFor =
  (task: Task): Figures =>
  (time) => [
    formatTime(time),
    task === 'model'
      ? `${round(1000 / time, 2)} pictures/s`
      : `${round((sizeOf(task.shape) * BYTES_PER_VALUE) / time / 1e6, 2)} GB/s`,
  ];

/** A bar for each runner, whose length is its speed. */
export class Chart {
  private readonly outcomes = new Map<Runner, Outcome>();
  private running: Runner | undefined;

  constructor(
    private readonly list: HTMLElement,
    private readonly runners: readonly Runner[],
    private readonly figures: Figures,
    /** What a runner with no outcome says. */
    private pending = 'Waiting for its turn',
  ) {
    this.draw();
  }

  update(report: RaceReport): void {
    if ('outcome' in report) this.outcomes.set(report.runner, report.outcome);
    // Drawing takes a core from the race, so mere progress draws nothing.
    else if (this.running === report.runner) return;
    this.running = report.runner;
    this.draw();
  }

  stop(reason: string): void {
    this.running = undefined;
    this.pending = reason;
    this.draw();
  }

  /** Such as "3× faster than stock wasm", for each stock backend that has a time, if `ours` has. */
  comparisons(ours: Runner = 'lanefold'): string[] {
    const time = this.timeOf(ours);
    return this.runners.flatMap((rival) => {
      const theirs = backendOf(rival) !== 'lanefold' && this.timeOf(rival);
      return time && theirs ? `${formatComparison(time, theirs)} ${RUNNER_NAMES[rival]}` : [];
    });
  }

  private timeOf(runner: Runner): number | undefined {
    const outcome = this.outcomes.get(runner);
    return outcome && 'milliseconds' in outcome ? outcome.milliseconds : undefined;
  }

  private verdictOn(runner: Runner): Verdict {
    const outcome = this.outcomes.get(runner);
    if (!outcome) return { text: runner === this.running ? 'Running…' : this.pending };
    if ('failure' in outcome) return { text: `Failed: ${outcome.failure}`, isFarOff: true };
    return outcome.verdict;
  }

  private draw(): void {
    const fastest = Math.min(...this.runners.map((runner) => this.timeOf(runner) ?? Infinity));
    const rows = this.runners.map((runner) => {
      const time = this.timeOf(runner);
      const [main, aside] = time ? this.figures(time) : ['', ''];
      const { text, isFarOff } = this.verdictOn(runner);
      const bar = element('span', { class: 'bar' });
      bar.style.width = time ? `max(2px, ${(100 * fastest) / time}%)` : '0';
      return element(
        'li',
        { 'data-runner': runner, 'data-backend': backendOf(runner) },
        element('span', { class: 'name' }, RUNNER_NAMES[runner]),
        element('span', { class: 'main' }, main),
        element('span', { class: 'track' }, bar),
        element('span', { class: isFarOff ? 'accuracy far-off' : 'accuracy' }, text),
        element('span', { class: 'aside' }, aside),
      );
    });
    this.list.replaceChildren(...rows);
  }
}

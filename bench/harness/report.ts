// Results as Markdown.
import { type Contender, isOurs, type Job } from './job.js';
import type { Outcome, Outcomes } from './race.js';

export interface Row {
  job: Pick<Job, 'name' | 'group'>;
  outcomes: Outcomes;
}

/** A column of figures, which follows those of the times. */
export interface Figure {
  title: string;
  /** NaN if the row has none. */
  of(outcomes: Outcomes): number;
  /** Whether it is a cost of ours, so that the highest is the worst. */
  isCost?: boolean;
  /** For a figure that is not a ratio, and so has no mean. */
  format?(value: number): string;
  /** Every row that misses it is printed, and counted. */
  goal?: { text: string; isMet(value: number, outcomes: Outcomes): boolean };
}

const MISSING = '–';
/** Of a longer table, only the worst rows are printed. */
const MAX_ROWS = 40;
const WORST_ROWS = 15;

const timeOf = (outcome: Outcome | undefined): number => outcome?.milliseconds ?? NaN;

/** One contender's time over another's. */
export const ratio = (over: Contender, under: Contender): Figure => ({
  title: `${over} ÷ ${under}`,
  of: (outcomes) => timeOf(outcomes[over]) / timeOf(outcomes[under]),
  isCost: !isOurs(under),
});

/** The least time among the peers whose result `counts`, over that of `ours`. */
export function bestPeer(
  peers: readonly Contender[],
  ours: Contender,
  counts = (outcome: Outcome, _all: Outcomes): boolean => outcome.right,
): Figure {
  return {
    title: `best peer ÷ ${ours}`,
    of(outcomes) {
      const counted = peers
        .flatMap((peer) => outcomes[peer] ?? [])
        .filter((outcome) => counts(outcome, outcomes));
      return counted.length > 0 ? Math.min(...counted.map(timeOf)) / timeOf(outcomes[ours]) : NaN;
    },
  };
}

/** Three significant digits, without an exponent. */
export function digits(value: number): string {
  return value >= 999.5 ? value.toFixed(0) : value.toPrecision(3);
}

const times = (value: number): string => (Number.isNaN(value) ? MISSING : `${digits(value)}×`);

function timeCell(outcome: Outcome | undefined): string {
  if (!outcome) return MISSING;
  const { milliseconds, right } = outcome;
  const time =
    milliseconds < 1 ? `${digits(milliseconds * 1000)} µs` : `${digits(milliseconds)} ms`;
  return right ? time : `${time} (wrong)`;
}

/** The geometric mean, and the range. */
function summary(rows: readonly Row[], figure: Figure): string {
  const values = rows.map(({ outcomes }) => figure.of(outcomes)).filter((x) => !Number.isNaN(x));
  if (values.length === 0) return MISSING;
  const mean = Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
  return `${times(mean)} (${times(Math.min(...values))} to ${times(Math.max(...values))})`;
}

/** The first column is aligned left, and the others right. */
export function printTable(header: readonly string[], rows: readonly (readonly string[])[]): void {
  const widths = header.map((title, i) =>
    Math.max(3, title.length, ...rows.map((row) => row[i].length)),
  );
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell, i) => (i ? cell.padStart(widths[i]) : cell.padEnd(widths[i]))).join(' | ')} |`;
  const rule = widths.map((width, i) => '-'.repeat(width - 1) + (i ? ':' : '-'));
  console.log(`${[header, rule, ...rows].map(line).join('\n')}\n`);
}

export function missesGoal(outcomes: Outcomes, { of, goal }: Figure): boolean {
  const value = of(outcomes);
  return goal !== undefined && !Number.isNaN(value) && !goal.isMet(value, outcomes);
}

/** By the lowest of their gains or, if the first figure is a cost, the highest of their costs. */
function worstOf(rows: readonly Row[], figures: readonly Figure[]): Row[] {
  const isCost = Boolean(figures[0].isCost);
  const alike = figures.filter((figure) => Boolean(figure.isCost) === isCost);
  const merit = ({ outcomes }: Row) =>
    Math.min(...alike.map(({ of }) => of(outcomes) ** (isCost ? -1 : 1) || Number.MAX_VALUE));
  const misses = ({ outcomes }: Row) => figures.some((figure) => missesGoal(outcomes, figure));
  return rows
    .toSorted((a, b) => merit(a) - merit(b))
    .filter((row, place) => place < WORST_ROWS || misses(row));
}

function printMeans(rows: readonly Row[], ratios: readonly Figure[]): void {
  const groups = [...new Set(rows.flatMap(({ job }) => job.group ?? []))];
  const line = (name: string, some: readonly Row[]) => [
    name,
    String(some.length),
    ...ratios.map((figure) => summary(some, figure)),
  ];
  const lineOf = (group: string) =>
    line(
      group,
      rows.filter(({ job }) => job.group === group),
    );
  printTable(
    ['Geometric mean', 'Rows', ...ratios.map(({ title }) => title)],
    [...groups.map(lineOf), line('all', rows)],
  );
}

/** Prints the rows, their means and the contenders' remarks. Empty columns are left out. */
export function printRace(
  rows: readonly Row[],
  contenders: readonly Contender[],
  figures: readonly Figure[],
): void {
  const isKnown = (of: Figure['of']) => rows.some(({ outcomes }) => !Number.isNaN(of(outcomes)));
  const timed = contenders.filter((name) => isKnown((outcomes) => timeOf(outcomes[name])));
  const known = figures.filter(({ of }) => isKnown(of));
  const isLong = rows.length > MAX_ROWS && known.length > 0;
  printTable(
    [isLong ? 'The worst rows' : 'Job', ...timed, ...known.map(({ title }) => title)],
    (isLong ? worstOf(rows, known) : rows).map(({ job, outcomes }) => [
      job.name,
      ...timed.map((name) => timeCell(outcomes[name])),
      ...known.map(({ of, format = times }) => format(of(outcomes))),
    ]),
  );
  const ratios = known.filter(({ format }) => !format);
  if (rows.length > 1 && ratios.length > 0) printMeans(rows, ratios);
  for (const figure of known) {
    if (!figure.goal) continue;
    const { length } = rows.filter(({ outcomes }) => missesGoal(outcomes, figure));
    console.log(`- ${length} of ${rows.length} rows miss the goal: ${figure.goal.text}.`);
  }
  for (const { job, outcomes } of rows) {
    for (const [contender, { remark }] of Object.entries(outcomes)) {
      if (remark) console.log(`- ${job.name}, ${contender}: ${remark}`);
    }
  }
}

/** Shows what is being timed, on a terminal's last line. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\x1b[2K${text}\r`);
}

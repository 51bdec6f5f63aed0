// The benchmark: npm run bench -- [SECTION...] [OPTION...]. It prints Markdown.
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { buildTargets } from '../scripts/lib/cmake.mjs';
import { BROWSERS, findBrowser } from '../test/support/browser.mjs';
import { installPeers, unpack } from './assets.js';
import { type Band, plotBars } from './bar-chart.js';
import { parseNetwork } from './contenders/network.js';
import { parseWorkload } from './contenders/workload.js';
import { browserHost, type Host, nodeHost, type Runner } from './harness/hosts.js';
import { type Contender, isOurs, type Job, type Trial } from './harness/job.js';
import { race } from './harness/race.js';
import { missesGoal, printRace, type Row, ratio, showProgress } from './harness/report.js';
import { type Settings, SUITES } from './jobs/index.js';
import { type Race, SECTIONS } from './sections.js';

const USAGE = `usage: npm run bench -- [SECTION...] [OPTION...]
sections (all of them, unless some are named):
${Object.entries(SECTIONS)
  .map(([name, { about }]) => `  ${name.padEnd(16)}${about}`)
  .join('\n')}
options:
  --filter REGEX  only the rows whose table, group or name matches, ignoring case
  --with LIST     only these contenders beside the first of ours, such as wasm,limit
  --time MS       how long each contender is timed on each row
  --case SPEC     a workload in place of the list, as in sum:1024x17:0 or max:8x8x8:0,2:int32;
                  may be repeated
  --network SPEC  the same for networks, as in vit or resnet:side=97,width=24
  --browser NAME  ${BROWSERS.join(' or ')}, in place of Node
  --threads N     for the section on threads, in place of 2
  --plot FILE     draw the speeds of rivals and networks as an SVG`;

const INSTALLED: Contender[] = [
  'onnxruntime-web',
  'onnxruntime-web int8',
  'LiteRT.js',
  'jax-js',
  'numpy-ts',
  'd3-array',
  'Arquero',
];

const SECOND_LOOK = 8;

function oneOf<Name extends string>(kind: string, names: readonly Name[], given: string): Name {
  const name = names.find((known) => known === given);
  if (name) return name;
  throw new Error(`there is no ${kind} '${given}', only ${[...new Set(names)].join(', ')}`);
}

function parseOptions() {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      ...{ filter: text, with: text, time: text, browser: text, threads: text, plot: text },
      case: { ...text, multiple: true },
      network: { ...text, multiple: true },
    },
  });
  const budget = values.time === undefined ? undefined : Number(values.time);
  if (budget !== undefined && !(budget > 0 && Number.isFinite(budget))) {
    throw new Error(`--time must be a positive number, not '${values.time}'`);
  }
  const settings: Settings = {
    threads: Number(values.threads ?? 2),
    cases: values.case ?? [],
    networks: values.network ?? [],
  };
  if (!(Number.isInteger(settings.threads) && settings.threads > 0)) {
    throw new Error(`--threads must be a positive whole number, not '${values.threads}'`);
  }
  settings.cases.forEach(parseWorkload);
  settings.networks.forEach(parseNetwork);
  const sections = Object.keys(SECTIONS);
  const races = (positionals.length > 0 ? positionals : sections).flatMap(
    (name) => SECTIONS[oneOf('section', sections, name)].races,
  );
  if (values.plot !== undefined && !races.some(({ plotted }) => plotted)) {
    throw new Error('--plot needs the section rivals or networks');
  }
  const contenders = races.flatMap((each) => each.contenders);
  return {
    races,
    settings,
    budget,
    filter: new RegExp(values.filter ?? '', 'i'),
    only: values.with?.split(',').map((name) => oneOf('contender', contenders, name)),
    browser: values.browser === undefined ? undefined : oneOf('browser', BROWSERS, values.browser),
    plot: values.plot,
  };
}

function readCommandLine(): ReturnType<typeof parseOptions> {
  try {
    return parseOptions();
  } catch (error) {
    const wantsHelp = process.argv.includes('--help');
    console.error(wantsHelp ? USAGE : `${(error as Error).message}\n\n${USAGE}`);
    process.exit(wantsHelp ? 0 : 2);
  }
}

const options = readCommandLine();

/** `jobs` are by their place in the suite, which is how a runner is told of them. */
async function raceAll(rules: Race, jobs: [number, Job][], host: Host): Promise<Row[]> {
  const runners = new Map<Contender, Runner>();
  const closeAll = async () => {
    for (const runner of runners.values()) await runner.close();
    runners.clear();
  };
  const setUp = async (contender: Contender, index: number): Promise<Trial | undefined> => {
    const runner = runners.get(contender) ?? (await host.open());
    if (!runners.has(contender)) {
      runners.set(contender, runner);
      await runner.ask('start', contender, rules.suite, options.settings);
    }
    if (!(await runner.ask('setUp', index))) return undefined;
    return {
      time: (calls) => runner.ask('time', calls),
      result: () => runner.ask('result'),
      dispose: () => runner.ask('dispose'),
    };
  };
  const rows: Row[] = [];
  try {
    for (const [index, job] of jobs) {
      showProgress(job.name);
      const raceFor = (budget: number) =>
        race(job, { ...rules, budget }, (contender) => setUp(contender, index));
      const first = await raceFor(rules.budget);
      // Among thousands of short races some are disturbed, so a miss is timed again at length.
      const isMiss = rules.figures.some((figure) => missesGoal(first, figure));
      rows.push({ job, outcomes: isMiss ? await raceFor(SECOND_LOOK * rules.budget) : first });
      if (rules.restarts) await closeAll();
    }
  } finally {
    showProgress('');
    await closeAll();
    await host.close?.();
  }
  return rows;
}

/** What has been raced so far, for `--plot`. */
const bands: Band[] = [];

function addBands(plotted: Contender[], rows: Row[], where: string): void {
  const panelOf = ({ job, outcomes }: Row) => ({
    name: job.name,
    bars: plotted.map((name) => ({
      name: isOurs(name) ? 'Lanefold' : name === 'wasm' ? 'stock wasm' : name,
      ours: isOurs(name),
      speed: ratio('wasm', name).of(outcomes),
    })),
  });
  for (const group of new Set(rows.map(({ job }) => job.group))) {
    const panels = rows.filter(({ job }) => job.group === group).map(panelOf);
    bands.push({ title: `${group}, in ${where}`, panels });
  }
}

async function run(stated: Race): Promise<void> {
  const { title, suite, figures, packages = [], host: where = options.browser ?? 'node' } = stated;
  const jobs = [...(await SUITES[suite](options.settings)).entries()].filter(
    ([, { name, group }]) => [title, group ?? name, name].some((text) => options.filter.test(text)),
  );
  if (jobs.length === 0) return;
  console.log(`\n## ${title}\n`);
  if (where !== 'node' && !findBrowser(where))
    return console.log(`Skipped: ${where} is not on PATH.`);

  const ours = stated.contenders.find(isOurs);
  const contenders = stated.contenders.filter(
    (name) => name === ours || (options.only?.includes(name) ?? true),
  );
  for (const name of packages) await unpack(name);
  if (contenders.some((name) => INSTALLED.includes(name))) await installPeers();
  if (contenders.includes('limit')) await buildTargets('wasm', ['limit']);
  await stated.before?.();

  const host = await (where === 'node' ? nodeHost() : browserHost(where));
  console.log(`In ${host.name}.\n`);
  const budget = stated.budget && (options.budget ?? stated.budget);
  const rows = await raceAll({ ...stated, contenders, budget }, jobs, host);
  printRace(rows, contenders, figures);
  if (stated.plotted) addBands(stated.plotted, rows, where === 'node' ? 'Node' : 'Chromium');
}

console.log(`# Lanefold benchmark\n\n${cpus()[0]?.model.trim()}, ${cpus().length} cores.`);
for (const each of options.races) await run(each);
if (options.plot && bands.length > 0) {
  const title = "Speed over TF.js's stock wasm backend, on one thread (higher is better)";
  writeFileSync(options.plot, plotBars(title, bands));
}

// The time from import to a first result. Each call is a new process, which runs first-result.ts.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { inProject } from '../files.js';
import type { Startup } from '../first-result.js';
import type { Job } from '../harness/job.js';
import { ZOO } from './zoo.js';

const SCRIPT = fileURLToPath(inProject('build/bench/node/first-result.mjs'));

function job(model: string): Job {
  return {
    name: model || 'a sum of three numbers',
    group: model ? 'models' : undefined,
    setUp(contender) {
      let last: Startup | undefined;
      const start = (): Startup =>
        JSON.parse(
          execFileSync(process.execPath, [SCRIPT, contender, model], { encoding: 'utf8' }),
        );
      return {
        time(calls) {
          last = start();
          return calls * last.milliseconds;
        },
        result() {
          const { peaks, heap } = last ?? start();
          return { outputs: [peaks], bytes: { heap } };
        },
      };
    },
  };
}

export const jobs = ['', ...ZOO].map(job);

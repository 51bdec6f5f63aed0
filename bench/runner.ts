// What runs in a contender's own process or page. Times are taken here, so messages cost nothing.
import * as tf from '@tensorflow/tfjs';
import { startContender } from './contenders/start.js';
import { seeded } from './data.js';
import type { Contender, Job, Trial } from './harness/job.js';
import { type Settings, SUITES, type Suite } from './jobs/index.js';

let contender: Contender;
let jobs: readonly Job[];
let trial: Trial;
let inputs: tf.Tensor[];

export const methods = {
  async start(name: Contender, suite: Suite, settings: Settings): Promise<void> {
    contender = name;
    await startContender(name, settings.threads);
    jobs = await SUITES[suite](settings);
  },

  /** False if the contender has no way to do the job. */
  async setUp(index: number): Promise<boolean> {
    // Layers take their first weights from it, and every contender must get the same.
    Math.random = seeded(1);
    const engine = tf.engine();
    engine.startScope();
    try {
      const made = await jobs[index].setUp(contender);
      if (made) trial = made;
      return made !== undefined;
    } finally {
      // The scope ends before the timing, or it would list every output of every call.
      inputs = engine.state.activeScope.track;
      engine.endScope(inputs);
    }
  },

  time: (calls: number) => trial.time(calls),
  result: () => trial.result(),

  async dispose(): Promise<void> {
    await trial.dispose?.();
    tf.dispose(inputs);
    tf.disposeVariables();
  },
};

export type Methods = typeof methods;

/** A page's server evaluates this; a process gets the same arguments as a message. */
export async function answer(method: keyof Methods, args: unknown[]): Promise<unknown> {
  return Reflect.apply(methods[method], undefined, args);
}

globalThis.process?.on('message', ([method, args]: Parameters<typeof answer>) =>
  answer(method, args).then(
    (value) => process.send?.({ value }),
    (error) => process.send?.({ error }),
  ),
);

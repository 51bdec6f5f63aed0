import * as tf from '@tensorflow/tfjs-core';
import { compute } from '../shared/compute.js';
import { startBackends } from './backends.js';
import { exactOutputs, judge, makeInput } from './exact.js';
import { type Contest, entryOf, runHeats } from './heats.js';
import type { Preparation, ReductionTask } from './protocol.js';

/** What a program without Lanefold would write. */
function computeOnStock({ op, axes }: ReductionTask, x: tf.Tensor): tf.Tensor {
  if (op === 'variance') return tf.tidy(() => tf.moments(x, axes).variance);
  if (op !== 'nanMean') return compute(op, x, axes);
  return tf.tidy(() => {
    const isPresent = tf.equal(x, x);
    const total = tf.sum(tf.where(isPresent, x, tf.zerosLike(x)), axes);
    return tf.div(total, tf.sum(tf.cast(isPresent, 'float32'), axes));
  });
}

function reductionContest(task: ReductionTask): Contest {
  const input = makeInput(task);
  const exact = exactOutputs(task, input);
  return {
    setUp(runner) {
      const x = tf.tensor(input, task.shape);
      return entryOf(() =>
        runner === 'lanefold' ? compute(task.op, x, task.axes) : computeOnStock(task, x),
      );
    },
    judge: (outputs) => judge(task, outputs, exact),
  };
}

export const race: Preparation<'race'> = async ({ task, runners, threads }, report) => {
  // Only a model needs all of TF.js.
  const newContest =
    task === 'model' ? (await import('./model.js')).modelContest : () => reductionContest(task);
  await startBackends(runners, threads);
  return () => runHeats(runners, newContest(), report);
};

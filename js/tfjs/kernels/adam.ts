import type { TensorInfo } from '@tensorflow/tfjs-core';
import { flat } from '../command-writer.js';
import { runAdam } from '../commands.js';
import type { NativeKernel } from './kernel.js';

type Tensors = 'weights' | 'gradient' | 'first' | 'second';
type Scalars = `${'beta' | 'share' | 'correction'}${1 | 2}` | 'epsilon' | 'rate';

/** Gives the new weights and the two new moments. src/kernels/train/adam.h explains the inputs. */
export const adamStep: NativeKernel<Record<Tensors | Scalars, TensorInfo>> = {
  name: 'AdamStep',
  run(call, inputs) {
    const given = (name: Tensors | Scalars) => flat(call.input(inputs[name], 'float32'));
    const results = [0, 1, 2].map(() => call.output(inputs.weights.shape, 'float32'));
    const [newWeights, ...moments] = results.map(flat);
    const moment = (n: 1 | 2, before: Tensors) => ({
      beta: given(`beta${n}`),
      share: given(`share${n}`),
      correction: given(`correction${n}`),
      before: given(before),
      after: moments[n - 1],
    });
    runAdam(call, {
      gradient: given('gradient'),
      first: moment(1, 'first'),
      second: moment(2, 'second'),
      epsilon: given('epsilon'),
      rate: given('rate'),
      weights: given('weights'),
      newWeights,
    });
    return results.map(({ tensor }) => tensor);
  },
};

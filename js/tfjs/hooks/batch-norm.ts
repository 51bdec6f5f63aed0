/**
 * Lets a batch norm without `scale` or `offset` have a gradient. `tf.batchNorm` lists an absent one
 * as `undefined`, which the engine can neither save nor trace. So it is taken off the list, and a
 * neutral value is saved in its place.
 */
import { scalar } from '@tensorflow/tfjs-core';
import { internals, isOurBackendActive, mentions, wrapMethod } from './engine.js';
import { isAsAssumed } from './hook.js';

const NEUTRAL = { scale: 1, offset: 0 };

export function installBatchNorm(): void {
  const assumptions = {
    'getTensorsForGradient picks the inputs to save': () =>
      mentions(internals().getTensorsForGradient, 'inputsToSave'),
  };
  if (!isAsAssumed(assumptions, 'batchNorm has no gradient without a scale and an offset')) return;
  wrapMethod('getTensorsForGradient', (pick) => (kernelName, inputs, outputs) => {
    if (kernelName !== 'FusedBatchNorm' || !isOurBackendActive()) {
      return pick(kernelName, inputs, outputs);
    }
    const complete = { ...inputs };
    for (const [name, neutral] of Object.entries(NEUTRAL)) {
      if (inputs[name] != null) continue;
      delete inputs[name];
      complete[name] = scalar(neutral);
    }
    return pick(kernelName, complete, outputs);
  });
}

import * as tf from '@tensorflow/tfjs';
import { compileModels } from 'lanefold';
import type { Entry } from './heats.js';
import type { Runner } from './protocol.js';

/** Turns `compileModels` on for its own runner, and off for the others. */
export function setReplays(runner: Runner, model: tf.LayersModel): Entry['explain'] {
  const models = compileModels(tf);
  if (runner === 'compileModels') return () => models.explain(model);
  models.dispose();
  return undefined;
}

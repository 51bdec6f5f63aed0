/**
 * Makes TF.js use our gradients while our backend is the active one.
 *
 * Its registry has one gradient for a kernel, whatever the backend, and each of its packages fills
 * the registry anew as it loads, perhaps after us. So nothing is registered here: the registry's
 * look-up answers with ours, and on any other backend it finds just what it always did.
 */
import { env, type GradConfig } from '@tensorflow/tfjs-core';
import { isOurBackendActive } from '../hooks/active-backend.js';
import { batchNormGradient } from './batch-norm.js';
import { einsumGradients } from './einsum.js';
import { elementwiseGradients } from './elementwise.js';
import { fusedGradients } from './fused.js';
import { moveGradients } from './move.js';
import { reduceGradients } from './reduce.js';
import { windowGradients } from './windows.js';

/** TF.js registers all its gradients in one go, from the first of these to the second. */
const [FIRST_OF_TFJS, LAST_OF_TFJS] = ['Abs', 'ZerosLike'];

export function installGradients(): void {
  const gradients = [
    batchNormGradient,
    ...einsumGradients,
    ...elementwiseGradients,
    ...moveGradients,
    ...reduceGradients,
    ...windowGradients,
  ];
  gradients.push(...fusedGradients(gradients));
  const ours = new Map(gradients.map((gradient) => [gradient.kernelName, gradient as GradConfig]));
  const registry: Map<string, GradConfig> = env().global._tfGlobals.get('gradRegistry');
  const get = registry.get.bind(registry);
  const set = registry.set.bind(registry);

  // Any other gradient is the program's own choice, and wins over ours.
  const chosen = new Set<GradConfig | undefined>();
  let run: GradConfig[] = [];
  function note(config: GradConfig, name: string): void {
    if (name === FIRST_OF_TFJS) run = [];
    run.push(config);
    chosen.add(config);
    if (name === LAST_OF_TFJS && run[0].kernelName === FIRST_OF_TFJS) {
      for (const stock of run.splice(0)) chosen.delete(stock);
    }
  }
  registry.forEach(note);
  registry.set = (name, config) => {
    note(config, name);
    return set(name, config);
  };
  registry.get = (name) => {
    const registered = get(name);
    const isOurs = isOurBackendActive() && !chosen.has(registered);
    return (isOurs && ours.get(name)) || registered;
  };
}

/**
 * Makes TF.js use our gradients while our backend is the active one.
 *
 * Its registry has one gradient for a kernel, whatever the backend, and each of its packages fills
 * the registry anew as it loads, perhaps after us. So nothing is registered here: the registry's
 * look-up answers with ours, and on any other backend it finds just what it always did.
 */
import { divNoNan, engine, env, type GradConfig, getGradient, losses } from '@tensorflow/tfjs-core';
import { guardedDivision } from '../gradients/elementwise.js';
import type { Gradient } from '../gradients/gradient.js';
import { gradients } from '../gradients/index.js';
import { crossEntropyGradient } from '../gradients/reduce.js';
import { isOurBackendActive } from './engine.js';
import { isAsAssumed } from './hook.js';

/** TF.js registers all its gradients in one go, from the first of these to the second. */
const [FIRST_OF_TFJS, LAST_OF_TFJS] = ['Abs', 'ZerosLike'];

/** TF.js's gradients and ours. */
const builtIn = new WeakSet<GradConfig>();

/** Whether a gradient is one that the program has registered. */
export const isCustomGradient = (config: GradConfig | undefined): boolean =>
  config !== undefined && !builtIn.has(config);

const findRegistry = (): Map<string, GradConfig> => env().global._tfGlobals.get('gradRegistry');

function isAskedByTfjs(registry: Map<string, GradConfig>): boolean {
  const probe = { kernelName: 'LanefoldProbe' } as GradConfig;
  registry.set(probe.kernelName, probe);
  const found = getGradient(probe.kernelName);
  registry.delete(probe.kernelName);
  return found === probe;
}

/** For a custom op the engine first asks the registry, under the name of the op's scope. */
function customOpGradients(): [string, Gradient][] {
  const kernelName = 'softmaxCrossEntropy__op';
  const assumptions = {
    'softmaxCrossEntropy names its scope': () => losses.softmaxCrossEntropy.name === kernelName,
  };
  return isAsAssumed(assumptions, 'softmaxCrossEntropy gives its labels a wrong gradient')
    ? [[kernelName, { kernelName, gradFunc: crossEntropyGradient }]]
    : [];
}

const DIV_NO_NAN = 'divNoNan__op';

/** `divNoNan` has no kernel, so its division is known by the scope around that of `div`. */
const isInDivNoNan = (): boolean => engine().state.scopeStack?.at(-2)?.name === DIV_NO_NAN;

function divNoNanGradients(): [string, Gradient][] {
  const assumptions = {
    'divNoNan names its scope': () => divNoNan.name === DIV_NO_NAN && engine().state.scopeStack,
  };
  return isAsAssumed(assumptions, 'divNoNan has a gradient of NaN where it divides by zero')
    ? [[DIV_NO_NAN, guardedDivision]]
    : [];
}

export function installGradients(): void {
  const assumptions = {
    'gradients are looked up in the global gradRegistry': () => isAskedByTfjs(findRegistry()),
  };
  if (!isAsAssumed(assumptions, "kernels keep TF.js's gradients")) return;
  const all = [...gradients, ...customOpGradients(), ...divNoNanGradients()];
  const ours = new Map(all) as Map<string, GradConfig>;
  const registry = findRegistry();
  const get = registry.get.bind(registry);
  const set = registry.set.bind(registry);

  // Any other gradient is the program's own choice, and wins over ours.
  for (const config of ours.values()) builtIn.add(config);
  let run: GradConfig[] = [];
  function note(config: GradConfig, name: string): void {
    if (name === FIRST_OF_TFJS) run = [];
    run.push(config);
    if (name === LAST_OF_TFJS && run[0].kernelName === FIRST_OF_TFJS) {
      for (const stock of run.splice(0)) builtIn.add(stock);
    }
  }
  registry.forEach(note);
  registry.set = (name, config) => {
    note(config, name);
    return set(name, config);
  };
  registry.get = (name) => {
    const registered = get(name);
    const isOurs = isOurBackendActive() && (!registered || builtIn.has(registered));
    const key = name === 'RealDiv' && isInDivNoNan() ? DIV_NO_NAN : name;
    return (isOurs && ours.get(key)) || registered;
  };
}

import { engine } from '@tensorflow/tfjs';
import { LanefoldBackend } from '../tfjs/backend/backend.js';
import { register } from '../tfjs/backend/register.js';
import { NAME } from '../tfjs/backend/startup.js';

/** As tfjs-node's: above that of every backend of TF.js's own. */
const PRIORITY = 3;

/** Libraries know tfjs-node's backend by its addon. Human takes the cpu backend if it finds none. */
const binding = { TF_Version: NAME, isUsingGpuDevice: (): boolean => false };

/**
 * Makes `lanefold` the active backend. It starts only when it is first needed, so that the program
 * can still call `configure`. Programs and libraries that ask for tfjs-node's backend by its name,
 * `tensorflow`, get one of ours on the same heap.
 */
export function makeDefaultBackend(): void {
  register('tensorflow', 0);
  Object.assign(LanefoldBackend.prototype, { binding });
  const current = engine();
  current.registryFactory[NAME].priority = PRIORITY;
  // In Node these two have done their work by the time that they return.
  if (current.registry[NAME]) {
    current.setBackend(NAME);
    return;
  }
  // An engine that names a backend takes itself to have a profiler, which only this call makes.
  if (!current.backendName) current.setBackend('cpu');
  // An engine with no instance starts the backend of the highest priority.
  Object.assign(current, { backendName: NAME, backendInstance: null });
}

import { engine } from '@tensorflow/tfjs-core';
import { LanefoldBackend } from '../backend/backend.js';

/**
 * Whether a backend of ours is the active one, under any name. Reading `engine().backend` instead
 * would start a backend, or throw while one is starting.
 */
export function isOurBackendActive(): boolean {
  const { backendInstance } = engine() as unknown as { backendInstance?: object };
  return backendInstance instanceof LanefoldBackend;
}

import { installAdam } from './adam.js';
import { installBatchNorm } from './batch-norm.js';
import { installDispatch } from './dispatch.js';
import { canTellBackend } from './engine.js';
import { installFused } from './fused.js';
import { installGradients } from './gradient-registry.js';
import { installTape } from './tape.js';

let isInstalled = false;

/** Installs the hooks that every backend of ours needs. Further calls do nothing. */
export function installHooks(): void {
  if (isInstalled) return;
  isInstalled = true;
  if (!canTellBackend()) return;
  installDispatch();
  installGradients();
  installTape();
  installBatchNorm();
  installFused();
  installAdam();
}

import type { KernelFunc } from '@tensorflow/tfjs-core';
import { installAdam } from '../gradients/adam.js';
import { notingInputs } from '../gradients/batch-norm.js';
import { notingAttrs } from '../gradients/fused.js';
import { installGradients } from '../gradients/install.js';
import type { NativeKernel } from '../kernels/kernel.js';

let isInstalled = false;

/** Installs the hooks that every backend of ours needs. Further calls do nothing. */
export function installHooks(): void {
  if (isInstalled) return;
  isInstalled = true;
  installGradients();
  installAdam();
}

/** What `bind` makes of `kernel`, with anything that a hook needs the kernel to note. */
export function bindWithHooks(
  kernel: NativeKernel,
  bind: (kernel: NativeKernel) => KernelFunc,
): KernelFunc {
  return notingInputs(kernel.name, bind(notingAttrs(kernel)));
}

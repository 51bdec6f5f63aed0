import type { KernelFunc } from '@tensorflow/tfjs-core';
import { installAdam } from '../gradients/adam.js';
import { notingInputs } from '../gradients/batch-norm.js';
import { notingAttrs } from '../gradients/fused.js';
import { installGradients } from '../gradients/install.js';
import type { NativeKernel } from '../kernels/kernel.js';

/** Installs the hooks that every backend of ours needs. */
export function installHooks(): void {
  installGradients('lanefold');
  installAdam('lanefold');
}

/** What `bind` makes of `kernel`, with anything that a hook needs the kernel to note. */
export function bindWithHooks(
  kernel: NativeKernel,
  bind: (kernel: NativeKernel) => KernelFunc,
): KernelFunc {
  return notingInputs(kernel.name, bind(notingAttrs(kernel)));
}

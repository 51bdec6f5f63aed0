/**
 * The ops of `tf.fused`, which every dense or convolutional layer runs, are custom ops that carry
 * the faults of TF.js's unfused gradients. Here each takes our gradient of the kernel that it extends.
 *
 * While a gradient is recorded, TF.js fuses a bias but never an activation.
 */
import { fused, type Tensor } from '@tensorflow/tfjs-core';
import { biasedGradient } from '../gradients/index.js';
import {
  type Invocation,
  internals,
  isOurBackendActive,
  runsCustomOps,
  wrapMethod,
} from './engine.js';
import { isAsAssumed } from './hook.js';

/** By the scope in which each op runs: its kernel, and the kernel which that extends. */
const OPS = new Map([
  ['fusedMatMul__op', ['_FusedMatMul', 'BatchMatMul']],
  ['fusedConv2d__op', ['FusedConv2D', 'Conv2D']],
  ['fusedDepthwiseConv2d__op', ['FusedDepthwiseConv2D', 'DepthwiseConv2dNative']],
]);

export function installFused(): void {
  const assumptions = {
    ...runsCustomOps,
    "tf.fused's ops name their scopes": () =>
      [fused.matMul, fused.conv2d, fused.depthwiseConv2d].every(({ name }) => OPS.has(name)),
  };
  if (!isAsAssumed(assumptions, "the ops of tf.fused keep TF.js's gradients")) return;

  const engine = internals();
  /** Of the op that is running. Only its kernel is told the attributes. */
  let running: { kernelName: string; attrs: object; shape: number[] } | undefined;

  function withOurGradient({ inputs, forwardFunc }: Invocation, [kernelName, plain]: string[]) {
    const noted = { kernelName, attrs: {}, shape: [] };
    return {
      inputs,
      forwardFunc(backend: object, save: (tensors: Tensor[]) => void): Tensor {
        running = noted;
        try {
          const value = forwardFunc?.(backend, () => {}) as Tensor;
          save(Object.values(inputs));
          return value;
        } finally {
          running = undefined;
        }
      },
      backwardsFunc: (dy: Tensor, saved: Tensor[]) => biasedGradient(plain, dy, saved, noted),
    };
  }

  wrapMethod('runKernelFunc', (run) => (invocation) => {
    if (running && invocation.kernelName === running.kernelName) {
      const output = run(invocation) as Tensor;
      Object.assign(running, { attrs: invocation.attrs, shape: output.shape });
      return output;
    }
    const isTapedCustomOp = invocation.forwardFunc && engine.isTapeOn() && isOurBackendActive();
    const kernels = isTapedCustomOp && OPS.get(engine.state.activeScope?.name ?? '');
    return run(kernels ? withOurGradient(invocation, kernels) : invocation);
  });
}

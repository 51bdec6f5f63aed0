import { reshape, sum, type Tensor } from '@tensorflow/tfjs-core';
import { convolutionGradients } from './convolutions.js';
import { einsumGradients } from './einsum.js';
import { elementwiseGradients } from './elementwise.js';
import { type Gradient, sumToShapeOf } from './gradient.js';
import { moveGradients } from './move.js';
import { normalizationGradients } from './normalization.js';
import { poolGradients } from './pools.js';
import { productGradients } from './products.js';
import { reduceGradients } from './reduce.js';

/** Ours, by the names of their kernels. */
export const gradients: ReadonlyMap<string, Gradient> = new Map(
  [
    ...einsumGradients,
    ...elementwiseGradients,
    ...moveGradients,
    ...normalizationGradients,
    ...poolGradients,
    ...productGradients,
    ...reduceGradients,
    ...convolutionGradients,
  ].map((gradient) => [gradient.kernelName, gradient]),
);

/**
 * Of a kernel of two operands, run with `attrs` for a result of `shape`, to which a bias may have
 * been added. The inputs are numbered.
 */
export function biasedGradient(
  kernelName: string,
  given: Tensor,
  [first, second, bias]: Tensor[],
  { attrs, shape }: { attrs: { dataFormat?: string }; shape: number[] },
): Record<string, () => Tensor> {
  const { gradFunc } = gradients.get(kernelName) as Gradient;
  // The op may have dropped a batch axis of 1 since the kernel ran, or split one up.
  const dy = reshape(given, shape);
  const slopes = Object.values(gradFunc(dy as never, [first, second] as never, attrs as never));
  const byChannel = attrs.dataFormat === 'NCHW' && bias?.rank === 1;
  return {
    0: slopes[0],
    1: slopes[1],
    2: () => sumToShapeOf(bias, byChannel ? sum(dy, [0, 2, 3]) : given),
  };
}

import { adamStep } from './adam.js';
import { aliasKernels } from './alias.js';
import { batchNorm } from './batch-norm.js';
import { binaryKernels } from './binary.js';
import { cast } from './cast.js';
import { complexKernels } from './complex.js';
import { compoundKernels } from './compound.js';
import { concatKernels } from './concat.js';
import { convKernels } from './conv.js';
import { einsum } from './einsum.js';
import { fillKernels } from './fill.js';
import { gather } from './gather.js';
import { generatorKernels } from './generate.js';
import { imageKernels } from './image.js';
import { integerMatMulKernels } from './integer-matmul.js';
import type { NativeKernel } from './kernel.js';
import { lrnKernels } from './lrn.js';
import { matMulKernels } from './matmul.js';
import { padKernels } from './pad.js';
import { pixelKernels } from './pixels.js';
import { poolKernels } from './pool.js';
import { rearrangeKernels } from './rearrange.js';
import { reduceKernels } from './reduce.js';
import { scanKernels } from './scan.js';
import { scatterKernels } from './scatter.js';
import { searchKernels } from './search.js';
import { segmentKernels } from './segment.js';
import { sliceKernels } from './slice.js';
import { softmaxKernels } from './softmax.js';
import { sparseKernels } from './sparse.js';
import { suppressionKernels } from './suppress.js';
import { topK } from './topk.js';
import { unaryKernels } from './unary.js';

const realKernels: readonly NativeKernel[] = [
  ...aliasKernels,
  cast,
  ...reduceKernels,
  ...sliceKernels,
  ...padKernels,
  ...concatKernels,
  gather,
  ...matMulKernels,
  ...scanKernels,
  ...softmaxKernels,
  ...segmentKernels,
  ...sparseKernels,
  topK,
  ...unaryKernels,
  ...binaryKernels,
  ...fillKernels,
  batchNorm,
  ...compoundKernels,
  ...convKernels,
  einsum,
  ...generatorKernels,
  ...imageKernels,
  ...pixelKernels,
  ...rearrangeKernels,
  ...scatterKernels,
  ...searchKernels,
  ...suppressionKernels,
  ...poolKernels,
  ...lrnKernels,
  adamStep,
];

/** Every kernel that we implement. Of two with one name, the earlier gets what the later declines. */
export const nativeKernels: readonly NativeKernel[] = [
  ...complexKernels(realKernels),
  ...integerMatMulKernels,
  ...realKernels,
];

import { aliasKernels } from './alias.js';
import { batchNorm } from './batch-norm.js';
import { binaryKernels } from './binary.js';
import { cast } from './cast.js';
import { compoundKernels } from './compound.js';
import { concatKernels } from './concat.js';
import { fillKernels } from './fill.js';
import { gather } from './gather.js';
import type { NativeKernel } from './kernel.js';
import { matMulKernels } from './matmul.js';
import { padKernels } from './pad.js';
import { reduceKernels } from './reduce.js';
import { scanKernels } from './scan.js';
import { segmentKernels } from './segment.js';
import { sliceKernels } from './slice.js';
import { softmaxKernels } from './softmax.js';
import { topK } from './topk.js';
import { transpose } from './transpose.js';
import { unaryKernels } from './unary.js';

/** The kernels whose commands are all in the guest. */
export const guestKernels: readonly NativeKernel[] = [
  ...aliasKernels,
  cast,
  ...reduceKernels,
  transpose,
  ...sliceKernels,
  ...padKernels,
  ...concatKernels,
  gather,
  ...matMulKernels,
  ...scanKernels,
  ...softmaxKernels,
  ...segmentKernels,
  topK,
  ...unaryKernels,
  ...binaryKernels,
  ...fillKernels,
  batchNorm,
  ...compoundKernels,
];

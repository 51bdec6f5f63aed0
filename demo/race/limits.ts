// Together these limits keep a race to about a gigabyte.
import { formatCount } from '../shared/format.js';
import { isCompound, type Op, type Reduction } from '../shared/reduction.js';
import { countOutputs, sizeOf } from '../shared/shape.js';

/** 128 MiB of input. Each backend holds a copy, and the stock ones transpose it into another. */
export const MAX_ELEMENTS = 2 ** 25;
/** The stock backends make these ops of several others, each with a result of the input's size. */
const MAX_COMPOSED_ELEMENTS = 2 ** 23;
/** Every output has an exact answer in float64, and a copy from each backend. */
const MAX_OUTPUTS = 2 ** 22;

export const maxElementsOf = (op: Op): number =>
  isCompound(op) ? MAX_COMPOSED_ELEMENTS : MAX_ELEMENTS;

export function findExcess({ op, shape, axes }: Reduction): string {
  if (isCompound(op) && sizeOf(shape) > MAX_COMPOSED_ELEMENTS) {
    const limit = `${formatCount(MAX_COMPOSED_ELEMENTS)} values`;
    return `The stock backends need many copies for ${op}, so its limit here is ${limit}.`;
  }
  const outputs = countOutputs(shape, axes);
  if (outputs <= MAX_OUTPUTS) return '';
  return `That leaves ${formatCount(outputs)} outputs; the limit here is ${formatCount(MAX_OUTPUTS)}.`;
}

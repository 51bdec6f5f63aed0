import { sizeOf } from '../common/shapes.js';
import { ARRAY_TYPES } from './dtypes.js';
import { engineFor } from './engine.js';
import { HeldTensor } from './held.js';
import { parseTensor } from './tensor.js';
import type { DTypeOf, Held, Input } from './types.js';
import { denseTensor } from './view.js';

/** Copies an input into the heap, once, so that the calls that it is given to copy nothing. */
export function hold<const X extends Input>(input: X): Held<DTypeOf<X>> {
  const who = 'hold';
  const x = parseTensor(who, input);
  const size = sizeOf(x.shape);
  const bytes = size * ARRAY_TYPES[x.dtype].BYTES_PER_ELEMENT;
  const isMasked = x.masks.length > 0;
  const engine = engineFor(who);
  const address = engine.begin().allocate(Math.max(bytes + (isMasked ? size : 0), 1));
  engine.end(who, address !== 0);
  const present = isMasked ? address + bytes : undefined;
  const held = new HeldTensor(
    { ...denseTensor(address, x.dtype, x.shape, present), isDates: x.isDates },
    engine.releaser(address),
  );
  try {
    engine.copy(who, x, { data: address, dtype: x.dtype }, present);
  } catch (error) {
    held.dispose();
    throw error;
  }
  return held as Held as Held<DTypeOf<X>>;
}

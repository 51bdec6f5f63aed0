// Seeded values, the same in every engine. The demo draws from them too.

/** Gives 24-bit fractions, from 0 up to 1. */
export type Random = () => number;

/**
 * A counter through MurmurHash3's finaliser. A linear generator would repeat its low bits at every
 * stride that is a power of two, and so down the columns of most tensors.
 */
export function seeded(seed: number): Random {
  let counter = Math.imul(seed, 0x632be5ab);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 8) / 2 ** 24;
  };
}

/** Values in [low, high). */
export function uniform(count: number, seed: number, low = 0, high = 1): Float32Array<ArrayBuffer> {
  const values = new Float32Array(count);
  const random = seeded(seed);
  for (let i = 0; i < count; i++) values[i] = low + (high - low) * random();
  return values;
}

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

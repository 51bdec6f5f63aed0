// From the RGBA that the libraries give to what was asked for.
import type { Rgba } from './codecs/format.js';

/** Keeps `channels` bytes of each pixel, overwriting `rgba`. Grey is the luma of BT.601. */
export function keepChannels(rgba: Rgba, channels: number): Uint8Array {
  const bytes = new Uint8Array(rgba.buffer, rgba.byteOffset, rgba.length);
  const { length } = bytes;
  if (channels === 3) {
    for (let from = 0, to = 0; from < length; from += 4, to += 3) {
      bytes[to] = bytes[from];
      bytes[to + 1] = bytes[from + 1];
      bytes[to + 2] = bytes[from + 2];
    }
  } else if (channels < 3) {
    for (let from = 0, to = 0; from < length; from += 4, to += channels) {
      const luma = 19595 * bytes[from] + 38470 * bytes[from + 1] + 7471 * bytes[from + 2];
      bytes[to] = (luma + 32768) >> 16;
      if (channels === 2) bytes[to + 1] = bytes[from + 3];
    }
  }
  return bytes.subarray(0, (length / 4) * channels);
}

export type Shape = [height: number, width: number, channels: number];

/** The means of squares whose side is `ratio`. Those at the right and the bottom may be smaller. */
export function shrink(
  pixels: Uint8Array,
  [height, width, channels]: Shape,
  ratio: number,
): [Uint8Array, Shape] {
  const [rows, columns] = [Math.ceil(height / ratio), Math.ceil(width / ratio)];
  const means = new Uint8Array(rows * columns * channels);
  let to = 0;
  for (let top = 0; top < height; top += ratio) {
    const bottom = Math.min(top + ratio, height);
    for (let left = 0; left < width; left += ratio) {
      const right = Math.min(left + ratio, width);
      for (let channel = 0; channel < channels; channel++) {
        let sum = 0;
        for (let y = top; y < bottom; y++) {
          for (let x = left; x < right; x++) sum += pixels[(y * width + x) * channels + channel];
        }
        means[to++] = Math.round(sum / ((bottom - top) * (right - left)));
      }
    }
  }
  return [means, [rows, columns, channels]];
}

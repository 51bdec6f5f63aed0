import { type Frame, GifReader } from 'omggif';
import { cutShort, type Format, type Rgba } from './format.js';

const TRAILER = 0x3b;
/** What becomes of a frame's rectangle before the next is drawn. */
const [CLEAR, RESTORE] = [2, 3];

/** The rows of a frame, in the order in which the file has them. */
function rowOrder({ height, interlaced }: Frame): number[] {
  const rows = Array.from({ length: height }, (_, row) => row);
  const passOf = (row: number): number => [8, 4, 2, 1].findIndex((step) => row % step === 0);
  return interlaced ? rows.sort((a, b) => passOf(a) - passOf(b)) : rows;
}

/** Draws each frame over those before it. What no frame covers is black. */
function composeFrames(reader: GifReader, count: number): Rgba {
  const { width, height } = reader;
  const size = width * height;
  const frames = new Uint32Array(count * size);
  const [canvas, layer] = [new Uint32Array(size), new Uint32Array(size)];
  for (let index = 0; index < count; index++) {
    const frame = reader.frameInfo(index);
    if (frame.x + frame.width > width || frame.y + frame.height > height) {
      throw new Error(`frame ${index} lies outside the picture`);
    }
    const rows = rowOrder(frame);
    // omggif misplaces the rows of an interlaced frame that has fewer than five.
    frame.interlaced = false;
    reader.decodeAndBlitFrameRGBA(index, new Uint8Array(layer.fill(0).buffer));

    const shown = frames.subarray(index * size, (index + 1) * size);
    shown.set(canvas);
    const startOf = (row: number): number => (frame.y + row) * width + frame.x;
    for (const [stored, row] of rows.entries()) {
      const [from, to] = [startOf(stored), startOf(row)];
      for (let x = 0; x < frame.width; x++) shown[to + x] = layer[from + x] || shown[to + x];
    }
    if (frame.disposal !== RESTORE) canvas.set(shown);
    if (frame.disposal !== CLEAR) continue;
    for (const start of rows.map(startOf)) canvas.fill(0, start, start + frame.width);
  }
  return new Uint8Array(frames.buffer);
}

export const GIF: Format = {
  name: 'GIF',
  signature: 'GIF8',
  open(file, { isAnimated }) {
    let reader: GifReader;
    try {
      reader = new GifReader(file);
    } catch (error) {
      throw file.at(-1) === TRAILER ? error : cutShort();
    }
    const count = reader.numFrames();
    const last = count > 0 && reader.frameInfo(count - 1);
    if (!last || !file.includes(TRAILER, last.data_offset + last.data_length)) throw cutShort();
    const frames = isAnimated ? count : 1;
    const { width, height } = reader;
    return { width, height, frames, channels: 3, decode: () => composeFrames(reader, frames) };
  },
};

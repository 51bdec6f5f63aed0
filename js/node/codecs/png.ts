// LodePNG decodes. It would choose the channels of a file that it wrote, so fast-png encodes.
import { decode } from '@cwasm/lodepng';
import { encode, type PngEncoderOptions } from 'fast-png';
import { cutShort, type Format, type Raster } from './format.js';

const PALETTE = 3;
/** By the header's colour type. */
const CHANNELS: Record<number, number> = { 0: 1, 2: 3, [PALETTE]: 3, 4: 2, 6: 4 };

function chunkNames(file: Buffer): Set<string> {
  const names = new Set<string>();
  for (let at = 8; at + 12 <= file.length && !names.has('IEND'); at += 12 + file.readUInt32BE(at)) {
    names.add(file.toString('latin1', at + 4, at + 8));
  }
  return names;
}

export const PNG: Format = {
  name: 'PNG',
  signature: '\x89PNG\r\n\x1a\n',
  open(file) {
    const chunks = chunkNames(file);
    if (chunks.has('CgBI')) throw new Error("it is in Apple's own variant of the format");
    const colorType = file[25];
    return {
      width: file.readUInt32BE(16),
      height: file.readUInt32BE(20),
      channels: colorType === PALETTE && chunks.has('tRNS') ? 4 : CHANNELS[colorType],
      decode() {
        if (!chunks.has('IEND')) throw cutShort();
        try {
          return decode(file).data;
        } catch (cause) {
          throw new Error('it is damaged', { cause });
        }
      },
    };
  },
};

/** @param level zlib's, from 0 to 9. */
export function encodePng(raster: Raster, level: number): Uint8Array {
  return encode(raster, { zlib: { level } } as PngEncoderOptions);
}

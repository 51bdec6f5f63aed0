import { decode } from 'bmp-ts';
import { cutShort, type Format } from './format.js';

const FILE_HEADER_BYTES = 14;
const SMALLEST_INFO_BYTES = 40;

/** Whether the palette, which lies between the headers and the pixels, has only greys. */
function isGrey(file: Buffer): boolean {
  const palette = file.subarray(FILE_HEADER_BYTES + file.readUInt32LE(14), file.readUInt32LE(10));
  return palette.every((value, i) => i % 4 === 3 || value === palette[i - (i % 4)]);
}

export const BMP: Format = {
  name: 'BMP',
  signature: 'BM',
  open(file) {
    if (file.readUInt32LE(14) < SMALLEST_INFO_BYTES) throw new Error("it has OS/2's header");
    const bits = file.readUInt16LE(28);
    const colors = bits === 8 && isGrey(file) ? 1 : 3;
    return {
      width: file.readInt32LE(18),
      // It is negative if the top row comes first.
      height: Math.abs(file.readInt32LE(22)),
      channels: bits === 32 ? 4 : colors,
      decode() {
        // bmp-ts checks the length only of pixels that are not compressed.
        const isRunLength = [1, 2].includes(file.readUInt32LE(30));
        const end = file.readUInt32LE(10) + file.readUInt32LE(34);
        if (isRunLength && end > file.length) throw cutShort();
        const { data } = decode(file, { toRGBA: true, maxResolutionInMP: Infinity });
        // A file with no alpha comes out as wholly transparent.
        let hasAlpha = false;
        for (let i = 3; i < data.length && bits >= 16; i += 4) hasAlpha ||= data[i] !== 0;
        for (let i = 3; i < data.length && !hasAlpha; i += 4) data[i] = 255;
        return data;
      },
    };
  },
};

// LodePNG decodes. It would choose the channels of a file that it wrote, so fast-png encodes.
import lodeBytes from '@cwasm/lodepng/lodepng.wasm?bytes';
import { encode, type PngEncoderOptions } from 'fast-png';
import { Codec } from './codec.js';
import { cutShort, type Format, type Raster, type Rgba } from './format.js';

const PALETTE = 3;
/** By the header's colour type. */
const CHANNELS: Record<number, number> = { 0: 1, 2: 3, [PALETTE]: 3, 4: 2, 6: 4 };

interface LodePng {
  memory: WebAssembly.Memory;
  malloc(bytes: number): number;
  free(address: number): void;
  /** The first three are where it writes the pixels' address and the sides. Zero means success. */
  lodepng_decode32(pixels: number, width: number, height: number, at: number, size: number): number;
}

/** LodePNG's code for a failed allocation. */
const NO_MEMORY = 83;

// The package's own wrapper has one instance, whose memory it could never give back.
const lodePng = new Codec(lodeBytes, (link) => link().exports as unknown as LodePng);

function decode(file: Buffer): Rgba {
  return lodePng.run(({ memory, malloc, free, lodepng_decode32 }) => {
    const results = malloc(12 + file.length) >>> 0;
    if (results) new Uint8Array(memory.buffer).set(file, results + 12);
    const code = results
      ? lodepng_decode32(results, results + 4, results + 8, results + 12, file.length)
      : NO_MEMORY;
    if (code === NO_MEMORY) throw new Error('there is not enough memory for it');
    if (code) throw new Error(`it is damaged (LodePNG's error ${code})`);
    const [address, width, height] = new Uint32Array(memory.buffer, results, 3);
    const rgba = new Uint8Array(memory.buffer, address, 4 * width * height).slice();
    free(address);
    free(results);
    return rgba;
  });
}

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
        return decode(file);
      },
    };
  },
};

/** @param level zlib's, from 0 to 9. */
export function encodePng(raster: Raster, level: number): Uint8Array {
  return encode(raster, { zlib: { level } } as PngEncoderOptions);
}

// LodePNG decodes. It would choose the channels of a file that it wrote, so fast-png encodes.
import lodeBytes from '@cwasm/lodepng/lodepng.wasm?bytes';
import { encode, type PngEncoderOptions } from 'fast-png';
import { Codec } from './codec.js';
import { cutShort, type Format, type Raster, type Rgba } from './format.js';

const SIGNATURE = '\x89PNG\r\n\x1a\n';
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

interface Chunk {
  name: string;
  bytes: Buffer;
}

function chunksOf(file: Buffer): Chunk[] {
  const chunks: Chunk[] = [];
  for (let at = SIGNATURE.length; at + 12 <= file.length && chunks.at(-1)?.name !== 'IEND'; ) {
    const bytes = file.subarray(at, at + 12 + file.readUInt32BE(at));
    chunks.push({ name: bytes.toString('latin1', 4, 8), bytes });
    at += bytes.length;
  }
  return chunks;
}

export const PNG: Format = {
  name: 'PNG',
  signature: SIGNATURE,
  open(file) {
    const chunks = chunksOf(file);
    const has = (wanted: string): boolean => chunks.some(({ name }) => name === wanted);
    if (has('CgBI')) throw new Error("it is in Apple's own variant of the format");
    const colorType = file[25];
    return {
      width: file.readUInt32BE(16),
      height: file.readUInt32BE(20),
      channels: colorType === PALETTE && has('tRNS') ? 4 : CHANNELS[colorType],
      decode() {
        if (!has('IEND')) throw cutShort();
        // LodePNG would refuse a file for a flaw in its metadata, of which libpng only warns. A name
        // starts with a capital if the pixels need that chunk.
        const needed = chunks.filter(
          ({ name }) => /^[A-Z]/.test(name) || (name === 'tRNS' && colorType <= PALETTE),
        );
        const signature = file.subarray(0, SIGNATURE.length);
        return decode(Buffer.concat([signature, ...needed.map(({ bytes }) => bytes)]));
      },
    };
  },
};

/** @param level zlib's, from 0 to 9. */
export function encodePng(raster: Raster, level: number): Uint8Array {
  return encode(raster, { zlib: { level } } as PngEncoderOptions);
}

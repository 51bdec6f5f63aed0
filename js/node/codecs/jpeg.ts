// MozJPEG, a fork of libjpeg-turbo. Its wrapper cannot convert CMYK, which jpeg-js does.
import decoderGlue, { type MozJPEGModule as Decoder } from '@jsquash/jpeg/codec/dec/mozjpeg_dec.js';
import decoderBytes from '@jsquash/jpeg/codec/dec/mozjpeg_dec.wasm?bytes';
import encoderGlue, { type MozJPEGModule as Encoder } from '@jsquash/jpeg/codec/enc/mozjpeg_enc.js';
import encoderBytes from '@jsquash/jpeg/codec/enc/mozjpeg_enc.wasm?bytes';
import { defaultOptions } from '@jsquash/jpeg/meta.js';
import { decode as decodeInJavaScript } from 'jpeg-js';
import { Codec } from './codec.js';
import { cutShort, type Format, type Raster, type Rgba } from './format.js';

const START_OF_SCAN = 0xda;
const END_OF_IMAGE = Buffer.of(0xff, 0xd9);
const isStartOfFrame = (marker: number): boolean =>
  marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);

/** What MozJPEG has printed during the last job. */
let messages: string[] = [];

/** Gives a function that runs a job in one of MozJPEG's two binaries. */
function runnerOf<Exports>(
  glue: (options: object) => Promise<Exports>,
  bytes: Uint8Array<ArrayBuffer>,
): <Result>(job: (exports: Exports) => Result) => Result {
  const codec = new Codec(bytes, (link) => {
    const options = {
      printErr: (message: string) => messages.push(message),
      instantiateWasm(imports: WebAssembly.Imports, done: (instance: unknown) => void) {
        const instance = link(imports);
        done(instance);
        return instance.exports;
      },
    };
    // Given an instance at once, the glue has added the exports to its options when it returns.
    glue(options);
    return options as Exports;
  });
  return (job) => {
    messages = [];
    try {
      return codec.run(job);
    } catch (cause) {
      throw new Error(messages.at(-1) ?? (cause as Error).message, { cause });
    }
  };
}

const runDecoder = runnerOf<Decoder>(decoderGlue, decoderBytes);
const runEncoder = runnerOf<Encoder>(encoderGlue, encoderBytes);

/** Where the frame's header and the first scan start. Skipping whole segments passes by thumbnails. */
function findSegments(file: Buffer): { frame: number; scan: number } {
  let frame: number | undefined;
  for (let at = 2; ; ) {
    at = file.indexOf(0xff, at);
    if (at < 0 || at + 4 > file.length) throw cutShort();
    const marker = file[at + 1];
    if (marker === START_OF_SCAN) {
      if (frame === undefined) throw new Error('it has no frame header');
      return { frame, scan: at };
    }
    if (isStartOfFrame(marker)) frame ??= at;
    const hasLength = marker >= 0xc0 && marker < 0xff && !(marker >= 0xd0 && marker <= 0xd9);
    at += hasLength ? 2 + file.readUInt16BE(at + 2) : 1;
  }
}

function decodeCmyk(file: Buffer): Rgba {
  const unlimited = { maxResolutionInMP: Infinity, maxMemoryUsageInMB: Infinity };
  return decodeInJavaScript(file, { useTArray: true, ...unlimited }).data;
}

function decode(file: Buffer, recovers = false): Rgba {
  const image = runDecoder((mozjpeg) => mozjpeg.decode(file as Buffer<ArrayBuffer>, false));
  // It fills in what is missing, and only warns. Stray bytes between segments do no harm.
  const damage = messages.find((text) => /^(Premature|Corrupt(?!.*extraneous))/.test(text));
  if (damage && !recovers) throw new Error(damage);
  return (image as ImageData).data;
}

export const JPEG: Format = {
  name: 'JPEG',
  signature: '\xff\xd8\xff',
  open(file, { recovers }) {
    const { frame, scan } = findSegments(file);
    const components = file[frame + 9];
    return {
      height: file.readUInt16BE(frame + 5),
      width: file.readUInt16BE(frame + 7),
      channels: components === 1 ? 1 : 3,
      decode() {
        if (!recovers && !file.includes(END_OF_IMAGE, scan)) throw cutShort();
        return components === 4 ? decodeCmyk(file) : decode(file, recovers);
      },
    };
  },
};

export interface JpegOptions {
  quality: number;
  progressive: boolean;
  chromaDownsampling: boolean;
  densityUnit: 'in' | 'cm';
  xDensity: number;
  yDensity: number;
  xmpMetadata: string;
}

/** The length of the file's first marker and its JFIF segment, which ends with the densities. */
const JFIF_END = 20;

function xmpSegment(text: string): Buffer {
  const segment = Buffer.from(`....http://ns.adobe.com/xap/1.0/\0${text}`);
  if (segment.length - 2 > 0xffff) throw new RangeError('encodeJpeg: xmpMetadata is over 64 KB');
  segment.writeUInt16BE(0xffe1);
  segment.writeUInt16BE(segment.length - 2, 2);
  return segment;
}

/** Takes one channel or three. */
export function encodeJpeg(raster: Raster, options: JpegOptions): Uint8Array {
  const { width, height, channels, data } = raster;
  const rgba = new Uint8Array(4 * width * height);
  const step = channels === 1 ? 0 : 1;
  for (let from = 0, to = 0; to < rgba.length; from += channels, to += 4) {
    rgba[to] = data[from];
    rgba[to + 1] = data[from + step];
    rgba[to + 2] = data[from + 2 * step];
  }
  const settings = {
    ...defaultOptions,
    quality: options.quality,
    progressive: options.progressive,
    // This keeps the tables within eight bits, but would also turn `progressive` off.
    baseline: !options.progressive,
    color_space: channels === 1 ? 1 : 3,
    // The standard's tables, so that a quality means what it does to libjpeg.
    quant_table: 0,
    auto_subsample: false,
    chroma_subsample: options.chromaDownsampling && channels === 3 ? 2 : 1,
  };
  const file = runEncoder((mozjpeg) => mozjpeg.encode(rgba, width, height, settings));
  const head = Buffer.from(file.subarray(0, JFIF_END));
  head[13] = options.densityUnit === 'in' ? 1 : 2;
  head.writeUInt16BE(options.xDensity, 14);
  head.writeUInt16BE(options.yDensity, 16);
  const metadata = options.xmpMetadata ? [xmpSegment(options.xmpMetadata)] : [];
  return new Uint8Array(Buffer.concat([head, ...metadata, file.subarray(JFIF_END)]));
}

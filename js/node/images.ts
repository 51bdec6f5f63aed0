// The picture functions of `tf.node`. Whatever this file exports becomes one of them.
import { engine, type Tensor, type Tensor3D, type Tensor4D, tensor } from '@tensorflow/tfjs';
import { badOption, classOf, describe, parseChoice } from '../common/options.js';
import { LanefoldBackend } from '../tfjs/backend/backend.js';
import type { DecodeOptions, Raster } from './codecs/format.js';
import { keepChannels, type Shape, shrink } from './pixels.js';

/** More than a 108-megapixel camera's. With four channels of int32 they fill half of the heap. */
const MAX_PIXELS = 2 ** 27;

const codecs = (): typeof import('./codecs/index.js') => require('./codecs/index.js');

function checkOneOf(who: string, name: string, value: number, choices: number[]): void {
  if (!choices.includes(value)) throw badOption(who, name, `one of ${choices.join(', ')}`, value);
}

function checkWithin(who: string, name: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw badOption(who, name, `an integer from ${least} to ${most}`, value);
}

function checkDtype(who: string, dtype: string): void {
  if (dtype !== 'int32') throw badOption(who, 'dtype', "'int32'", dtype);
}

function toBuffer(who: string, contents: unknown): Buffer {
  if (ArrayBuffer.isView(contents)) {
    return Buffer.from(contents.buffer, contents.byteOffset, contents.byteLength);
  }
  if (classOf(contents) === 'ArrayBuffer') return Buffer.from(contents as ArrayBuffer);
  throw new TypeError(`${who}: expected the bytes of a file, got ${describe(contents)}`);
}

interface Decoded {
  pixels: Uint8Array;
  shape: Shape;
  frames?: number;
}

/** As in TensorFlow, a file's first bytes tell its format, whichever function it is given to. */
function decode(who: string, contents: unknown, channels: number, options: DecodeOptions): Decoded {
  const file = toBuffer(who, contents);
  checkOneOf(who, 'channels', channels, [0, 1, 3, 4]);
  const start = file.toString('latin1', 0, 12);
  const format = codecs().FORMATS.find(({ signature }) => start.startsWith(signature));
  if (!format) {
    const shown = JSON.stringify(start.replace(/[^ -~]/g, '.'));
    const got = start ? `an unsupported image type that starts with ${shown}` : 'an empty file';
    throw new Error(`${who}: Expected image (BMP, JPEG, PNG, or GIF), but got ${got}`);
  }
  try {
    const opened = format.open(file, options);
    const { width, height, frames } = opened;
    const count = width * height * (frames ?? 1);
    if (count <= 0 || count > MAX_PIXELS) {
      const size = [width, height, frames].filter((side) => side !== undefined).join(' × ');
      throw new Error(`it claims ${size} pixels, and there must be from 1 to ${MAX_PIXELS}`);
    }
    // tfjs-node gives a GIF three channels, whatever was asked for.
    const kept = (!frames && channels) || opened.channels;
    return { pixels: keepChannels(opened.decode(), kept), shape: [height, width, kept], frames };
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const isPastEnd = code === 'ERR_OUT_OF_RANGE' || code === 'ERR_BUFFER_OUT_OF_BOUNDS';
    const problem = isPastEnd ? 'it is cut short' : message;
    throw new Error(`${who}: cannot decode this ${format.name}: ${problem}`, { cause });
  }
}

function toTensor<T extends Tensor>(pixels: Uint8Array, shape: number[]): T {
  // Our backend widens the bytes as it copies them, which spares an array four times their size.
  if (!(engine().backend instanceof LanefoldBackend)) return tensor(pixels, shape, 'int32') as T;
  return engine().makeTensor(pixels, shape, 'int32') as T;
}

function decodeStill(who: string, contents: Uint8Array, channels: number): Tensor3D {
  const { pixels, shape } = decode(who, contents, channels, {});
  return toTensor(pixels, shape);
}

/**
 * Decodes a BMP, JPEG or PNG to int32 `[height, width, channels]`, and a GIF to
 * `[frames, height, width, 3]`.
 *
 * @param channels 1 for grey, 3 for RGB, 4 for RGBA, or 0 for those that the file has.
 * @param expandAnimations If false, a GIF gives its first frame, as `[height, width, 3]`.
 */
export function decodeImage(
  contents: Uint8Array,
  channels = 0,
  dtype = 'int32',
  expandAnimations = true,
): Tensor3D | Tensor4D {
  checkDtype('decodeImage', dtype);
  const options = { isAnimated: expandAnimations };
  const { pixels, shape, frames } = decode('decodeImage', contents, channels, options);
  return toTensor(pixels, frames && expandAnimations ? [frames, ...shape] : shape);
}

/**
 * As `decodeImage`. The arguments whose names start with an underscore have no effect.
 *
 * @param ratio By how much each side is divided: 1, 2, 4 or 8.
 * @param tryRecoverTruncated Whether a file that is cut short gives what it has, and not an error.
 */
export function decodeJpeg(
  contents: Uint8Array,
  channels = 0,
  ratio = 1,
  _fancyUpscaling = true,
  tryRecoverTruncated = false,
  _acceptableFraction = 1,
  _dctMethod = '',
): Tensor3D {
  checkOneOf('decodeJpeg', 'ratio', ratio, [1, 2, 4, 8]);
  const options = { recovers: tryRecoverTruncated };
  const { pixels, shape } = decode('decodeJpeg', contents, channels, options);
  return ratio === 1 ? toTensor(pixels, shape) : toTensor(...shrink(pixels, shape, ratio));
}

/** As `decodeImage`. A sample of 16 bits gives its high byte. */
export function decodePng(contents: Uint8Array, channels = 0, dtype = 'int32'): Tensor3D {
  checkDtype('decodePng', dtype);
  return decodeStill('decodePng', contents, channels);
}

/** As `decodeImage`. */
export function decodeBmp(contents: Uint8Array, channels = 0): Tensor3D {
  return decodeStill('decodeBmp', contents, channels);
}

/** Gives int32 `[frames, height, width, 3]`. */
export function decodeGif(contents: Uint8Array): Tensor4D {
  const { pixels, shape, frames = 1 } = decode('decodeGif', contents, 3, { isAnimated: true });
  return toTensor(pixels, [frames, ...shape]);
}

/** Fractions are dropped, and values are held to the range from 0 to 255. */
async function toRaster(who: string, image: Tensor3D, allowed: number[]): Promise<Raster> {
  const { shape, dtype } = Object(image) as Partial<Tensor>;
  const isNumeric = dtype === 'int32' || dtype === 'float32' || dtype === 'bool';
  if (!isNumeric || shape?.length !== 3 || image.size === 0 || !allowed.includes(shape[2])) {
    const got = dtype ? `${dtype} [${shape?.join(', ')}]` : describe(image);
    const expected = `a tensor of numbers, [height, width, ${allowed.join(' or ')}]`;
    throw new TypeError(`${who}: expected ${expected}, got ${got}`);
  }
  const values = await image.data();
  const data = new Uint8Array(values.length);
  for (let i = 0; i < data.length; i++) data[i] = Math.min(Math.max(values[i], 0), 255);
  return { height: shape[0], width: shape[1], channels: shape[2], data };
}

/**
 * Encodes `[height, width, 1 or 3]`, with values from 0 to 255. The size is always optimised.
 *
 * @param format If it is given, the channels must be its own.
 */
export async function encodeJpeg(
  image: Tensor3D,
  format: '' | 'grayscale' | 'rgb' = '',
  quality = 95,
  progressive = false,
  _optimizeSize = false,
  chromaDownsampling = true,
  densityUnit: 'in' | 'cm' = 'in',
  xDensity = 300,
  yDensity = 300,
  xmpMetadata = '',
): Promise<Uint8Array> {
  const who = 'encodeJpeg';
  parseChoice(who, 'format', format, ['', 'grayscale', 'rgb']);
  parseChoice(who, 'densityUnit', densityUnit, ['in', 'cm']);
  checkWithin(who, 'quality', quality, 0, 100);
  checkWithin(who, 'xDensity', xDensity, 0, 0xffff);
  checkWithin(who, 'yDensity', yDensity, 0, 0xffff);
  const raster = await toRaster(who, image, { '': [1, 3], grayscale: [1], rgb: [3] }[format]);
  const metadata = { densityUnit, xDensity, yDensity, xmpMetadata };
  return codecs().encodeJpeg(raster, { quality, progressive, chromaDownsampling, ...metadata });
}

/**
 * Encodes `[height, width, 1 to 4]`, with values from 0 to 255.
 *
 * @param compression zlib's level, from 0 to 9; or -1 for its default.
 */
export async function encodePng(image: Tensor3D, compression = 1): Promise<Uint8Array> {
  checkWithin('encodePng', 'compression', compression, -1, 9);
  const raster = await toRaster('encodePng', image, [1, 2, 3, 4]);
  return codecs().encodePng(raster, compression === -1 ? 6 : compression);
}

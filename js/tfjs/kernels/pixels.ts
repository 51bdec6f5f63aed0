// The kernels of `tf.browser`. They ask of a canvas only what TF.js's own code does, so that its
// look-alikes in Node serve too.
import type { DrawAttrs, FromPixelsAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { runPackPixels, runUnpackPixels } from '../commands.js';
import type { NativeKernel } from './kernel.js';

type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

/** Whatever `fromPixels` takes. TF.js has checked that it is one of its kinds. */
export interface Picture {
  readonly width: number;
  readonly height: number;
  readonly data?: Uint8Array | Uint8ClampedArray;
  getContext?(type: '2d'): Context | null;
}

export const sidesOf = (picture: Picture): [height: number, width: number] =>
  globalThis.HTMLVideoElement && picture instanceof HTMLVideoElement
    ? [picture.videoHeight, picture.videoWidth]
    : [picture.height, picture.width];

/** The pixels of a picture that holds them in an array. */
export const arrayOf = ({ data, getContext }: Picture): Picture['data'] =>
  data instanceof Uint8Array || (!getContext && ArrayBuffer.isView(data)) ? data : undefined;

let spareContext: Context | undefined;

function readByDrawing(source: CanvasImageSource, width: number, height: number) {
  const context =
    spareContext ??
    ((globalThis.document?.createElement('canvas') ?? new OffscreenCanvas(1, 1)).getContext('2d', {
      willReadFrequently: true,
    }) as Context);
  // In Firefox a foreign picture taints a canvas for good, so one that has thrown is dropped.
  spareContext = undefined;
  Object.assign(context.canvas, { width, height });
  context.drawImage(source, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  spareContext = context;
  return data;
}

/** A picture's RGBA bytes. */
export function bytesOf(picture: Picture): Uint8Array | Uint8ClampedArray {
  const [height, width] = sidesOf(picture);
  return (
    arrayOf(picture) ??
    picture.getContext?.('2d')?.getImageData(0, 0, width, height).data ??
    readByDrawing(picture as CanvasImageSource, width, height)
  );
}

const fromPixels: NativeKernel<{ pixels: Picture }, FromPixelsAttrs> = {
  name: 'FromPixels',
  run(call, { pixels: picture }, { numChannels: channels }) {
    const [height, width] = sidesOf(picture);
    const bytes = bytesOf(picture);
    const needed = 4 * width * height;
    // TF.js lets spare bytes pass, unless all four channels are asked for.
    if (bytes.length < needed || (bytes.length > needed && channels === 4)) {
      throw new RangeError(
        `fromPixels: ${width}×${height} RGBA pixels should have ${needed} values but have ${bytes.length}`,
      );
    }
    const output = call.output([height, width, channels], 'int32');
    const pixels = call.temporary([height, width], 'int32');
    call.bytesOf(pixels).set(bytes.length > needed ? bytes.subarray(0, needed) : bytes);
    runUnpackPixels(call, { channels, pixels, output });
    return output.tensor;
  },
};

const lastDrawn = new WeakMap<object, Uint8ClampedArray<ArrayBuffer>>();

/** A new array takes longer than all the rest of a draw, but a look-alike may keep the one it gets. */
function arrayFor(canvas: object, length: number): Uint8ClampedArray<ArrayBuffer> {
  const last = lastDrawn.get(canvas);
  const bytes = last?.length === length ? last : new Uint8ClampedArray(length);
  if (canvas instanceof EventTarget) lastDrawn.set(canvas, bytes);
  return bytes;
}

/** The errors are worded as the cpu backend's. */
const draw: NativeKernel<{ image: TensorInfo }, DrawAttrs> = {
  name: 'Draw',
  run(call, { image }, { canvas, options }) {
    const { contextType, contextAttributes } = options?.contextOptions ?? {};
    if (contextType && contextType !== '2d') {
      throw new Error(`Context type ${contextType} is not supported by the CPU backend.`);
    }
    const context = canvas.getContext('2d', contextAttributes || {}) as Context | null;
    if (!context) throw new Error('Could not get the context with 2d type.');

    const [height, width, channels = 1] = image.shape;
    const alpha = Math.round(255 * (options?.imageOptions?.alpha || 1));
    if (Number.isNaN(alpha)) throw new TypeError('draw: alpha must be a number from 0 to 1');
    const input = call.input(image);
    const pixels = call.temporary([height, width], 'int32');
    try {
      runPackPixels(call, { channels, alpha, input, pixels });
    } catch (error) {
      const top = image.dtype === 'float32' ? 1 : 255;
      const stray = call.read(input).find((value) => value < 0 || value > top);
      if (stray === undefined) throw error;
      throw new Error(
        `Tensor values for a ${image.dtype} Tensor must be in the range [0 - ${top}] but encountered ${stray}.`,
      );
    }
    // An ImageData refuses shared memory.
    const bytes = arrayFor(canvas, 4 * pixels.size);
    bytes.set(call.bytesOf(pixels));
    Object.assign(canvas, { width, height });
    context.putImageData(new ImageData(bytes, width, height), 0, 0);
    return [];
  },
};

export const pixelKernels = [fromPixels, draw];

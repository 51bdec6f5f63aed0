import {
  backend_util,
  type CropAndResizeAttrs,
  type ResizeBilinearAttrs,
  type RotateWithOffsetAttrs,
  type TensorInfo,
  type TransformAttrs,
} from '@tensorflow/tfjs-core';
import { parseChoice } from '../../common/options.js';
import { show, sizeOf } from '../../common/shapes.js';
import type { Call, Output } from '../call.js';
import { flat, type Operand } from '../command-writer.js';
import {
  type Alignment,
  type Interpolation,
  runCropAndResize,
  runFill,
  runResize,
  runResizeGradient,
  runRotate,
  runTransform,
} from '../commands.js';
import type { HeapDtype } from '../dtypes.js';
import { checkCounts } from './axis-lists.js';
import type { NativeKernel } from './kernel.js';

const INTERPOLATIONS = ['nearest', 'bilinear'] as const;
const FILL_MODES = ['constant', 'reflect', 'wrap', 'nearest'] as const;
/** The fourth channel of a fill that is given as red, green and blue. */
const OPAQUE = 255;

export function checkImages(op: string, { shape }: TensorInfo): void {
  if (shape.length === 4) return;
  throw new RangeError(`${op}: images must have rank 4, got shape ${show(shape)}`);
}

/** Room for `batch` images of `size`, to be sampled from `images`. */
function sampledFrom(
  call: Call,
  images: TensorInfo,
  batch: number,
  size: readonly number[],
  dtype: HeapDtype = 'float32',
): Output {
  checkImages(call.op, images);
  checkCounts(call.op, 'size', size, 2);
  const [, height, width, channels] = images.shape;
  const output = call.output([batch, size[0], size[1], channels], dtype);
  if (output.size === 0 || sizeOf(images.shape) > 0) return output;
  const empty = `${images.shape[0]} images of ${height}×${width}`;
  throw new RangeError(`${call.op}: cannot make ${size[0]}×${size[1]} pixels from ${empty}`);
}

/** Pixels to be mixed. Int32, as `fromPixels` gives, is converted only where it is sampled. */
function numericInput(call: Call, images: TensorInfo): Operand {
  return call.input(images, images.dtype === 'int32' ? 'int32' : 'float32');
}

function alignmentOf(op: string, attrs: ResizeBilinearAttrs): Alignment {
  if (!attrs.alignCorners) return attrs.halfPixelCenters ? 'halfPixel' : 'firstPixel';
  if (!attrs.halfPixelCenters) return 'corners';
  throw new RangeError(`${op}: alignCorners and halfPixelCenters cannot both be true`);
}

function resizeKernels(name: string, interpolation: Interpolation): NativeKernel[] {
  const resize: NativeKernel<{ images: TensorInfo }, ResizeBilinearAttrs> = {
    name,
    run(call, { images }, attrs) {
      const alignment = alignmentOf(call.op, attrs);
      const dtype = interpolation === 'nearest' ? call.dtypeOf(images) : 'float32';
      const { shape } = images;
      const { size } = attrs;
      const isSame = shape.length === 4 && size[0] === shape[1] && size[1] === shape[2];
      if (isSame && images.dtype === dtype) return call.alias(images, shape);
      const output = sampledFrom(call, images, shape[0], size, dtype);
      const input = interpolation === 'nearest' ? call.input(images) : numericInput(call, images);
      runResize(call, { interpolation, alignment, input, output });
      return output.tensor;
    },
  };
  const gradient: NativeKernel<{ images: TensorInfo; dy: TensorInfo }, ResizeBilinearAttrs> = {
    name: `${name}Grad`,
    run(call, { images, dy }, attrs) {
      checkImages(call.op, images);
      checkImages(call.op, dy);
      if (dy.shape[0] !== images.shape[0] || dy.shape[3] !== images.shape[3]) {
        const shapes = `${show(dy.shape)} is not that of a resize of ${show(images.shape)}`;
        throw new RangeError(`${call.op}: the shape of dy, ${shapes}`);
      }
      const alignment = alignmentOf(call.op, attrs);
      const inputGradient = call.output(images.shape, 'float32');
      if (inputGradient.size === 0 || sizeOf(dy.shape) === 0) {
        runFill(call, { bits: 0, output: flat(inputGradient) });
      } else {
        const outputGradient = call.input(dy, 'float32');
        runResizeGradient(call, { interpolation, alignment, outputGradient, inputGradient });
      }
      return inputGradient.tensor;
    },
  };
  return [resize, gradient];
}

type CropInputs = Record<'image' | 'boxes' | 'boxInd', TensorInfo>;

const cropAndResize: NativeKernel<CropInputs, CropAndResizeAttrs> = {
  name: 'CropAndResize',
  run(call, { image, boxes, boxInd }, { cropSize, method, extrapolationValue }) {
    const count = sizeOf(boxInd.shape);
    if (sizeOf(boxes.shape) !== 4 * count) {
      throw new RangeError(
        `${call.op}: boxes of shape ${show(boxes.shape)} are not ${count} boxes`,
      );
    }
    const output = sampledFrom(call, image, count, cropSize);
    runCropAndResize(call, {
      interpolation: parseChoice(call.op, 'method', method, INTERPOLATIONS),
      fill: extrapolationValue,
      input: numericInput(call, image),
      boxes: call.input(boxes, 'float32'),
      boxImages: call.input(boxInd, 'int32'),
      output,
    });
    return output.tensor;
  },
};

const transform: NativeKernel<{ image: TensorInfo; transforms: TensorInfo }, TransformAttrs> = {
  name: 'Transform',
  run(call, { image, transforms }, { interpolation, fillMode, fillValue, outputShape }) {
    const [batch, height, width] = image.shape;
    const output = sampledFrom(call, image, batch, outputShape ?? [height, width]);
    if (![8, 8 * batch].includes(sizeOf(transforms.shape))) {
      const shapes = `${show(transforms.shape)}, is not [1, 8] or [${batch}, 8]`;
      throw new RangeError(`${call.op}: the shape of transforms, ${shapes}`);
    }
    runTransform(call, {
      interpolation: parseChoice(call.op, 'interpolation', interpolation, INTERPOLATIONS),
      beyond: parseChoice(call.op, 'fillMode', fillMode, FILL_MODES),
      fill: fillValue,
      input: call.input(image, 'float32'),
      projections: call.input(transforms, 'float32'),
      output,
    });
    return output.tensor;
  },
};

function fillColor(op: string, fill: RotateWithOffsetAttrs['fillValue'], channels: number) {
  if (typeof fill === 'number') return [fill, fill, fill, fill] as const;
  if (channels <= 4 && fill.length >= Math.min(channels, 3)) {
    return [fill[0], fill[1] ?? 0, fill[2] ?? 0, OPAQUE] as const;
  }
  throw new RangeError(`${op}: fillValue ${show(fill)} is no color for ${channels} channels`);
}

const rotateWithOffset: NativeKernel<{ image: TensorInfo }, RotateWithOffsetAttrs> = {
  name: 'RotateWithOffset',
  run(call, { image }, { radians, fillValue, center }) {
    checkImages(call.op, image);
    const [, height, width, channels] = image.shape;
    const [centerX, centerY] = backend_util.getImageCenter(center, height, width);
    const fill = fillColor(call.op, fillValue, channels);
    const output = call.output(image.shape, 'float32');
    runRotate(call, {
      rotation: { sine: Math.sin(radians), cosine: Math.cos(radians), centerX, centerY, fill },
      input: call.input(image, 'float32'),
      output,
    });
    return output.tensor;
  },
};

/** The kernels that sample images. */
export const imageKernels: NativeKernel[] = [
  ...resizeKernels('ResizeBilinear', 'bilinear'),
  ...resizeKernels('ResizeNearestNeighbor', 'nearest'),
  cropAndResize,
  transform,
  rotateWithOffset,
];

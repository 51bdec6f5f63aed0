/** The geometry of every convolution and pool, from TF.js's attributes to src/base/window.h. */
import { MAX_ELEMENTS, show } from '../../common/shapes.js';
import type { WindowFields } from '../commands.js';

/** One spatial axis. Tap t of output o reads the input at o × stride + t × dilation − padding. */
export interface WindowAxis {
  extent: number;
  taps: number;
  stride: number;
  dilation: number;
  padding: number;
  outputs: number;
}

/** One number for all spatial axes, or one for each. */
export type PerAxis = number | readonly number[];

/** The attributes that TF.js gives any windowed kernel. */
export interface WindowAttrs {
  strides: PerAxis;
  /** An explicit padding has a [before, after] for every axis of the input, spatial or not. */
  pad: 'valid' | 'same' | number | readonly (readonly number[])[];
  dilations?: PerAxis | null | undefined;
  dimRoundingMode?: 'floor' | 'round' | 'ceil' | undefined;
  dataFormat?: string | undefined;
}

export interface Geometry {
  batch: number;
  /** Of the input. */
  channels: number;
  channelsFirst: boolean;
  /** Outermost first. */
  axes: WindowAxis[];
}

const CHANNELS_FIRST = new Map([
  [undefined, false],
  ['NHWC', false],
  ['NDHWC', false],
  ['NCHW', true],
  ['NCDHW', true],
]);

const ROUNDINGS = new Map([
  [undefined, Math.floor],
  ['floor', Math.floor],
  ['round', Math.round],
  ['ceil', Math.ceil],
]);

function positiveAt(op: string, name: string, values: PerAxis, axis: number): number {
  const value = typeof values === 'number' ? values : (values[axis] as number);
  if (Number.isInteger(value) && value >= 1) return value;
  throw new RangeError(`${op}: ${name} ${show(values)} must be a positive integer for each axis`);
}

/** The padding on one `side` of axis `at` of the input, unless it is 'same'. */
function paddingAt(op: string, pad: WindowAttrs['pad'], at: number, side: 0 | 1): number {
  if (pad === 'valid') return 0;
  const amount = Array.isArray(pad) ? pad[at]?.[side] : pad;
  if (Number.isInteger(amount) && amount >= 0) return amount;
  throw new RangeError(
    `${op}: pad ${show(pad)} must be "same", "valid", a whole number, or two for each axis`,
  );
}

/**
 * How a window of `taps` slides over an input of `shape`, which has a batch, channels and `rank`
 * spatial axes. A filter's shape will do for `taps`, as it starts with them. A window that
 * does not fit is an error, unless the output `mayBeEmpty`.
 */
export function geometryOf(
  op: string,
  rank: 2 | 3,
  shape: readonly number[],
  taps: PerAxis,
  attrs: WindowAttrs,
  mayBeEmpty = false,
): Geometry {
  const { pad } = attrs;
  const channelsFirst = CHANNELS_FIRST.get(attrs.dataFormat ?? undefined);
  const round = ROUNDINGS.get(attrs.dimRoundingMode ?? undefined);
  if (channelsFirst === undefined) {
    throw new RangeError(`${op}: dataFormat ${show(attrs.dataFormat)} is unknown`);
  }
  if (round === undefined) {
    throw new RangeError(`${op}: dimRoundingMode ${show(attrs.dimRoundingMode)} is unknown`);
  }
  if (shape.length !== rank + 2) {
    throw new RangeError(`${op}: an input of shape ${show(shape)} must have rank ${rank + 2}`);
  }

  const axes = new Array<WindowAxis>(rank);
  for (let axis = 0; axis < rank; axis++) {
    const at = axis + (channelsFirst ? 2 : 1);
    const extent = shape[at] as number;
    const count = positiveAt(op, 'window size', taps, axis);
    const stride = positiveAt(op, 'strides', attrs.strides, axis);
    const dilation = positiveAt(op, 'dilations', attrs.dilations ?? 1, axis);
    const span = (count - 1) * dilation + 1;
    let padding: number;
    let outputs: number;
    if (pad === 'same') {
      outputs = Math.ceil(extent / stride);
      padding = Math.floor(Math.max(0, (outputs - 1) * stride + span - extent) / 2);
    } else {
      padding = paddingAt(op, pad, at, 0);
      const padded = padding + extent + paddingAt(op, pad, at, 1);
      outputs = Math.max(0, round((padded - span) / stride + 1));
      if (outputs === 0 && !mayBeEmpty) {
        throw new RangeError(
          `${op}: the window spans ${span} positions, but axis ${at} of an input of shape ` +
            `${show(shape)} has only ${padded}, padding included`,
        );
      }
    }
    if (Math.max(outputs * stride + span - 1, extent + padding, dilation) > MAX_ELEMENTS) {
      throw new RangeError(
        `${op}: stride ${stride}, dilation ${dilation} and padding ${padding} reach beyond ` +
          `${MAX_ELEMENTS} positions on axis ${at} of an input of shape ${show(shape)}`,
      );
    }
    axes[axis] = { extent, taps: count, stride, dilation, padding, outputs };
  }
  const channels = shape[channelsFirst ? 1 : rank + 1] as number;
  return { batch: shape[0] as number, channels, channelsFirst, axes };
}

/** The geometry as a command takes it. */
export function windowFields({ axes }: Geometry): WindowFields {
  return { depth: axes[0], height: axes[axes.length - 2], width: axes[axes.length - 1] };
}

/** The shape of the windows' results, in the input's layout. */
export function outputShape({ batch, channelsFirst, axes }: Geometry, channels: number): number[] {
  const shape = new Array<number>(axes.length + 2);
  const first = channelsFirst ? 2 : 1;
  shape[0] = batch;
  shape[channelsFirst ? 1 : axes.length + 1] = channels;
  for (let axis = 0; axis < axes.length; axis++) shape[first + axis] = axes[axis].outputs;
  return shape;
}

/** For a backward kernel: `dy` must have the shape that the forward op gave. */
export function checkGradientShape(op: string, dy: readonly number[], forward: number[]): void {
  if (dy.length === forward.length && forward.every((extent, axis) => extent === dy[axis])) return;
  throw new RangeError(
    `${op}: got a tensor of shape ${show(dy)}, where this window gives ${show(forward)}`,
  );
}

/** Pooling a picture down its columns first, so that what follows has fewer rows to read. */
import { sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import type { Operand } from '../command-writer.js';
import { type PoolOp, runPool } from '../commands.js';
import type { WindowAxis } from './window.js';

const IDLE = { stride: 1, dilation: 1, padding: 0 };
/** Below this many taps in all, a second command costs more than it saves. */
const LEAST_TAPS = 1 << 15;
/** The stages set up their loops for each row, at about the cost of this many taps. */
const TAPS_PER_ROW = 400;
/** Memory delivers long rows side by side at its full speed, if they are no more than this. */
const MOST_ROWS = 10;

/** Where the last window ends. */
const reachOf = ({ taps, stride, dilation, padding, outputs }: WindowAxis): number =>
  (outputs - 1) * stride + (taps - 1) * dilation + 1 - padding;

/** How many taps a window has inside the picture, on average over a few that are evenly spread. */
function tapsInside({ extent, taps, stride, dilation, padding, outputs }: WindowAxis): number {
  const windows = Math.min(outputs, 8);
  let total = 0;
  for (let i = 0; i < windows; i++) {
    const start = Math.floor(((i + 0.5) * outputs) / windows) * stride - padding;
    const first = Math.max(0, Math.ceil(-start / dilation));
    total += Math.max(0, Math.min(taps, Math.ceil((extent - start) / dilation)) - first);
  }
  return total / windows;
}

/**
 * How many of a window's rows the first stage takes. A tall window is cut into equal groups, if all
 * windows are made of the same ones.
 */
function rowsOfFirstStage(axis: WindowAxis): number {
  const { extent, taps, stride, dilation, padding } = axis;
  if (dilation > 1 || padding > 0 || reachOf(axis) > extent) return taps;
  for (let rows = MOST_ROWS; rows < taps && rows >= 4; rows--) {
    if (taps % rows === 0 && stride % rows === 0) return rows;
  }
  return taps;
}

/** Returns false, with nothing done, unless the windows of float32 are large or overlap enough. */
export function poolInStages(
  call: Call,
  op: PoolOp,
  input: Operand,
  [height, width]: readonly WindowAxis[],
  output: Operand,
): boolean {
  if (output.size * height.taps * width.taps < LEAST_TAPS) return false;
  const [tall, wide] = [tapsInside(height), tapsInside(width)];
  const direct = output.size * tall * wide;

  const [batch, , , channels] = input.shape;
  const columns = Math.min(width.extent, Math.max(reachOf(width), 1));
  const rows = rowsOfFirstStage(height);
  const groups = height.taps / rows;
  const first = groups === 1 ? height : { ...IDLE, stride: rows };
  const second = { ...IDLE, stride: height.stride / first.stride };
  const shape = [batch, (height.outputs - 1) * second.stride + groups, columns, channels];
  const staged =
    sizeOf(shape) * (tall / groups) +
    output.size * groups * wide +
    batch * height.outputs * TAPS_PER_ROW;
  // One stage would hop about in a large window, which takes memory up to four times as long.
  const hops = height.taps > 1 && wide > 4 && columns * channels >= 128;
  if (staged > direct * (hops ? 1.4 : op === 'max' ? 2 / 3 : 1 / 2)) return false;

  const between = call.temporary(shape, 'float32');
  const down = { depth: IDLE, height: first, width: IDLE };
  const along = { depth: IDLE, height: second, width };
  runPool(call, { op, input, taps: [rows, 1], window: down, output: between });
  runPool(call, { op, input: between, taps: [groups, width.taps], window: along, output });
  return true;
}

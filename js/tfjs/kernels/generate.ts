import type {
  LinSpaceAttrs,
  MultinomialAttrs,
  RangeAttrs,
  TensorInfo,
} from '@tensorflow/tfjs-core';
import { parseChoice } from '../../common/options.js';
import { isExtent, MAX_ELEMENTS, show } from '../../common/shapes.js';
import { flat } from '../command-writer.js';
import {
  type Distribution,
  runIntegerProgression,
  runMultinomial,
  runProgression,
  runRandom,
} from '../commands.js';
import { kernelNameOf } from '../compound.js';
import type { NativeKernel } from './kernel.js';

const range: NativeKernel<object, RangeAttrs> = {
  name: 'Range',
  run(call, _, { start, stop, step: given, dtype }) {
    // TF.js cannot tell a step of 1 from none, which counts down if it has to.
    const step = given === 1 && stop < start ? -1 : given;
    const count = Math.max(0, Math.ceil((stop - start) / step));
    if (!isExtent(count)) {
      const ends = `from ${show(start)} to ${show(stop)} by ${show(step)}`;
      throw new RangeError(`${call.op}: ${ends} is not a count of at most ${MAX_ELEMENTS}`);
    }
    const output = call.output([count], parseChoice(call.op, 'dtype', dtype, ['float32', 'int32']));
    if (dtype === 'int32') runIntegerProgression(call, { first: start, step, output });
    else runProgression(call, { first: start, step, divisor: 1, output });
    return output.tensor;
  },
};

const linSpace: NativeKernel<object, LinSpaceAttrs> = {
  name: 'LinSpace',
  run(call, _, { start, stop, num }) {
    const output = call.output([num], 'float32');
    // Dividing last brings an end or a middle of 0 out exactly.
    const divisor = Math.max(1, num - 1);
    runProgression(call, { first: start * divisor, step: stop - start, divisor, output });
    return output.tensor;
  },
};

const multinomial: NativeKernel<{ logits: TensorInfo }, MultinomialAttrs> = {
  name: 'Multinomial',
  // For a call without a seed TF.js draws one, so that no two such commands are alike.
  run(call, { logits }, { numSamples, seed, normalized }) {
    const [rows, outcomes] = logits.shape;
    if (logits.shape.length !== 2 || outcomes === 0) {
      throw new RangeError(`${call.op}: shape ${show(logits.shape)} is not that of rows of logits`);
    }
    const drawn = call.output([rows, numSamples], 'int32');
    runMultinomial(call, {
      areLogits: !normalized,
      seed,
      chances: call.input(logits, 'float32'),
      drawn,
    });
    return drawn.tensor;
  },
};

type RandomAttrs = { shape: number[]; distribution: Distribution; first: number; second: number };

const random: NativeKernel<{ seed: TensorInfo }, RandomAttrs> = {
  name: kernelNameOf('random'),
  run(call, { seed }, { shape, ...parameters }) {
    const output = call.output(shape, 'float32');
    runRandom(call, { ...parameters, seed: call.input(seed, 'int32'), output: flat(output) });
    return output.tensor;
  },
};

export const generatorKernels: NativeKernel[] = [range, linSpace, multinomial, random];

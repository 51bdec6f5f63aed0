// Gives the layers that draw random numbers our native draws, which a replay can repeat with new
// seeds. Whatever has its own seed, or is out of the ordinary, goes to the layer's own method.
import { add, cast, dispose, greaterEqual, mul, type Tensor, tidy } from '@tensorflow/tfjs-core';
import { dropout, randomNormal, randomUniform } from '../ops/random.js';
import { type LayersPackage, sampleLayer } from './built-ins.js';
import { isOurBackendActive } from './engine.js';
import { isAsAssumed } from './hook.js';
import type { Patches } from './patches.js';

type Inputs = Tensor | Tensor[];

interface Callable {
  call(inputs: Inputs, kwargs: { training?: boolean }): Inputs;
}

interface NoiseLayer extends Callable {
  readonly rate?: number;
  readonly stddev: number;
  readonly seed?: number;
  readonly noiseShape?: number[];
  readonly _callHook: unknown;
  getNoiseShape(x: Tensor): number[] | undefined;
}

interface RecurrentLayer extends Callable {
  readonly cell: {
    dropoutFunc?: (x: Tensor, rate: number) => Tensor;
    dropoutMask?: Inputs | null;
    recurrentDropoutMask?: Inputs | null;
  };
}

/** What SELU gives for a very negative input. */
const SELU_FLOOR = -1.6732632423543772 * 1.0507009873554805;

/** Dropped values go to SELU's floor, and a scale and a shift restore the mean and the variance. */
function alphaDropout(x: Tensor, rate: number, shape: number[]): Tensor {
  const kept = cast(greaterEqual(randomUniform(shape), rate), 'float32');
  const scale = ((1 - rate) * (1 + rate * SELU_FLOOR ** 2)) ** -0.5;
  // The sign of the second term is TF.js's, since only the draws may differ.
  const dropped = add(mul(x, kept), mul(add(kept, -1), SELU_FLOOR));
  return add(mul(dropped, scale), -scale * SELU_FLOOR * rate);
}

/** By the name of the layer's factory. `spatialDropout1d` inherits the first. */
const NOISES: Record<string, (x: Tensor, layer: NoiseLayer, rate: number) => Tensor> = {
  dropout: (x, layer, rate) => dropout(x, rate, layer.getNoiseShape(x)),
  gaussianNoise: (x, { stddev }) => add(randomNormal(x.shape, 0, stddev), x),
  gaussianDropout: (x, _, rate) => mul(x, randomNormal(x.shape, 1, Math.sqrt(rate / (1 - rate)))),
  alphaDropout: (x, { noiseShape }, rate) => alphaDropout(x, rate, noiseShape || x.shape),
};

const RECURRENT = ['simpleRNN', 'gru', 'lstm', 'convLstm2d'];

function hookNoise(patches: Patches, layers: NoiseLayer, noise: (typeof NOISES)[string]): void {
  const { call } = layers;
  patches.replace(layers, 'call', function (this: NoiseLayer, inputs, kwargs) {
    const [x, ...more] = [inputs].flat();
    const { rate = 0.5 } = this;
    const draws = kwargs?.training && rate > 0 && rate < 1 && this.seed == null;
    if (!draws || more.length > 0 || this._callHook || !isOurBackendActive()) {
      return call.call(this, inputs, kwargs);
    }
    return tidy(() => noise(x, this, rate));
  });
}

/**
 * A cell keeps its masks until the layer's next call disposes of them, which a replay could not do.
 * Here they go as soon as the call ends.
 */
function hookRecurrent(patches: Patches, layers: RecurrentLayer): void {
  const { call } = layers;
  patches.replace(layers, 'call', function (this: RecurrentLayer, inputs, kwargs) {
    const { cell } = this;
    const { dropoutFunc } = cell;
    if (!isOurBackendActive()) return call.call(this, inputs, kwargs);
    cell.dropoutFunc ??= dropout;
    try {
      return call.call(this, inputs, kwargs);
    } finally {
      cell.dropoutFunc = dropoutFunc;
      for (const mask of ['dropoutMask', 'recurrentDropoutMask'] as const) {
        if (!cell[mask]) continue;
        dispose(cell[mask]);
        cell[mask] = null;
      }
    }
  });
}

export function hookNoiseLayers(tf: LayersPackage, patches: Patches): void {
  const samples: Record<string, object> = {};
  const assumptions = {
    'tf.layers makes each noise layer and each recurrent one': () => {
      for (const name of [...Object.keys(NOISES), ...RECURRENT])
        samples[name] = sampleLayer(tf, name);
      return true;
    },
    'a dropout layer has getNoiseShape': () => 'getNoiseShape' in samples.dropout,
    'a recurrent cell has a dropoutFunc and a dropoutMask': () =>
      RECURRENT.map((name) => (samples[name] as RecurrentLayer).cell).every(
        (cell) => 'dropoutFunc' in cell && 'dropoutMask' in cell,
      ),
  };
  if (!isAsAssumed(assumptions, 'a training step with dropout is not replayed')) return;
  const classOf = (name: string) => Object.getPrototypeOf(samples[name]);
  for (const [name, noise] of Object.entries(NOISES)) hookNoise(patches, classOf(name), noise);
  for (const name of RECURRENT) hookRecurrent(patches, classOf(name));
}

// Transformers in plain ops, whose shapes change at every call.
import * as tf from '@tensorflow/tfjs';
import { compiling, random, take } from '../contenders/tfjs.js';
import { type Job, plainTrial } from '../harness/job.js';

/** Keys and values, each [heads, tokens, width of a head]. */
type Memory = tf.Tensor[];

function gelu(x: tf.Tensor): tf.Tensor {
  return x.mul(0.5).mul(x.mul(Math.SQRT1_2).erf().add(1));
}

/** A pre-norm transformer with seeded weights. */
function transformer(depth: number, width: number, heads: number, vocabulary: number) {
  const weights: tf.Tensor[] = [];
  const weight = (shape: number[], low: number, high: number): tf.Tensor => {
    weights.push(random(shape, weights.length + 1, low, high));
    return weights[weights.length - 1];
  };
  const matrix = (shape: number[], fanIn: number) =>
    weight(shape, -1.5 / Math.sqrt(fanIn), 1.5 / Math.sqrt(fanIn));
  const dense = (inputs: number, outputs: number) => {
    const [kernel, bias] = [matrix([inputs, outputs], inputs), weight([outputs], -0.01, 0.01)];
    return (x: tf.Tensor) => x.matMul(kernel).add(bias);
  };
  const layerNorm = () => {
    const [scale, offset] = [weight([width], 0.9, 1.1), weight([width], -0.01, 0.01)];
    return (x: tf.Tensor) => {
      const { mean, variance } = tf.moments(x, -1, true);
      return x.sub(mean).mul(variance.add(1e-5).rsqrt()).mul(scale).add(offset);
    };
  };
  const byHead = (x: tf.Tensor) => x.reshape([-1, heads, width / heads]).transpose([1, 0, 2]);

  const block = () => {
    const [normA, project, mix] = [layerNorm(), dense(width, 3 * width), dense(width, width)];
    const [normB, up, down] = [layerNorm(), dense(width, 4 * width), dense(4 * width, width)];
    return (x: tf.Tensor, past?: Memory): [tf.Tensor, Memory] => {
      const [query, ...present] = tf.split(project(normA(x)), 3, 1).map(byHead);
      const [keys, values] = present.map((now, i) => past?.[i].concat([now], 1) ?? now);
      const attention = query
        .matMul(keys, false, true)
        .mul(Math.sqrt(heads / width))
        .softmax();
      const y = x.add(mix(attention.matMul(values).transpose([1, 0, 2]).reshape(x.shape)));
      return [y.add(down(gelu(up(normB(y))))), [keys, values]];
    };
  };
  const [words, places] = [vocabulary, 256].map((rows) => matrix([rows, width], width));
  const [blocks, lastNorm] = [Array.from({ length: depth }, block), layerNorm()];

  function forward(ids: tf.Tensor, positions: tf.Tensor, past: Memory[] = []) {
    let x = words.gather(ids).add(places.gather(positions));
    const cache: Memory[] = [];
    for (const [i, layer] of blocks.entries()) [x, cache[i]] = layer(x, past[i]);
    return { hidden: lastNorm(x), cache };
  }
  return { forward, words, bytes: weights.reduce((sum, { size }) => sum + 4 * size, 0) };
}

const generation: Job = {
  name: 'a small GPT generates 100 tokens, with a growing cache',
  setUp(contender) {
    const { forward, words } = transformer(4, 128, 4, 4096);
    const decode = (id: tf.Tensor, position: tf.Tensor, past: Memory[]) => {
      const { hidden, cache } = forward(id, position, past);
      return { next: hidden.matMul(words, false, true).argMax(1), cache };
    };
    return compiling(decode, contender, (step) =>
      plainTrial(() => {
        const tokens = [1];
        let past: Memory[] = [];
        for (let i = 0; i < 100; i++) {
          const [id, position] = [tokens[i], i].map((value) => tf.tensor1d([value], 'int32'));
          const { next, cache } = step(id, position, past);
          tokens.push(take(next)[0][0]);
          tf.dispose([id, position, past]);
          past = cache;
        }
        tf.dispose(past);
        return tokens;
      }),
    );
  },
};

const sentences: Job = {
  name: 'an encoder of the size of MiniLM-L3 reads sentences of 16 lengths',
  setUp(contender) {
    const { forward, bytes } = transformer(3, 384, 12, 2000);
    const embed = (ids: tf.Tensor) =>
      forward(ids, tf.range(0, ids.size, 1, 'int32')).hidden.mean(0);
    const text = Array.from({ length: 16 }, (_, i) => random([3 + 3 * i], i, 0, 2000).toInt());
    return compiling(embed, contender, (step) => {
      const read = () => text.flatMap((ids) => Array.from(take(step(ids))[0]));
      return {
        ...plainTrial(read),
        result: () => ({
          outputs: [read()],
          bytes: { weights: bytes, heap: tf.memory().heapBytesInUse },
        }),
      };
    });
  },
};

export const jobs = [generation, sentences];

// Transformers and 3×3 networks, each in its runtime's own format, from typed arrays to typed arrays.
import * as tf from '@tensorflow/tfjs';
import { liteRtCall, tfliteModel } from '../contenders/litert.js';
import { buildNetwork, EPSILON, type Network, type Node, writing } from '../contenders/network.js';
import { onnxNetwork } from '../contenders/onnx-model.js';
import { loadOrt } from '../contenders/onnxruntime.js';
import { compiling } from '../contenders/tfjs.js';
import { type Contender, type Job, type Numbers, plainTrial, type Trial } from '../harness/job.js';
import { asyncTimer } from '../measure.mjs';

export const NETWORKS = ['encoder', 'encoder:tokens=16', 'decode', 'vit', 'resnet', 'unet'];

const asyncTrial = (run: () => Promise<Numbers[]>): Trial => ({
  time: asyncTimer(run),
  result: async () => ({ outputs: await run() }),
});

async function onOrt(network: Network, int8: boolean): Promise<Trial> {
  const ort = await loadOrt();
  const options = { logSeverityLevel: 3 };
  const session = await ort.InferenceSession.create(onnxNetwork(network, int8), options);
  const feeds = Object.fromEntries(
    network.inputs.map(({ values, shape }, i) => [
      session.inputNames[i],
      new ort.Tensor(values, shape),
    ]),
  );
  return asyncTrial(async () => [(await session.run(feeds))[session.outputNames[0]].data]);
}

/** The ops are those that TF.js's converter makes of a Keras model. */
function onTfjs({ inputs, outputs }: Network, contender: Contender): Promise<Trial> {
  const [half, one, rootOfHalf, epsilon] = [0.5, 1, Math.SQRT1_2, EPSILON].map((x) => tf.scalar(x));
  const held = new Map<Node, tf.Tensor>();
  function hold(node: Required<Node>): tf.Tensor {
    const tensor = held.get(node) ?? tf.keep(tf.tensor(node.values, node.shape));
    held.set(node, tensor);
    return tensor;
  }
  const picture = (x: tf.Tensor) => x as tf.Tensor4D;
  const forward = (...given: tf.Tensor[]) =>
    outputs.map(
      writing<tf.Tensor>({
        input: (node) => given[inputs.indexOf(node)],
        constant: hold,
        gather: (_, table, indices) => tf.gather(table, indices),
        dense: ({ shape }, x, b, bias) =>
          tf.fused.matMul({ a: x.reshape([-1, b.shape[0]]), b, bias }).reshape(shape),
        matMul: ({ args }, a, b) => tf.matMul(a, b, false, args[0] === 1),
        conv: ({ args: [strides, relu] }, x, filter, bias) =>
          tf.fused.conv2d({
            ...{ x: picture(x), filter: picture(filter), bias, strides, pad: 'same' },
            activation: relu ? 'relu' : 'linear',
          }),
        maxPool: ({ args }, x) => tf.maxPool(picture(x), args[0], 2, 'same'),
        upsample: ({ shape }, x) =>
          tf.image.resizeNearestNeighbor(picture(x), [shape[1], shape[2]]),
        meanOfPixels: (_, x) => x.mean([1, 2]),
        layerNorm(_, x, gain, offset) {
          const mean = x.mean(-1, true);
          const factor = x.squaredDifference(mean).mean(-1, true).add(epsilon).rsqrt().mul(gain);
          return x.mul(factor).add(offset.sub(mean.mul(factor)));
        },
        add: (_, a, b) => a.add(b),
        mul: (_, a, b) => a.mul(b),
        relu: (_, x) => x.relu(),
        gelu: (_, x) => half.mul(x).mul(one.add(x.mul(rootOfHalf).erf())),
        softmax: (_, x) => x.softmax(),
        reshape: ({ shape }, x) => x.reshape(shape),
        transpose: ({ args }, x) => x.transpose(args),
        concat: ({ args }, a, b) => tf.concat([a, b], args[0]),
        firstToken: ({ shape }, x) => x.slice(0, shape),
      }),
    );
  const [{ values, shape }, ...others] = inputs;
  const resident = others.map(hold);
  // This makes the weights, which a recording must find already there.
  tf.tidy(() => void forward(tf.tensor(values, shape), ...resident));
  return compiling(forward, contender, (call) =>
    plainTrial(() => {
      const x = tf.tensor(values, shape);
      const results = call(x, ...resident);
      const numbers = results[0].dataSync();
      tf.dispose([x, results]);
      return numbers;
    }),
  );
}

export function networkJob(name: string): Job {
  const isConvolutional = /^(resnet|unet)/.test(name);
  return {
    name,
    group: isConvolutional ? 'Networks of 3×3 convolutions' : 'Transformers',
    async setUp(contender) {
      if (contender === 'onnxruntime-web int8' && isConvolutional) return undefined;
      const network = buildNetwork(name);
      if (contender.startsWith('onnxruntime-web'))
        return onOrt(network, contender.endsWith('int8'));
      if (contender !== 'LiteRT.js') return onTfjs(network, contender);
      return asyncTrial(await liteRtCall(await tfliteModel(network), network.inputs, 1));
    },
    tolerance: 2e-4,
  };
}

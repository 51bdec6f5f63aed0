// The hooks that every backend of ours installs, on a TF.js that is minified or not as they assume.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runModule } from '../support/node.mjs';

/** Names each hook that is not at work, after `change` has been made to the TF.js in `file`. */
async function missingHooks(change, file = '@tensorflow/tfjs') {
  const { stdout, stderr } = await runModule(`
    import { createRequire } from 'node:module';
    import { attach } from 'lanefold/attach';
    const tf = createRequire(process.cwd() + '/')('${file}');
    const engines = Object.getPrototypeOf(tf.engine());
    const disguise = (owner, name) => {
      const original = owner[name];
      owner[name] = function (...args) { return original.apply(this, args); };
    };
    ${change};
    attach(tf);
    await tf.setBackend('lanefold');
    const slope = (f, x) => tf.grad(f)(x).dataSync()[0];
    const filter = tf.ones([2, 2, 1, 1]);
    const dilated = (x) => tf.fused.conv2d({ x, filter, strides: 1, pad: 'valid', dilations: 2 });
    const works = {
      dispatch() {
        const x = tf.scalar(1);
        const kernelFunc = () => { throw new Error(); };
        tf.registerKernel({ kernelName: 'Fails', backendName: 'lanefold', kernelFunc });
        try { tf.engine().runKernel('Fails', { x }); } catch (error) { return !error.stack.includes('scopedRun'); }
      },
      registry: () => slope((x) => tf.cumprod(x), [2, 3]) === 4,
      crossEntropy: () => slope((labels) => tf.losses.softmaxCrossEntropy(labels, [[0, 0]]), [[1, 0]]) > 0.69,
      divNoNan: () => slope((x) => tf.divNoNan(x, [0]), [1]) === 0,
      tape: () => slope(tf.grad((x) => x.exp().square()), [0]) === 4,
      batchNorm: () => slope((x) => tf.batchNorm(x, [0], [4], null, null, 1e-9), [1]) === 0.5,
      fused: () => slope(dilated, tf.ones([1, 3, 3, 1])) === 1,
      adam() {
        const [optimizer, a, b] = [tf.train.adam(0.1), tf.variable(tf.scalar(1)), tf.variable(tf.scalar(1))];
        optimizer.minimize(() => a.mul(5));
        optimizer.minimize(() => b.neg());
        return b.arraySync() > 1;
      },
    };
    const fails = (check) => { try { return !check(); } catch { return true; } };
    console.log(Object.keys(works).filter((name) => fails(works[name])).join());
    console.log(slope((x) => x.exp().square(), [0]));`);
  const [missing, plainSlope] = stdout.split('\n');
  assert.equal(plainSlope, '2');
  return { missing, warnings: stderr.split('\n').filter((line) => line.startsWith('lanefold:')) };
}

test('every hook takes to a minified TF.js', async () => {
  const outcome = await missingHooks('', '@tensorflow/tfjs/dist/tf.min.js');
  assert.deepEqual(outcome, { missing: '', warnings: [] });
});

const rename = (op) => `Object.defineProperty(tf.${op}, 'name', { value: 'other' })`;

for (const [missing, change, loss] of [
  [
    'registry,crossEntropy,divNoNan',
    "tf.env().global._tfGlobals.set('gradRegistry', new Map())",
    /kernels keep/,
  ],
  ['dispatch', "tf.env().global._tfGlobals.set('kernelRegistry', new Map())", /tiny ops/],
  ['dispatch', "disguise(engines, 'shouldCheckForMemLeaks')", /tiny ops/],
  ['crossEntropy', rename('losses.softmaxCrossEntropy'), /its labels/],
  ['divNoNan', rename('divNoNan'), /divNoNan has/],
  ['tape', "disguise(engines, 'addTapeNode')", /derivatives of gradients/],
  ['batchNorm', "disguise(engines, 'getTensorsForGradient')", /batchNorm has no/],
  ['fused', rename('fused.conv2d'), /tf\.fused keep/],
  ['adam', "disguise(tf.AdamOptimizer.prototype, 'dispose')", /Adam stays/],
  [
    'dispatch,registry,crossEntropy,divNoNan,tape,batchNorm,fused,adam',
    "disguise(engines, 'removeBackend')",
    /gradients and Adam/,
  ],
]) {
  test(`without ${missing}, the rest works and one warning says what is lost`, async () => {
    const outcome = await missingHooks(change);
    assert.equal(outcome.missing, missing);
    assert.equal(outcome.warnings.length, 1);
    assert.match(outcome.warnings[0], loss);
  });
}

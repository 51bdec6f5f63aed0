/** Gradients of elementwise ops. Most of TF.js's for these forget that operands broadcast. */
import {
  backend_util,
  cast,
  div,
  equal,
  exp,
  floorDiv,
  greater,
  greaterEqual,
  less,
  lessEqual,
  log,
  mul,
  neg,
  notEqual,
  pow,
  step,
  sub,
  type Tensor,
  where,
  zerosLike,
} from '@tensorflow/tfjs-core';
import { isOurBackendActive, isTaped } from '../hooks/engine.js';
import { flatIn, type Gradient, runKernel, select, sumToShapeOf } from './gradient.js';

type Comparison = (a: Tensor, b: Tensor) => Tensor;

/** Of an op that takes one operand or the other. A tie goes to the first, as in TF.js. */
const choice = (kernelName: string, takesA: Comparison, takesB: Comparison): Gradient => ({
  kernelName,
  inputsToSave: ['a', 'b'],
  gradFunc: (dy: Tensor, [a, b]: [Tensor, Tensor]) => ({
    a: () => sumToShapeOf(a, mul(dy, cast(takesA(a, b), 'float32'))),
    b: () => sumToShapeOf(b, mul(dy, cast(takesB(a, b), 'float32'))),
  }),
});

const squaredDifference: Gradient = {
  kernelName: 'SquaredDifference',
  inputsToSave: ['a', 'b'],
  gradFunc: (dy: Tensor, [a, b]: [Tensor, Tensor]) => ({
    a: () => sumToShapeOf(a, mul(dy, mul(sub(a, b), 2))),
    b: () => sumToShapeOf(b, mul(dy, mul(sub(b, a), 2))),
  }),
};

const prelu: Gradient = {
  kernelName: 'Prelu',
  inputsToSave: ['x', 'alpha'],
  gradFunc: (dy: Tensor, [x, alpha]: [Tensor, Tensor]) => ({
    x: () => sumToShapeOf(x, where(greater(x, 0), dy, mul(dy, alpha))),
    alpha: () => sumToShapeOf(alpha, where(greater(x, 0), zerosLike(dy), mul(dy, x))),
  }),
};

/**
 * An op that gives truth values is flat wherever it is defined. TF.js says so of `GreaterEqual`
 * alone, and throws on a condition or a mask that any of the others makes from a variable.
 * `LogicalAnd` is left out, as TF.js's specs require it to throw.
 */
const flat =
  (inputs: string[]) =>
  (kernelName: string): Gradient => ({
    kernelName,
    inputsToSave: inputs,
    gradFunc: (_: Tensor, saved: Tensor[]) =>
      Object.fromEntries(inputs.map((name, i) => [name, flatIn(saved[i])])),
  });

/** TF.js's rounds the quotient before it takes the floor, and so may be one off the op's own. */
const remainder: Gradient = {
  kernelName: 'Mod',
  inputsToSave: ['a', 'b'],
  gradFunc: (dy: Tensor, [a, b]: [Tensor, Tensor]) => ({
    a: () => sumToShapeOf(a, dy),
    b: () => sumToShapeOf(b, mul(dy, neg(floorDiv(a, b)))),
  }),
};

/** TF.js's squares the divisor, which leaves float32 long before the slope does. */
const division = (divisorOf: (b: Tensor) => Tensor): Gradient => ({
  kernelName: 'RealDiv',
  inputsToSave: ['a', 'b'],
  gradFunc(dy: Tensor, [a, b]: [Tensor, Tensor]) {
    const divisor = divisorOf(cast(b, 'float32'));
    return {
      a: () => sumToShapeOf(a, div(dy, divisor)),
      b: () => neg(div(div(sumToShapeOf(b, mul(dy, cast(a, 'float32'))), divisor), divisor)),
    };
  },
});

const quotient = division((b) => b);

/** `tf.div` of two int32s runs this kernel, and TF.js's specs require a quotient's slopes of that. */
const flooredQuotient: Gradient = {
  kernelName: 'FloorDiv',
  inputsToSave: ['a', 'b'],
  gradFunc: (dy: never, [a, b]: [Tensor, Tensor], attrs: never) =>
    a.dtype === 'int32' && b.dtype === 'int32'
      ? quotient.gradFunc(dy, [a, b] as never, attrs)
      : { a: flatIn(a), b: flatIn(b) },
};

/** Of the division within `divNoNan`. Where its divisor is zero so is `dy`, and 0 / 0 would be NaN. */
export const guardedDivision = division((b) => select(equal(b, 0), 1, b));

// The next two have the bits of TF.js's. But a branch that is not taken must stay finite, or its
// zero weight in the next derivative would give NaN.

const power: Gradient = {
  kernelName: 'Pow',
  inputsToSave: ['a', 'b'],
  outputsToSave: [true],
  gradFunc: (dy: Tensor, [a, b, y]: Tensor[]) => ({
    a() {
      const exponent = cast(b, 'float32');
      // The slope of a constant must not be 0 × 0⁻¹. Changing the exponent is cheaper than changing
      // the base, but would spoil a further derivative.
      const lower = sub(exponent, isTaped() ? 1 : notEqual(exponent, 0));
      const base = isTaped() ? where(mul(equal(a, 0), equal(mul(exponent, lower), 0)), 1, a) : a;
      return sumToShapeOf(a, mul(dy, mul(exponent, pow(base, lower))));
    },
    b: () => sumToShapeOf(b, mul(dy, mul(y, log(select(greater(a, 0), a, 1))))),
  }),
};

const selu: Gradient = {
  kernelName: 'Selu',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [x]: [Tensor]) => ({
    x() {
      const isPositive = greater(x, 0);
      const curve = exp(isTaped() ? where(isPositive, 0, x) : cast(x, 'float32'));
      return where(
        isPositive,
        mul(dy, backend_util.SELU_SCALE),
        mul(mul(dy, backend_util.SELU_SCALEALPHA), curve),
      );
    },
  }),
};

// TF.js's gradients of the next two are right, but take three kernels and eight.

const reluSlope = (dy: Tensor, x: Tensor): Tensor =>
  isOurBackendActive() ? runKernel('ReluGrad', { dy, x }, {}) : mul(dy, cast(step(x), 'float32'));

const relu: Gradient = {
  kernelName: 'Relu',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [x]: [Tensor]) => ({ x: () => reluSlope(dy, x) }),
};

const clip: Gradient = {
  kernelName: 'ClipByValue',
  inputsToSave: ['x'],
  outputsToSave: [true],
  gradFunc: (dy: Tensor, [x, y]: [Tensor, Tensor]) => ({
    x: () => select(equal(x, y), dy, 0),
  }),
};

const reluGrad: Gradient = {
  kernelName: 'ReluGrad',
  inputsToSave: ['x'],
  gradFunc: (given: Tensor, [x]: [Tensor]) => ({ dy: () => reluSlope(given, x), x: flatIn(x) }),
};

/** The kernel gives dy where y is positive, and otherwise dy (y + 1). */
const eluGrad: Gradient = {
  kernelName: 'EluGrad',
  inputsToSave: ['dy', 'y'],
  gradFunc: (given: Tensor, [dy, y]: [Tensor, Tensor]) => ({
    dy: () => runKernel('EluGrad', { dy: given, y }, {}),
    y: () => where(less(y, 0), mul(given, dy), 0),
  }),
};

export const elementwiseGradients: Gradient[] = [
  choice('Maximum', greaterEqual, less),
  choice('Minimum', lessEqual, greater),
  squaredDifference,
  prelu,
  ...['Equal', 'NotEqual', 'Less', 'LessEqual', 'Greater', 'GreaterEqual', 'LogicalOr'].map(
    flat(['a', 'b']),
  ),
  ...['LogicalNot', 'Any', 'All'].map(flat(['x'])),
  remainder,
  quotient,
  flooredQuotient,
  power,
  selu,
  relu,
  clip,
  reluGrad,
  eluGrad,
];

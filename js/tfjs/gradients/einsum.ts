/** The gradient of an einsum is another, with the output in the place of one operand. */
import {
  add,
  type BatchMatMulAttrs,
  type EinsumAttrs,
  einsum,
  equal,
  fill,
  matMul,
  mul,
  range,
  reshape,
  sum,
  type Tensor,
  transpose,
  util,
  where,
} from '@tensorflow/tfjs-core';
import { parseEquation } from '../einsum-equation.js';
import { isOurBackendActive } from '../hooks/engine.js';
import { type Gradient, sumToShapeOf } from './gradient.js';

/** As one product over all labels, since the einsum of TF.js's backends misplaces some axes. */
function plainEinsum(terms: string[][], operands: Tensor[], output: string[]): Tensor {
  if (terms.some((term) => new Set(term).size < term.length)) {
    throw new Error("einsum: with a label twice in a term, the gradient needs Lanefold's backend");
  }
  const labels = [...new Set([...output, ...terms.flat()])];
  const aligned = operands.map((operand, i) => {
    const axes = labels.map((label) => terms[i].indexOf(label));
    const moved = transpose(
      operand,
      axes.filter((axis) => axis >= 0),
    );
    return reshape(
      moved,
      axes.map((axis) => operand.shape[axis] ?? 1),
    );
  });
  return sum(
    aligned.reduce((a, b) => mul(a, b)),
    [...labels.keys()].slice(output.length),
  );
}

function operandGradient(equation: string, operands: Tensor[], dy: Tensor, index: number): Tensor {
  const { terms, output } = parseEquation(equation, operands);
  const labels = terms[index] as string[];
  const { shape } = operands[index] as Tensor;
  terms[index] = output;
  // An axis of 1 may have been broadcast, so it is summed over. One that no other term has is
  // left out too, since the gradient is the same all along it.
  const isKept = (label: string, axis: number): boolean =>
    shape[axis] !== 1 && labels.indexOf(label) === axis && terms.flat().includes(label);
  const kept = labels.filter(isKept);
  const backward = `${terms.map((term) => term.join('')).join()}->${kept.join('')}`;
  const factors = operands.map((operand, i) => (i === index ? dy : operand));
  const core = isOurBackendActive()
    ? einsum(backward, ...factors)
    : plainEinsum(terms, factors, kept);
  const extents = labels.map((label, axis) =>
    isKept(label, axis) ? (core.shape[kept.indexOf(label)] as number) : 1,
  );
  let gradient = reshape(core, extents);
  if (util.arraysEqual(extents, shape)) return gradient;

  const zeros = fill(shape, 0);
  const positions = (axis: number): Tensor =>
    reshape(
      range(0, shape[axis] as number),
      shape.map((extent, i) => (i === axis ? extent : 1)),
    );
  gradient = add(gradient, zeros);
  for (const [axis, label] of labels.entries()) {
    const first = labels.indexOf(label);
    if (first !== axis) gradient = where(equal(positions(first), positions(axis)), gradient, zeros);
  }
  return gradient;
}

const einsumGradient: Gradient = {
  kernelName: 'Einsum',
  saveAllInputs: true,
  gradFunc: (dy: Tensor, operands: Tensor[], { equation }: EinsumAttrs) =>
    Object.fromEntries(
      operands.map((_, i) => [i, () => operandGradient(equation, operands, dy, i)]),
    ),
};

/** Where the batches broadcast, our einsum sums over them without making a product for each. */
const matMulGradient: Gradient = {
  kernelName: 'BatchMatMul',
  inputsToSave: ['a', 'b'],
  gradFunc(dy: Tensor, [a, b]: [Tensor, Tensor], { transposeA, transposeB }: BatchMatMulAttrs) {
    const toA = () =>
      transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB);
    const toB = () =>
      transposeB ? matMul(dy, a, true, transposeA) : matMul(a, dy, !transposeA, false);
    if (util.arraysEqual(a.shape.slice(0, -2), b.shape.slice(0, -2))) return { a: toA, b: toB };
    if (!isOurBackendActive()) {
      return { a: () => sumToShapeOf(a, toA()), b: () => sumToShapeOf(b, toB()) };
    }
    const equation = `...${transposeA ? 'km' : 'mk'},...${transposeB ? 'nk' : 'kn'}->...mn`;
    return {
      a: () => operandGradient(equation, [a, b], dy, 0),
      b: () => operandGradient(equation, [a, b], dy, 1),
    };
  },
};

export const einsumGradients: Gradient[] = [einsumGradient, matMulGradient];

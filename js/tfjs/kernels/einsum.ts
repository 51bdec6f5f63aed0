/** Einsum, as a series of matrix products of two operands each. */
import type { EinsumAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand, reshaped } from '../command-writer.js';
import {
  runBinary,
  runComplexProduct,
  runFill,
  runIntegerMatMul,
  runMatMul,
  runReduce,
  runSlice,
  runTranspose,
} from '../commands.js';
import { type Equation, parseEquation } from '../einsum-equation.js';
import { NO_EPILOGUE } from './epilogue.js';
import type { NativeKernel } from './kernel.js';

type Labels = readonly string[];

/** The values of a tensor: one operand, or the real and the imaginary part of a complex one. */
type Parts = readonly Operand[];

/** An operand, or a product of some. It has no axis of 1, so a label gives an axis its extent. */
interface Term {
  readonly parts: Parts;
  readonly labels: Labels;
}

const among = (labels: Labels, others: Labels): Labels => labels.filter((l) => others.includes(l));
const except = (labels: Labels, others: Labels): Labels =>
  labels.filter((l) => !others.includes(l));
const areSame = (a: Labels, b: Labels): boolean => a.join() === b.join();

const shaped = (parts: Parts, shape: readonly number[]): Parts =>
  parts.map((part) => reshaped(part, shape));
const asComplex = ([real, imag]: Parts) => ({ real, imag });

/** An int32 matrix product fills its vectors along the columns, so it needs about this many. */
const FEW_COLUMNS = 16;
/** Narrower matrices are quicker to multiply elementwise and then sum, up to this many products. */
const FEW_PRODUCTS = 2 ** 22;

class Contraction {
  private readonly wanted: Labels;

  constructor(
    private readonly call: Call,
    private readonly equation: Equation,
    private readonly output: Parts,
  ) {
    this.wanted = equation.output.filter((_, axis) => output[0].shape[axis] !== 1);
  }

  run(operands: Parts[]): void {
    const whole = operands.map((parts, i) => {
      const labels = this.equation.terms[i].filter((_, axis) => parts[0].shape[axis] !== 1);
      return this.diagonal({ parts: shaped(parts, this.shapeOf(labels)), labels });
    });
    let terms = whole.map((term) =>
      this.sum(term, this.neededBeside([term], whole), whole.length === 1),
    );
    while (terms.length > 1) {
      const pair = this.cheapestPair(terms);
      const product = this.product(...pair, this.neededBeside(pair, terms), terms.length === 2);
      terms = [...terms.filter((term) => !pair.includes(term)), product];
    }
    if (terms[0].parts[0].address !== this.output[0].address)
      this.transpose(terms[0], this.wanted, true);
  }

  private shapeOf(labels: Labels): number[] {
    return labels.map((label) => this.equation.extents.get(label) as number);
  }

  private sizeOf(labels: Labels): number {
    return sizeOf(this.shapeOf(labels));
  }

  /** The labels of `some` terms that the output has, or another of `all`. */
  private neededBeside(some: Term[], all: Term[]): Labels {
    const elsewhere = all.flatMap((term) => (some.includes(term) ? [] : term.labels));
    return among([...new Set(some.flatMap((term) => term.labels))], [...this.wanted, ...elsewhere]);
  }

  /** The greedy choice: the two terms whose product leaves the fewest elements to deal with. */
  private cheapestPair(terms: Term[]): [Term, Term] {
    const pairs = terms.flatMap((a, i) => terms.slice(i + 1).map((b): [Term, Term] => [a, b]));
    const growths = pairs.map(
      ([a, b]) => this.sizeOf(this.neededBeside([a, b], terms)) - a.parts[0].size - b.parts[0].size,
    );
    return pairs[growths.indexOf(growths.reduce((a, b) => Math.min(a, b)))];
  }

  /** Room for a step's result: the output itself for the last, if its axes are in order. */
  private allocate(labels: Labels, isLast = false): Term {
    const shape = this.shapeOf(labels);
    const parts =
      isLast && areSame(labels, this.wanted)
        ? shaped(this.output, shape)
        : this.output.map(({ dtype }) => this.call.temporary(shape, dtype));
    return { parts, labels };
  }

  private transpose({ parts, labels }: Term, order: Labels, isLast = false): Term {
    const free = [...labels];
    const permutation = order.map((label) => {
      const axis = free.indexOf(label);
      free[axis] = '';
      return axis;
    });
    const moved = this.allocate(order, isLast);
    for (const [i, input] of parts.entries()) {
      runTranspose(this.call, { input, permutation, output: moved.parts[i] });
    }
    return moved;
  }

  private arranged(term: Term, order: Labels): Parts {
    return (areSame(term.labels, order) ? term : this.transpose(term, order)).parts;
  }

  /** Two axes of n side by side are one of n², in which the diagonal is a step of n + 1. */
  private diagonal(term: Term): Term {
    const twice = term.labels.findIndex((label, axis) => term.labels.indexOf(label) !== axis);
    if (twice < 0) return term;
    const label = term.labels[twice];
    const result = this.allocate(term.labels.filter((_, axis) => axis !== twice));
    const at = result.labels.indexOf(label);
    const [before, after] = [result.labels.slice(0, at), result.labels.slice(at + 1)];
    const [rows, n, columns] = [before, [label], after].map((labels) => this.sizeOf(labels));
    const adjacent = this.arranged(term, [...before, label, label, ...after]);
    for (const [i, input] of shaped(adjacent, [rows, n * n, columns]).entries()) {
      runSlice(this.call, {
        input,
        begin: [0, 0, 0],
        steps: [1, n + 1, 1],
        sizes: [rows, n, columns],
        output: result.parts[i],
      });
    }
    return this.diagonal(result);
  }

  /** Sums over every label but those `kept`. */
  private sum(term: Term, kept: Labels, isLast: boolean): Term {
    if (kept.length === term.labels.length) return term;
    const result = this.allocate(among(term.labels, kept), isLast);
    const axes = term.labels.reduce(
      (mask, l, axis) => (kept.includes(l) ? mask : mask + 2 ** axis),
      0,
    );
    for (const [i, input] of term.parts.entries()) {
      runReduce(this.call, {
        op: 'sum',
        input,
        axes,
        parameter: 0,
        transposedFlow: false,
        output: result.parts[i],
      });
    }
    return result;
  }

  private product(a: Term, b: Term, kept: Labels, isLast: boolean): Term {
    const shared = among(a.labels, b.labels);
    const [batch, inner] = [among(shared, kept), except(shared, kept)];
    const [rows, columns] = [except(a.labels, shared), except(b.labels, shared)];
    const isWhole = this.output[0].dtype === 'int32';
    const height = this.sizeOf(rows);
    const width = this.sizeOf(columns);
    const shorter = Math.min(height, width);
    const longer = Math.max(height, width);
    // With a single row or column, the products take no more room than the other operand does.
    const isElementwise = isWhole
      ? shorter === 1 || (longer < FEW_COLUMNS && a.parts[0].size * width <= FEW_PRODUCTS)
      : longer === 1;
    if (inner.length === 0 || isElementwise) {
      const order = isLast && inner.length === 0 ? this.wanted : [...a.labels, ...columns];
      return this.sum(this.elementwise(a, b, order, isLast), kept, isLast);
    }
    const labels = [...batch, ...rows, ...columns];
    const swapsOperands =
      isWhole && shorter < FEW_COLUMNS
        ? height > width
        : !areSame(labels, this.wanted) && areSame([...batch, ...columns, ...rows], this.wanted);
    if (swapsOperands) {
      return this.matrixProduct(b, a, [batch, columns, inner, rows], isLast);
    }
    return this.matrixProduct(a, b, [batch, rows, inner, columns], isLast);
  }

  private elementwise(a: Term, b: Term, order: Labels, isLast: boolean): Term {
    const [left, right] = [a, b].map((term) =>
      shaped(
        this.arranged(term, among(order, term.labels)),
        order.map((label) => this.sizeOf(among([label], term.labels))),
      ),
    );
    const result = this.allocate(order, isLast);
    if (left.length === 1) {
      runBinary(this.call, { op: 'multiply', a: left[0], b: right[0], output: result.parts[0] });
    } else {
      const output = asComplex(result.parts);
      runComplexProduct(this.call, {
        a: asComplex(left),
        b: asComplex(right),
        divides: false,
        output,
      });
    }
    return result;
  }

  private matrixProduct(a: Term, b: Term, groups: Labels[], isLast: boolean): Term {
    const { call } = this;
    const [batch, rows, inner, columns] = groups;
    const isWhole = this.output[0].dtype === 'int32';
    const asMatrices = (parts: Parts, axes: Labels[]): Parts =>
      shaped(
        parts,
        [batch, ...axes].map((labels) => this.sizeOf(labels)),
      );
    const operand = (term: Term, axes: Labels[], readsTransposed: boolean): [Parts, boolean] => {
      const isTransposed =
        readsTransposed && areSame(term.labels, [...batch, ...axes[1], ...axes[0]]);
      if (isTransposed) axes.reverse();
      return [asMatrices(this.arranged(term, [...batch, ...axes.flat()]), axes), isTransposed];
    };
    // A product reads a transposed operand in place, except for the right one of integers.
    const [left, transposeA] = operand(a, [rows, inner], true);
    const [right, transposeB] = operand(b, [inner, columns], !isWhole);
    const multiply = (a: Operand, b: Operand, output: Operand): Operand => {
      if (isWhole) runIntegerMatMul(call, { a, b, transposeA, output });
      else runMatMul(call, { a, b, transposeA, transposeB, epilogue: NO_EPILOGUE, output });
      return output;
    };

    const result = this.allocate([...batch, ...rows, ...columns], isLast);
    const [real, imag] = asMatrices(result.parts, [rows, columns]);
    if (imag === undefined) {
      multiply(left[0], right[0], real);
    } else {
      const product = (i: number, j: number): Operand =>
        multiply(left[i], right[j], call.temporary(real.shape, 'float32'));
      runBinary(call, { op: 'subtract', a: product(0, 0), b: product(1, 1), output: real });
      runBinary(call, { op: 'add', a: product(0, 1), b: product(1, 0), output: imag });
    }
    return result;
  }
}

/** A real tensor among complex ones gets an imaginary part of zeros. */
function complexParts(call: Call, input: TensorInfo): Parts {
  if (input.dtype === 'complex64') return call.complex.parts(input).map((part) => call.input(part));
  const zeros = call.temporary(input.shape, 'float32');
  runFill(call, { bits: 0, output: flat(zeros) });
  return [call.input(input, 'float32'), zeros];
}

export const einsum: NativeKernel<TensorInfo[], EinsumAttrs> = {
  name: 'Einsum',
  accepts: (inputs) => inputs.every(({ dtype }) => dtype !== 'string'),
  run(call, inputs, attrs) {
    const equation = parseEquation(attrs.equation, inputs);
    const isComplex = inputs.some((input) => input.dtype === 'complex64');
    const dtype =
      isComplex || inputs.some((input) => input.dtype === 'float32') ? 'float32' : 'int32';
    const shape = equation.output.map((label) => equation.extents.get(label) as number);
    const outputs = [call.output(shape, dtype)];
    if (isComplex) outputs.push(call.output(shape, dtype));
    const operands = inputs.map((input) =>
      isComplex ? complexParts(call, input) : [call.input(input, dtype)],
    );
    if (operands.some(([{ size }]) => size === 0)) {
      for (const output of outputs) runFill(call, { bits: 0, output: flat(output) });
    } else {
      new Contraction(call, equation, outputs).run(operands);
    }
    const [real, imag] = outputs;
    return isComplex ? call.complex.join([real.tensor, imag.tensor]) : real.tensor;
  },
};

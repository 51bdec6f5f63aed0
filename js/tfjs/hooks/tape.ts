/**
 * Makes a gradient differentiable in its turn.
 *
 * A gradient is computed from clones of what its op saved, so a higher derivative needs the tape to
 * lead from each clone back to the op's inputs. TF.js's does so only for the clones of inputs: it
 * lists those of outputs before the op that made them, and tapes nothing within `tf.customGrad`.
 * Only an op that runs under two gradients or more has to be taped with such care.
 */
import { backend, clone, dispose, fill, keep, type Tensor, tidy } from '@tensorflow/tfjs-core';
import {
  type Invocation,
  internals,
  isOurBackendActive,
  mentions,
  runsCustomOps,
  type TapeNode,
  wrapMethod,
} from './engine.js';
import { isAsAssumed } from './hook.js';

type Run = (invocation: Invocation) => Tensor | Tensor[];
type Forward = NonNullable<Invocation['forwardFunc']>;

/** A custom op that saves nothing may close over its inputs, as `tf.logSigmoid` does. */
function savingInputs(forward: Forward, { inputs }: Invocation): Forward {
  return (active, save) => {
    let hasSaved = false;
    const value = forward(active, (tensors) => {
      hasSaved = true;
      save(tensors);
    });
    const given = Object.values(inputs);
    if (!hasSaved) save(given);
    // The tape tells tensors apart by id, so an input that was also the result would get `dy` too.
    return given.includes(value) && !internals().isTapeOn() ? clone(value) : value;
  };
}

/** Runs an op, and moves its node ahead of those of the clones that it saved. */
function runWithClonesLast(run: Run, invocation: Invocation): Tensor | Tensor[] {
  const tape = internals().state.activeTape as TapeNode[];
  const start = tape.length;
  const result = run(invocation);
  tape.splice(start, 0, tape.pop() as TapeNode);
  return result;
}

/** For an op whose input is no tensor. The tape would take it for the tensor that has its `id`. */
function runUntaped(run: Run, invocation: Invocation): Tensor | Tensor[] {
  const result = run(invocation);
  internals().state.activeTape?.pop();
  return result;
}

/**
 * Tapes the steps of a custom op, for the sake of any intermediate that it saves. The op's result
 * is an untaped clone of its value, so that only the custom gradient leads back from there.
 */
function runOpenly(run: Run, invocation: Invocation, forward: Forward): Tensor | Tensor[] {
  const held = new Map<Tensor, Tensor>();
  let toSave: Tensor[] = [];
  function hold(tensors: Tensor[]): void {
    toSave = tensors;
    for (const tensor of tensors) held.set(tensor, held.get(tensor) ?? keep(clone(tensor)));
  }
  try {
    // The op's gradient may be registered under the name of its scope.
    return tidy(internals().state.activeScope?.name ?? '', () => {
      const value = tidy(() => forward(backend(), hold));
      const isInput = Object.values(invocation.inputs).includes(value);
      return runWithClonesLast(run, {
        ...invocation,
        forwardFunc(_, save) {
          const result = clone(value);
          save(
            toSave.map((one) => (one === value && !isInput ? result : (held.get(one) as Tensor))),
          );
          return result;
        },
      });
    });
  } finally {
    dispose([...held.values()]);
  }
}

function tapeOps(): void {
  const engine = internals();
  wrapMethod('runKernelFunc', (run) => (invocation) => {
    if (!engine.isTapeOn() || !isOurBackendActive()) return run(invocation);
    if (invocation.kernelName === 'FromPixels') return runUntaped(run, invocation);
    const isNested = engine.state.gradientDepth > 1;
    if (invocation.forwardFunc) {
      const forwardFunc = savingInputs(invocation.forwardFunc, invocation);
      return isNested
        ? runOpenly(run, invocation, forwardFunc)
        : run({ ...invocation, forwardFunc });
    }
    if (!isNested) return run(invocation);
    // The kernels of `tf.fused` list absent inputs, on which a search of the tape would throw.
    const { inputs } = invocation;
    for (const name in inputs) if (inputs[name] == null) delete inputs[name];
    return runWithClonesLast(run, invocation);
  });
}

/**
 * Gives each gradient a tape of its own, which then joins that of the gradient around it. On one
 * tape, an inner function would also be differentiated through the results that it closes over.
 */
function separateTapes(): void {
  const engine = internals();
  wrapMethod('gradients', (gradients) => (f, xs, ...more) => {
    if (!isOurBackendActive()) return gradients(f, xs, ...more);
    const { state } = engine;
    const outer = state.activeTape;
    const isNested = state.gradientDepth > 0;
    state.activeTape = [];
    try {
      const result = gradients(f, xs, ...more);
      // A constant gradient has a derivative of zero, where TF.js would find no path and throw.
      for (const [i, x] of isNested ? xs.entries() : []) {
        const gradient = result.grads[i];
        const flat = () => ({ x: () => fill(x.shape, 0) });
        if (gradient) engine.addTapeNode('', { x }, [gradient], flat, []);
      }
      return result;
    } finally {
      // The engine drops the outermost tape itself, unless something has thrown.
      for (const node of state.activeTape ?? []) {
        if (isNested) outer?.push(node);
        else dispose(node.saved);
      }
      state.activeTape = outer;
    }
  });
}

export function installTape(): void {
  const engine = internals();
  const assumptions = {
    ...runsCustomOps,
    'the tape is on by gradientDepth': () => mentions(engine.isTapeOn, 'gradientDepth'),
    'the tape is a list of nodes with inputs, outputs and saved tensors': () =>
      mentions(engine.addTapeNode, 'activeTape', 'inputs', 'outputs', 'saved'),
    'gradients reads that list': () => mentions(engine.gradients, 'activeTape', 'grads'),
  };
  if (!isAsAssumed(assumptions, 'derivatives of gradients may be wrong')) return;
  tapeOps();
  separateTapes();
}

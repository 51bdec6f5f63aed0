// Runs a function as written, and watches everything by which a value can get into or out of it.
import { engine, getKernel, Optimizer, type Tensor, Variable } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import { nativeKernelFuncs } from '../backend/kernel-table.js';
import { isHeapDtype } from '../dtypes.js';
import { Recorder } from './recorder.js';
import { RecordingCall } from './recording-call.js';
import type { Trace } from './trace.js';
import { swapLeaves } from './tree.js';

type Method = (this: never, ...args: never[]) => unknown;

/** Puts back what the recording that is under way has replaced. */
let stopWatching: (() => void) | undefined;

export const isRecording = (): boolean => stopWatching !== undefined;

/** A step reads the optimizer's count of steps once. Any other read may be a schedule's. */
function watchOptimizers(recorder: Recorder): () => void {
  const optimizers = Optimizer.prototype;
  const { iterations, incrementIterations } = Object.getOwnPropertyDescriptors(optimizers);
  let isCounting = false;
  Object.defineProperties(optimizers, {
    iterations: {
      get(this: Optimizer): number {
        if (!isCounting) recorder.giveUp("it reads an optimizer's iterations");
        return iterations.get?.call(this) as number;
      },
    },
    incrementIterations: {
      value(this: Optimizer): void {
        recorder.noteStep(this);
        isCounting = true;
        incrementIterations.value.call(this);
        isCounting = false;
      },
    },
  });
  return () => Object.defineProperties(optimizers, { iterations, incrementIterations });
}

/** TF.js has no hooks, so for the length of the run its methods are wrapped. */
function watch(backend: LanefoldBackend, recorder: Recorder): () => void {
  const undo: (() => void)[] = [];
  const replace = <T extends object, K extends keyof T>(owner: T, key: K, by: T[K]): void => {
    const original = owner[key];
    Reflect.set(owner, key, by);
    undo.push(() => Reflect.set(owner, key, original));
  };
  /** Calls `note` before each call of a method. */
  const observe = <T extends object, K extends keyof T>(owner: T, key: K, note: Method): void => {
    const original = owner[key] as Method;
    const observed = function (this: never, ...args: never[]): unknown {
      if (!recorder.obstacle) note.apply(this, args);
      return original.apply(this, args);
    };
    replace(owner, key, observed as T[K]);
  };

  const call = new RecordingCall(backend, recorder);
  replace(backend, 'call', call);

  const engines: ReturnType<typeof engine> = Object.getPrototypeOf(engine());
  const { runKernel, makeTensor } = engines;
  replace(engines, 'runKernel', function (this: typeof engines, name, inputs, attrs) {
    if (!recorder.obstacle) recorder.beginKernel(name, Object.values(inputs ?? {}));
    const { opened } = call;
    let result: Tensor | Tensor[] | undefined;
    try {
      result = runKernel.call(this, name, inputs, attrs);
    } finally {
      // The function might catch the error, and go on as it would not for other values.
      if (!result) recorder.giveUp(`the kernel ${name} failed`);
    }
    if (
      call.opened === opened ||
      !nativeKernelFuncs.has(getKernel(name, this.backendName).kernelFunc)
    ) {
      recorder.giveUp(`the kernel ${name} is not native`);
    }
    if (!recorder.obstacle) recorder.endKernel([result].flat());
    return result as never;
  });
  replace(engines, 'makeTensor', function (this: typeof engines, ...args) {
    const tensor = makeTensor.apply(this, args);
    if (!recorder.obstacle && isHeapDtype(tensor.dtype)) {
      recorder.addLiteral(tensor, backend.readSync(tensor.dataId) as ArrayBufferView);
    }
    return tensor;
  });
  observe(engines, 'readSync', (id: object) => recorder.noteRead(id, 'dataSync or arraySync'));
  observe(engines, 'read', (id: object) => recorder.noteRead(id, 'data or array'));
  const backends: LanefoldBackend = Object.getPrototypeOf(backend);
  observe(backends, 'readSync', (id: object) => recorder.noteRead(id, 'readSync'));
  // Variables are of the engine's copy of TF.js, which may not be ours.
  const [variable] = Object.values(engine().registeredVariables);
  const variables: Variable = variable ? Object.getPrototypeOf(variable) : Variable.prototype;
  observe(variables, 'assign', function (this: Variable, value: Tensor) {
    // An assignment that is about to be refused changes nothing.
    const fits = value.dtype === this.dtype && `${value.shape}` === `${this.shape}`;
    if (fits) recorder.noteAssignment(this, value);
  });
  observe(engines, 'disposeTensor', (tensor: Tensor) => recorder.noteDisposal(tensor));
  undo.push(watchOptimizers(recorder));
  // Two draws from a few values may agree by chance.
  observe(Math, 'random', () => recorder.giveUp('it draws random numbers'));

  return () => {
    for (const step of undo.splice(0)) step();
  };
}

export interface Recorded<Result> {
  result: Result;
  /** One of these two. */
  trace: Trace | undefined;
  obstacle: string | undefined;
}

/** `tensors` are those in `args`. */
export function record<Args, Result>(
  backend: LanefoldBackend,
  run: (args: Args) => Result,
  args: Args,
  tensors: readonly Tensor[],
): Recorded<Result> {
  // Stand-ins tell the arguments from the same tensors reached through a closure.
  const standIns = tensors.map((tensor) => new Proxy(tensor, {}));
  const wereKept = tensors.map(({ kept }) => kept);
  const recorder = new Recorder(standIns);
  const unwatch = watch(backend, recorder);
  const stop = (): void => {
    unwatch();
    if (stopWatching === stop) stopWatching = undefined;
  };
  stopWatching = stop;
  // A timeout skips `finally`.
  queueMicrotask(stop);
  let result: Result;
  try {
    result = run(swapLeaves(args, new Map(tensors.map((tensor, i) => [tensor, standIns[i]]))));
  } finally {
    stop();
  }
  if (tensors.some(({ kept }, i) => kept !== wereKept[i])) {
    recorder.giveUp('it keeps an argument');
  }
  const trace = recorder.finish(result);
  result = swapLeaves(result, new Map(tensors.map((tensor, i) => [standIns[i], tensor])));
  return { result, trace, obstacle: recorder.obstacle };
}

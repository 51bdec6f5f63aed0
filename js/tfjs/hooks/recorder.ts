// For the length of a recorded run, wraps each of TF.js's methods by which a value gets in or out.
import {
  engine,
  env,
  getGradient,
  getKernel,
  type Optimizer,
  type Tensor,
  Variable,
} from '@tensorflow/tfjs-core';
import { LanefoldBackend } from '../backend/backend.js';
import { nativeKernelFuncs } from '../backend/kernel-table.js';
import type { Recorder } from '../compile/recorder.js';
import { RecordingCall } from '../compile/recording-call.js';
import { supplies } from '../compile/supplied.js';
import { isHeapDtype } from '../dtypes.js';
import type { Picture } from '../kernels/pixels.js';
import { isTaped } from './engine.js';
import { isCustomGradient } from './gradient-registry.js';
import { isAsAssumed } from './hook.js';
import { OPTIMIZER_ASSUMPTIONS, optimizerPrototypes } from './optimizers.js';
import { isRunPatched, type Patches, withPatches } from './patches.js';
import { PictureWatch } from './picture-watch.js';
import { isWithinFromPixels } from './scopes.js';

type Engine = ReturnType<typeof engine>;

const ENGINE_METHODS = [
  'runKernel',
  'makeTensor',
  'read',
  'readSync',
  'disposeTensor',
  'gradients',
];

let isWatchable: boolean | undefined;

/** Whether this TF.js is one whose runs can be recorded. */
function canWatch(): boolean {
  isWatchable ??= isAsAssumed(
    {
      [`the engine's class has ${ENGINE_METHODS.join(', ')}`]: () =>
        ENGINE_METHODS.every((name) => Object.getPrototypeOf(engine())[name] instanceof Function),
      "the engine's state lists the variables and counts the tensors": () =>
        engine().state.registeredVariables === engine().registeredVariables &&
        engine().state.numTensors >= 0,
      ...OPTIMIZER_ASSUMPTIONS,
    },
    'nothing is replayed',
  );
  return isWatchable;
}

/** The function that this returns is for the end of the run. */
function watchKernels(patches: Patches, backend: LanefoldBackend, recorder: Recorder): () => void {
  const unrecorded = backend.call;
  const call = new RecordingCall(backend, recorder);
  patches.replace(backend, 'call', call);
  const { backendName } = engine();
  const { registrations } = recorder;

  const noteRegistrations = (name: string): void => {
    if (!registrations.has(name)) {
      const kernel = getKernel(name, backendName);
      if (!nativeKernelFuncs.has(kernel.kernelFunc)) {
        recorder.giveUp(`the kernel ${name} is not native`);
      }
      registrations.set(name, isStillKernel(kernel));
    }
    if (isTaped() && !registrations.has(`∇${name}`)) {
      const gradient = getGradient(name);
      if (recorder.isTrusted && isCustomGradient(gradient)) {
        recorder.giveUp(`it has a custom gradient of ${name}, whose JavaScript may change`);
      }
      registrations.set(`∇${name}`, isStillGradient(name, gradient));
    }
  };

  const pictures = new PictureWatch(patches, recorder.args.pictures);
  const read = (picture: Picture, run: () => Tensor): Tensor => {
    backend.call = unrecorded;
    let tensor: Tensor | undefined;
    try {
      tensor = run();
    } finally {
      backend.call = call;
      if (!tensor) recorder.giveUp('the kernel FromPixels failed');
    }
    noteRegistrations('FromPixels');
    recorder.addPicture(picture, tensor);
    if (!recorder.obstacle) pictures.noteRead(picture);
    return tensor;
  };

  const engines: Engine = Object.getPrototypeOf(engine());
  const { runKernel } = engines;
  patches.replace(engines, 'runKernel', function (this: Engine, name, inputs, attrs) {
    const run = () => runKernel.call(this, name, inputs, attrs) as never;
    if (name === 'Draw') recorder.giveUp('it calls draw, which can be given its result instead');
    if (recorder.obstacle) return run();
    if (name === 'FromPixels') return read(inputs.pixels as never, run) as never;
    recorder.beginKernel(name, Object.values(inputs ?? {}));
    const { opened } = call;
    let result: Tensor | Tensor[] | undefined;
    try {
      result = run() as Tensor | Tensor[];
    } finally {
      // The function might catch the error, and go on as it would not for other values.
      if (!result) recorder.giveUp(`the kernel ${name} failed`);
    }
    if (call.opened === opened) recorder.giveUp(`the kernel ${name} is not native`);
    else noteRegistrations(name);
    if (!recorder.obstacle) recorder.endKernel(Array.isArray(result) ? result : [result]);
    return result as never;
  });
  return () => {
    const obstacle = !recorder.obstacle && pictures.findObstacle();
    if (obstacle) recorder.giveUp(obstacle);
  };
}

// These two stand apart, so that what they return holds nothing else of the run.

function isStillKernel(kernel: ReturnType<typeof getKernel>): () => boolean {
  return () => getKernel(kernel.kernelName, kernel.backendName) === kernel;
}

function isStillGradient(name: string, gradient: unknown): () => boolean {
  return () => getGradient(name) === gradient;
}

/** Values that come from JavaScript: constants, draws and rates. */
function watchSources(patches: Patches, backend: LanefoldBackend, recorder: Recorder): void {
  let isSupplying = false;
  patches.replace(supplies, 'listener', (supply, rateOf) => {
    isSupplying = true;
    const tensor = supply();
    isSupplying = false;
    recorder.addSupplied(tensor, supply, rateOf);
    return tensor;
  });

  const engines: Engine = Object.getPrototypeOf(engine());
  const { makeTensor } = engines;
  patches.replace(engines, 'makeTensor', function (this: Engine, ...args) {
    const tensor = makeTensor.apply(this, args);
    // An application may have removed the kernel.
    if (isWithinFromPixels()) recorder.giveUp('the kernel FromPixels is not native');
    if (!recorder.obstacle && !isSupplying && isHeapDtype(tensor.dtype)) {
      recorder.addLiteral(tensor, backend.readSync(tensor.dataId) as ArrayBufferView);
    }
    return tensor;
  });
  // So may two draws from a few values.
  patches.observe(Math, 'random', () => isSupplying || recorder.giveUp('it draws random numbers'));
}

function watchReads(patches: Patches, backend: LanefoldBackend, recorder: Recorder): void {
  const engines: Engine = Object.getPrototypeOf(engine());
  const backends: LanefoldBackend = Object.getPrototypeOf(backend);
  const noting = (how: string) => (id: object) => recorder.noteRead(id, how);
  patches.observe(engines, 'readSync', noting('dataSync or arraySync'));
  patches.observe(engines, 'read', noting('data or array'));
  patches.observe(backends, 'readSync', noting('readSync'));
  patches.observe(engines, 'disposeTensor', (tensor: Tensor) => recorder.noteDisposal(tensor));
}

/**
 * An optimizer finds each variable by its name, assigns to it, and then counts the step. If no count
 * follows, the optimizer is of a class that we cannot see, and its rate and count would go stale.
 * The function that this returns is for the end of the run.
 */
function watchSteps(patches: Patches, recorder: Recorder): () => void {
  const found = new Set<unknown>();
  let isStepOpen = false;
  const expectNoStep = (): void => {
    if (isStepOpen) {
      recorder.giveUp(
        'it uses an optimizer that cannot be followed, as from another copy of TF.js',
      );
    }
    found.clear();
  };
  const { state } = engine();
  // Variables are of the engine's copy of TF.js, which may not be ours.
  const [variable] = Object.values(state.registeredVariables);
  const variables: Variable = variable ? Object.getPrototypeOf(variable) : Variable.prototype;
  patches.observe(variables, 'assign', function (this: Variable, value: Tensor) {
    isStepOpen ||= found.has(this);
    // An assignment that is about to be refused changes nothing.
    const fits = value.dtype === this.dtype && `${value.shape}` === `${this.shape}`;
    if (fits && !recorder.obstacle) recorder.noteAssignment(this, value);
  });
  const byName = state.registeredVariables;
  const get = (_: unknown, name: string): Variable => {
    found.add(byName[name]);
    return byName[name];
  };
  patches.replace(state, 'registeredVariables', new Proxy<typeof byName>(byName, { get }));
  patches.observe(Object.getPrototypeOf(engine()) as Engine, 'gradients', expectNoStep);

  for (const optimizers of optimizerPrototypes as Set<{ incrementIterations(): void }>) {
    // A step reads the count once. Any other read may be a schedule's.
    let isCounting = false;
    const iterations = Object.getOwnPropertyDescriptor(optimizers, 'iterations') ?? {};
    patches.onUndo(() => Object.defineProperty(optimizers, 'iterations', iterations));
    Object.defineProperty(optimizers, 'iterations', {
      get(this: Optimizer): number {
        if (!isCounting) recorder.giveUp("it reads an optimizer's iterations");
        return iterations.get?.call(this);
      },
    });
    const { incrementIterations } = optimizers;
    patches.replace(optimizers, 'incrementIterations', function (this: Optimizer) {
      recorder.noteStep(this);
      isStepOpen = false;
      found.clear();
      isCounting = true;
      incrementIterations.call(this);
      isCounting = false;
    });
  }
  return expectNoStep;
}

/** Why no function can be replayed or recorded just now, if that is so. */
export function findGeneralObstacle(): string | undefined {
  const { backend, backendName, state } = engine();
  if (!(backend instanceof LanefoldBackend)) {
    return `the backend is '${backendName}', not 'lanefold'`;
  }
  if (isTaped()) return 'a gradient is being recorded';
  if (state.profiling || backend.isTimed) return 'its kernels are being profiled or timed';
  if (env().getBool('DEBUG')) return 'TF.js is in debug mode';
  if (isRunPatched()) return 'it is part of another recording';
  return canWatch() ? undefined : 'this TF.js cannot be recorded';
}

/** Calls `run`, and tells `recorder` all that it does. */
export function watch<Result>(
  backend: LanefoldBackend,
  recorder: Recorder,
  run: () => Result,
): Result {
  return withPatches((patches) => {
    const expectSamePictures = watchKernels(patches, backend, recorder);
    watchSources(patches, backend, recorder);
    watchReads(patches, backend, recorder);
    const expectNoStep = watchSteps(patches, recorder);
    const result = run();
    expectNoStep();
    expectSamePictures();
    return result;
  });
}

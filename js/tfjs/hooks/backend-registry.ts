/**
 * Puts a backend of ours in the place of another, under its name. TF.js's own way to free a name,
 * `removeBackend`, would dispose of that backend's tensors, so this writes to the engine's registry.
 *
 * The two instances are a pair: one has the name, the other keeps its tensors until they are used
 * and move, and they are disposed of together.
 */
import {
  engine,
  type KernelBackend,
  type KernelFunc,
  type TensorInfo,
} from '@tensorflow/tfjs-core';
import { LanefoldBackend } from '../backend/backend.js';
import type { Heap } from '../backend/heap.js';
import { backendNames, backendOn, loadHeap } from '../backend/startup.js';

type Factory = () => KernelBackend | Promise<KernelBackend>;

/** Each instance of a pair leads to the other. */
const partners = new WeakMap<object, KernelBackend>();
/** Each factory of ours leads to the one that it has replaced. */
const replacedFactories = new WeakMap<Factory, Factory>();

/** `tf.findBackend` would start the backend, and a second time if it is starting now. */
export const hasStarted = (name: string): boolean => Boolean(engine().registry[name]);

/** What keeps the started backend `name` from being replaced, if anything does. */
export function findMismatch(name: string): string | undefined {
  const { registry, registryFactory, state, moveData, makeTensorFromTensorInfo } = engine();
  const { move, readSync, refCount, disposeData, numDataIds } = registry[name];
  const functions = {
    factory: registryFactory?.[name]?.factory,
    'tensorInfo.get': state?.tensorInfo?.get,
    moveData,
    makeTensorFromTensorInfo,
    move,
    readSync,
    refCount,
    disposeData,
    numDataIds,
  };
  const missing = Object.entries(functions).find(([, value]) => typeof value !== 'function');
  return missing && `it has no ${missing[0]}()`;
}

/** The instance that `backend` has replaced, if it is one of ours, and otherwise `backend`. */
export function stockOf(backend: object): KernelBackend {
  return (
    (backend instanceof LanefoldBackend && partners.get(backend)) || (backend as KernelBackend)
  );
}

function partnerOf(stock: KernelBackend, heap: Heap): KernelBackend {
  const known = partners.get(stock);
  if (known) return known;
  const ours = backendOn(heap);
  partners.set(stock, ours).set(ours, stock);

  const disposals = [ours, stock].map((backend) => backend.dispose.bind(backend));
  ours.dispose = stock.dispose = () => {
    for (const dispose of disposals.splice(0)) dispose();
  };
  // Programs compare this count before and after an op, whose result may stay with the partner.
  const [countOurs, countStock] = [ours, stock].map((backend) => backend.numDataIds.bind(backend));
  ours.numDataIds = stock.numDataIds = () => countOurs() + countStock();
  // Stock takes in a complex tensor, but could give it out again only as pairs of floats.
  const move = stock.move.bind(stock);
  stock.move = (id, values, shape, dtype, refCount) =>
    dtype === 'complex64'
      ? move(id, values, [...shape, 2], 'float32', refCount)
      : move(id, values, shape, dtype, refCount);
  return ours;
}

function seat(name: string, backend: KernelBackend): void {
  engine().registry[name] = backend;
  // For a backend that has started, this has done its work by the time that it returns.
  if (engine().backendName === name) engine().setBackend(name);
}

/** Gives `name`, whose backend has started, to a backend on `heap`, now and after any reset. */
export function takeName(name: string, heap: Heap): void {
  const { registry, registryFactory } = engine();
  const { factory } = registryFactory[name];
  backendNames.add(name);
  if (!replacedFactories.has(factory)) {
    // Stock starts too, because `returnName` cannot wait for it.
    const startBoth = async (): Promise<KernelBackend> => {
      const [stock, current] = await Promise.all([factory(), loadHeap()]);
      return backendNames.has(name) ? partnerOf(stock, current) : stock;
    };
    replacedFactories.set(startBoth, factory);
    registryFactory[name].factory = startBoth;
  }
  if (!(registry[name] instanceof LanefoldBackend)) seat(name, partnerOf(registry[name], heap));
}

/** Undoes `takeName`, as far as the application has not removed the backend since. */
export function returnName(name: string): void {
  const { registry, registryFactory } = engine();
  backendNames.delete(name);
  const registration = registryFactory[name];
  if (!registration) return;
  registration.factory = replacedFactories.get(registration.factory) ?? registration.factory;
  if (registry[name]) seat(name, stockOf(registry[name]));
}

/** Runs a kernel that was written for the stock instance on that instance, where its results stay. */
export function onStock(kernelFunc: KernelFunc): KernelFunc {
  return (args) => {
    const stock = stockOf(args.backend);
    const { tensorInfo } = engine().state;
    // A move in the middle of the kernel could grow the heap under a view that it holds.
    for (const input of Object.values(args.inputs)) {
      const owner = input && tensorInfo.get(input.dataId)?.backend;
      if (owner && owner !== stock) engine().moveData(stock, input.dataId);
    }
    // The engine would take a plain result for one of the active backend's.
    const claim = (output: TensorInfo): TensorInfo =>
      'rank' in output || stock.refCount(output.dataId) === 0
        ? output
        : engine().makeTensorFromTensorInfo(output, stock);
    const result = kernelFunc({ ...args, backend: stock });
    return Array.isArray(result) ? result.map(claim) : claim(result);
  };
}

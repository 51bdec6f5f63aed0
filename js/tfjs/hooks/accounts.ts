/**
 * The engine's accounts of tensors. They are part of its type, and a backend cannot do without them,
 * so there is nothing to fall back on.
 */
import { engine, type KernelBackend } from '@tensorflow/tfjs-core';

export const countTensors = (): number => engine().state.numTensors;

export const dtypeOfData = (dataId: object): string | undefined =>
  engine().state.tensorInfo.get(dataId)?.dtype;

/** Drops a reference that `holder` took to some data, which may have moved to another backend since. */
export function releaseData(dataId: object, holder: KernelBackend): void {
  const owner = engine().state.tensorInfo.get(dataId)?.backend ?? holder;
  if (owner.disposeData(dataId)) engine().removeDataId(dataId, owner);
}

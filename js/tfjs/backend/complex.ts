import type { TensorInfo } from '@tensorflow/tfjs-core';
import { releaseData } from '../hooks/accounts.js';
import type { LanefoldBackend } from './backend.js';
import type { DataRecord } from './records.js';

export type Parts = readonly [real: TensorInfo, imag: TensorInfo];
type Pair = NonNullable<DataRecord['complexTensorInfos']>;

/**
 * A complex tensor's record has the cpu backend's form: no values, and two float32 parts. Here the
 * parts are shared with other tensors by their reference counts, so that `tf.complex`, `tf.real` and
 * `tf.imag` copy nothing.
 */
export class ComplexTensors {
  constructor(private readonly backend: LanefoldBackend) {}

  /** Lends the parts, without a reference of their own. */
  parts({ dataId, shape }: TensorInfo): Parts {
    const { real, imag } = this.backend.data.get(dataId).complexTensorInfos as Pair;
    return [
      { dataId: real.dataId, shape, dtype: 'float32' },
      { dataId: imag.dataId, shape, dtype: 'float32' },
    ];
  }

  /** Makes a tensor that takes over the caller's reference to each part. */
  join([real, imag]: Parts): TensorInfo {
    const tensor = this.backend.makeTensorInfo(real.shape, 'complex64');
    this.backend.data.get(tensor.dataId).complexTensorInfos = { real, imag };
    return tensor;
  }

  /** Drops a dying record's references to its parts. */
  releaseParts(record: DataRecord): void {
    for (const { dataId } of Object.values(record.complexTensorInfos as Pair)) {
      releaseData(dataId, this.backend);
    }
    record.complexTensorInfos = undefined;
  }
}

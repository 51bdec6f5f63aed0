import * as flechette from '@uwdata/flechette';
import * as arrow from 'apache-arrow';

/** A column as each library reads it from a stream of several batches, and as Flechette builds it. */
export function columnsOf(items, type, options) {
  const built = flechette.columnFromArray(items, type, { maxBatchRows: 11, ...options });
  const bytes = flechette.tableToIPC(flechette.tableFromColumns({ x: built }), {});
  return [
    built,
    flechette.tableFromIPC(bytes, options).getChild('x'),
    arrow.tableFromIPC(bytes).getChild('x'),
  ];
}

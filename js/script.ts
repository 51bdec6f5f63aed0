// What lanefold.min.js and lanefold-accelerate.min.js do. Each adds to the global `lanefold`.
import { copyFor } from 'lanefold:unbound';
import { attach } from './attach.js';

/** The second script on a page uses the first one's code, so that there is one heap and one class. */
const FIRST_SCRIPT = Symbol.for('lanefold.firstScript');
const own = { attach, copyFor };

const scope = globalThis as {
  tf?: Parameters<typeof attach>[0];
  lanefold?: { [FIRST_SCRIPT]?: typeof own };
};
const first = scope.lanefold?.[FIRST_SCRIPT] ?? own;

function publish(exports: object): void {
  scope.lanefold = { ...scope.lanefold, ...exports, [FIRST_SCRIPT]: first };
}

/** Attaches the backend to the global `tf`, if there is one. */
export function addBackend(): void {
  const { tf } = scope;
  publish({ ...(tf?.tensor && first.attach(tf)), attach: first.attach });
  if (tf?.tensor) return;
  globalThis.addEventListener?.('load', () => {
    if (Object(scope.tf).findBackendFactory?.('lanefold') !== null) return;
    console.error('lanefold: put the script tag for TensorFlow.js first');
  });
}

export function addAccelerate(): void {
  const { api, accelerate } = first.copyFor(scope.tf);
  publish({ ...api, accelerate });
}

// Starts the TF.js backend of a contender that has one. Other libraries start with their first job.
import * as tf from '@tensorflow/tfjs';
import { inProject } from '../files.js';
import { type Contender, isOurs } from '../harness/job.js';

async function use(backend: string): Promise<void> {
  if (!(await tf.setBackend(backend))) throw new Error(`${backend} failed to start`);
}

async function startStock(): Promise<void> {
  const { setWasmPaths } = await import('@tensorflow/tfjs-backend-wasm');
  if ('window' in globalThis) {
    setWasmPaths(inProject('node_modules/@tensorflow/tfjs-backend-wasm/dist/').href);
    tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  }
  await use('wasm');
}

export async function startContender(contender: Contender, threads: number): Promise<void> {
  // This silences the cpu backend's advice, and ours. It turns off no check that a kernel makes.
  tf.env().set('PROD', true);
  if (contender === 'wasm') return startStock();
  const isOnBackend =
    ['plain data', 'ten times the data'].includes(contender) ||
    (isOurs(contender) && contender !== 'lanefold/core');
  if (!isOnBackend) return use('cpu');

  const lanefold = await import('lanefold');
  lanefold.configure({ threads: contender === 'threads' ? threads : 1 });
  if (contender === 'medium') lanefold.configure({ precision: 'medium' });
  if (contender === 'accelerate') {
    await startStock();
    await (await import('lanefold/accelerate')).accelerate();
  } else {
    await use('lanefold');
  }
  if (contender === 'compileModels') lanefold.compileModels(tf);
}

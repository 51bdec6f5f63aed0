// Models on disk, in tfjs-node's layout.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { io } from '@tensorflow/tfjs';
import { classOf, describe } from '../common/options.js';
import { isFileUrl, pathOfUrl } from './file-url.js';
import { loadBinaryModel, loadJsonModel } from './load-model.js';
import { saveModel } from './save-model.js';

function toPath(location: unknown): string {
  if (classOf(location) === 'URL') return fileURLToPath(String(location));
  if (isFileUrl(location)) return pathOfUrl(location);
  if (typeof location === 'string') return path.resolve(location);
  throw new TypeError(`fileSystem: expected a path or a file: URL, got ${describe(location)}`);
}

/**
 * A handler that saves and loads models.
 *
 * @param location To save, a folder, which need not exist. To load, a model.json; or two files, a
 *   binary topology and its manifest of weights.
 */
export function fileSystem(
  location: string | URL | (string | URL)[],
): Required<Pick<io.IOHandler, 'load' | 'save'>> {
  if (!Array.isArray(location)) {
    const file = toPath(location);
    return { load: () => loadJsonModel(file), save: (artifacts) => saveModel(file, artifacts) };
  }
  if (location.length !== 2) {
    throw new TypeError(`fileSystem: file paths must have a length of 2, got ${location.length}`);
  }
  const [topology, manifest] = location.map(toPath);
  return {
    load: () => loadBinaryModel(topology, manifest),
    save: () => Promise.reject(new Error('fileSystem: cannot save to two paths; name one folder')),
  };
}

/** Makes TF.js take `file:` URLs wherever it takes a handler. */
export function routeFileUrls(): void {
  // TF.js's type for a router leaves out the null with which one declines.
  const router = (url: string | string[]): io.IOHandler =>
    [url].flat().every(isFileUrl) ? fileSystem(url) : (null as never);
  io.registerLoadRouter(router);
  io.registerSaveRouter(router);
}

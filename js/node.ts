// lanefold/node: what @tensorflow/tfjs-node exports, with no native addon.
import * as tf from '@tensorflow/tfjs';
import { compileModels } from './index.js';
import { makeDefaultBackend } from './node/backend.js';
import { fileSystem, routeFileUrls } from './node/file-system.js';
import * as images from './node/images.js';
import { ProgressLogger } from './node/progress.js';

export * from '@tensorflow/tfjs';
export { compile, compileModels, configure } from './index.js';

/** TF.js's versions, and that of the tfjs-node whose interface this has. */
export const version = { ...tf.version, 'tfjs-node': '4.22.0' };

function nodeHTTPRequest(
  url: string,
  requestInit?: RequestInit,
  weightPathPrefix?: string,
): tf.io.IOHandler {
  return tf.io.http(url, { requestInit, weightPathPrefix });
}

export const io: typeof tf.io & {
  fileSystem: typeof fileSystem;
  nodeHTTPRequest: typeof nodeHTTPRequest;
} = { ...tf.io, fileSystem, nodeHTTPRequest };

// The constant hides TF.js's namespace of the same name, and so its types.
export declare namespace io {
  type IOHandler = tf.io.IOHandler;
  type LoadOptions = tf.io.LoadOptions;
  type ModelArtifacts = tf.io.ModelArtifacts;
  type ModelJSON = tf.io.ModelJSON;
  type SaveConfig = tf.io.SaveConfig;
  type SaveResult = tf.io.SaveResult;
  type WeightsManifestConfig = tf.io.WeightsManifestConfig;
  type WeightsManifestEntry = tf.io.WeightsManifestEntry;
}

const NO_SAVED_MODELS =
  'lanefold/node cannot read SavedModels. Convert the model with `tensorflowjs_converter ' +
  "--input_format=tf_saved_model FROM TO`, and load it with tf.loadGraphModel('file://TO/model.json')";
const NO_TENSORBOARD =
  "lanefold/node cannot write TensorBoard's files. Save the history that fit returns, or the logs " +
  'that an onEpochEnd callback is given';

function lacking(name: string, advice: string): (...args: unknown[]) => never {
  return () => {
    throw new Error(`${name}: ${advice}`);
  };
}

/** As `lacking`, for a function whose callers expect a promise. */
function rejecting(name: string, advice: string): (...args: unknown[]) => Promise<never> {
  return async () => lacking(name, advice)();
}

export const node = {
  ...images,
  loadSavedModel: rejecting('loadSavedModel', NO_SAVED_MODELS),
  getMetaGraphsFromSavedModel: rejecting('getMetaGraphsFromSavedModel', NO_SAVED_MODELS),
  getNumOfSavedModels: lacking('getNumOfSavedModels', NO_SAVED_MODELS),
  summaryFileWriter: lacking('summaryFileWriter', NO_TENSORBOARD),
  tensorBoard: lacking('tensorBoard', NO_TENSORBOARD),
};

makeDefaultBackend();
compileModels(tf);
routeFileUrls();
tf.registerCallbackConstructor(1, ProgressLogger);

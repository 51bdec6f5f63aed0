import { existsSync, renameSync, statSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { io } from '@tensorflow/tfjs';
import { classOf } from '../common/options.js';

const MODEL = 'model.json';
const WEIGHTS = 'weights.bin';

/**
 * Moves both files from `draft` to `folder`, or, if it throws, neither. Nothing is awaited, so no
 * other save in this program can come between the two.
 */
function publish(draft: string, folder: string): void {
  const [weights, earlier] = [path.join(folder, WEIGHTS), path.join(draft, 'earlier.bin')];
  const moves = [
    ...(statSync(weights, { throwIfNoEntry: false })?.isFile() ? [[weights, earlier]] : []),
    [path.join(draft, WEIGHTS), weights],
    [path.join(draft, MODEL), path.join(folder, MODEL)],
  ];
  let done = 0;
  try {
    for (; done < moves.length; done++) renameSync(moves[done][0], moves[done][1]);
  } catch (error) {
    for (const [from, to] of moves.slice(0, done).reverse()) renameSync(to, from);
    throw error;
  }
}

/** Writes model.json and weights.bin. An earlier model is replaced only once both are on disk. */
export async function saveModel(
  folder: string,
  artifacts: io.ModelArtifacts,
): Promise<io.SaveResult> {
  const { weightSpecs: weights = [], weightData = [], ...description } = artifacts;
  if (classOf(description.modelTopology) === 'ArrayBuffer') {
    throw new Error('fileSystem: cannot save a topology in binary format');
  }
  const modelArtifactsInfo = io.getModelArtifactsInfoForJSON(artifacts);
  const json = JSON.stringify({ ...description, weightsManifest: [{ paths: [WEIGHTS], weights }] });
  const parts = [weightData].flat().map((part) => new Uint8Array(part));

  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new Error(`Path ${folder} exists as a file. Name a directory, which need not exist yet`);
  }
  await mkdir(folder, { recursive: true });
  const draft = await mkdtemp(path.join(folder, '.saving-'));
  try {
    for (const [name, contents] of Object.entries({ [WEIGHTS]: parts, [MODEL]: json })) {
      await writeFile(path.join(draft, name), contents, { flush: true });
      // The permissions stay as they would if the earlier file were overwritten.
      const earlier = statSync(path.join(folder, name), { throwIfNoEntry: false });
      if (earlier?.isFile()) await chmod(path.join(draft, name), earlier.mode);
    }
    publish(draft, folder);
  } catch (cause) {
    throw new Error(`Cannot save the model in ${folder}: ${(cause as Error).message}`, { cause });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return { modelArtifactsInfo };
}

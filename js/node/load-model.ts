import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { io, util } from '@tensorflow/tfjs';

/** Strings have no fixed size. */
const BYTES_PER_VALUE: Record<string, number | undefined> = {
  bool: 1,
  uint8: 1,
  uint16: 2,
  float16: 2,
  float32: 4,
  int32: 4,
  complex64: 8,
};

/** @param role What the file is to the model, as an error calls it. */
async function read(role: string, file: string): Promise<Buffer<ArrayBuffer>> {
  try {
    return await readFile(file);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problems: Record<string, string> = {
      ENOENT: 'does not exist: loading failed',
      EISDIR: `is a folder; name a file, such as ${path.join(file, 'model.json')}`,
    };
    const problem = problems[String(code)] ?? `cannot be read: ${message}`;
    throw new Error(`${role} ${file} ${problem}`, { cause });
  }
}

async function readJson(role: string, file: string): Promise<unknown> {
  const text = new TextDecoder().decode(await read(role, file));
  if (text === '') throw new Error(`${file} is empty`);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${file} is cut short, or is not JSON in UTF-8: ${(cause as Error).message}`, {
      cause,
    });
  }
}

function isManifest(value: unknown): value is io.WeightsManifestConfig {
  const isListOf = (list: unknown, isItem: (item: Record<string, unknown>) => boolean): boolean =>
    Array.isArray(list) && list.every((item) => item !== null && isItem(item));
  return isListOf(
    value,
    ({ paths, weights }) =>
      isListOf(paths, (name) => typeof name === 'string') &&
      isListOf(weights, ({ shape }) => Array.isArray(shape)),
  );
}

/** NaN if the manifest does not tell. */
function bytesOf({ shape, dtype, quantization }: io.WeightsManifestEntry): number {
  return util.sizeFromShape(shape) * (BYTES_PER_VALUE[quantization?.dtype ?? dtype] ?? Number.NaN);
}

/** The path of a file that the manifest in `manifestFile` names. */
function locate(name: string, manifestFile: string): string {
  const folder = path.dirname(manifestFile);
  const file = path.join(folder, name);
  if (path.relative(folder, file).split(path.sep)[0] !== '..') return file;
  throw new Error(`${manifestFile} names the weight file ${name}, which is outside its folder`);
}

async function loadWeights(
  manifest: unknown,
  manifestFile: string,
): Promise<[io.WeightsManifestEntry[], ArrayBuffer]> {
  if (!isManifest(manifest)) {
    throw new Error(`${manifestFile}: the manifest of weights is not a list of { paths, weights }`);
  }
  const shards: Buffer[] = [];
  for (const { paths, weights } of manifest) {
    const files = paths.map((name) => locate(name, manifestFile));
    const sizes: number[] = [];
    for (const file of files) {
      const shard = await read('Weight file', file);
      shards.push(shard);
      sizes.push(shard.length);
    }
    // With any other number of bytes, the values would be another model's or be out of step.
    const expected = util.sum(weights.map(bytesOf));
    if (!Number.isNaN(expected) && util.sum(sizes) !== expected) {
      const found = files.map((file, i) => `${file} has ${sizes[i]}`).join(', ') || 'names no file';
      throw new Error(
        `${manifestFile} describes ${expected} bytes of weights, but ${found}. ` +
          "A file is cut short or damaged, or is another model's",
      );
    }
  }
  // Not Buffer.concat, whose result may be part of a larger buffer.
  const data = new Uint8Array(util.sum(shards.map((shard) => shard.length)));
  let offset = 0;
  for (const shard of shards) offset += shard.copy(data, offset);
  return [manifest.flatMap((group) => group.weights), data.buffer];
}

export async function loadJsonModel(file: string): Promise<io.ModelArtifacts> {
  const json = Object(await readJson('Path', file)) as io.ModelJSON;
  if (!json.modelTopology && !json.weightsManifest) {
    throw new Error(`${file} is not a TF.js model: it has no modelTopology or weightsManifest`);
  }
  return io.getModelArtifactsForJSON(json, (manifest) => loadWeights(manifest, file));
}

export async function loadBinaryModel(
  topologyFile: string,
  manifestFile: string,
): Promise<io.ModelArtifacts> {
  const modelTopology = await read('Topology Path', topologyFile);
  const manifest = await readJson('Weight Manifest Path', manifestFile);
  const [weightSpecs, weightData] = await loadWeights(manifest, manifestFile);
  return { modelTopology, weightSpecs, weightData };
}

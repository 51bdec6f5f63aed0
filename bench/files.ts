// Where a contender finds what assets.ts has fetched, in Node and in a page.
import type * as tf from '@tensorflow/tfjs';
import type { Package } from './assets.js';

/** Every bundle lies under build/bench. */
export const inProject = (file: string): URL =>
  new URL(import.meta.url.replace(/(.*)build\/bench\/.*/, '$1') + file);

export const inPackage = (name: Package, file: string): URL =>
  inProject(`build/bench/packages/${name}/${file}`);

export const inPeers = (file: string): string => inProject(`bench/peers/node_modules/${file}`).href;

export async function readBytes(url: URL): Promise<ArrayBuffer> {
  if (url.protocol !== 'file:') return (await fetch(url)).arrayBuffer();
  return new Uint8Array(await (await import('node:fs/promises')).readFile(url)).buffer;
}

export const readJson = async <T>(url: URL): Promise<T> =>
  new Response(await readBytes(url)).json();

/** Reads a model.json and the weights beside it. */
export async function readModel(url: URL): Promise<tf.io.ModelArtifacts> {
  const { weightsManifest, ...model } = await readJson<tf.io.ModelJSON>(url);
  const files = weightsManifest.flatMap(({ paths }) => paths.map((file) => new URL(file, url)));
  return {
    ...model,
    weightSpecs: weightsManifest.flatMap(({ weights }) => weights),
    weightData: await new Blob(await Promise.all(files.map(readBytes))).arrayBuffer(),
  };
}

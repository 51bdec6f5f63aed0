// What the benchmark needs besides the built package, each made or fetched on first use.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { root, run, say } from '../scripts/lib/process.mjs';
import manifest from './peers/package.json';

export type Package = keyof typeof manifest.unpacked;

const peers = path.join(root, 'bench', 'peers');

function holds(folder: string, version: string): boolean {
  const file = path.join(folder, 'package.json');
  return existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === version;
}

export async function installPeers(): Promise<void> {
  const isInstalled = Object.entries(manifest.dependencies).every(([name, version]) =>
    holds(path.join(peers, 'node_modules', name), version),
  );
  if (isInstalled) return;
  say('installing the libraries that the benchmark compares with (once)');
  const args = ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefix', peers];
  await run('npm', args, { cwd: peers, output: 'stderr' });
}

/**
 * Unpacks a package of models or data, without the hundreds that it depends on. A library among
 * them then finds the project's own TF.js.
 */
export async function unpack(name: Package): Promise<void> {
  const folder = path.join(root, 'build', 'bench', 'packages', name);
  const version = manifest.unpacked[name];
  if (holds(folder, version)) return;
  say(`fetching ${name} (once)`);
  const cwd = `${folder}.partial`;
  for (const old of [folder, cwd]) rmSync(old, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  const pack = ['pack', '--loglevel=error', `${name}@${version}`];
  const archive = await run('npm', pack, { cwd, output: 'captured' });
  await run('tar', ['-xzf', archive.trim()], { cwd });
  renameSync(path.join(cwd, 'package'), folder);
  rmSync(cwd, { recursive: true });
}

/** Bundles a file of bench/ that runs in another process or in a page, and gives the bundle's path. */
export async function bundle(name: string, platform: 'node' | 'browser'): Promise<string> {
  const outdir = path.join(root, 'build', 'bench', platform);
  await build({
    entryPoints: [path.join(root, 'bench', `${name}.ts`)],
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform,
    packages: platform === 'node' ? 'external' : 'bundle',
    // A page never loads the suites that import these.
    external: ['node:*'],
  });
  return path.join(outdir, `${name}.mjs`);
}

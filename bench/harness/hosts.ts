// Each contender has a process or a page of its own, in which runner.ts answers. So its settings,
// its recordings and its heap are its alone, and they last while the others take their turns.
import { fork } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { root } from '../../scripts/lib/process.mjs';
import { type BrowserName, launchBrowser } from '../../test/support/browser.mjs';
import { ISOLATION, serve } from '../../test/support/server.mjs';
import { bundle } from '../assets.js';
import type { Methods } from '../runner.js';
import type { Result } from './job.js';

export interface Runner {
  ask<Name extends keyof Methods>(
    method: Name,
    ...args: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>>;
  close(): unknown;
}

export interface Host {
  name: string;
  open(): Promise<Runner>;
  close?(): Promise<void>;
}

export async function nodeHost(): Promise<Host> {
  const script = await bundle('runner', 'node');
  return {
    name: `Node ${process.versions.node}`,
    async open() {
      // What the libraries print would spoil the tables.
      const child = fork(script, {
        serialization: 'advanced',
        stdio: ['ignore', 'ignore', 2, 'ipc'],
      });
      let settle: (reply: { value?: unknown; error?: unknown }) => void;
      child.on('message', (reply: object) => settle(reply));
      child.on('error', (error) => settle({ error }));
      child.on('exit', (code, signal) =>
        settle({ error: new Error(`ended by ${signal ?? code}`) }),
      );
      return {
        ask: (method, ...args) =>
          new Promise((resolve, reject) => {
            settle = ({ value, error }) => (error ? reject(error) : resolve(value as never));
            child.send([method, args]);
          }),
        close: () => child.kill(),
      };
    },
  };
}

const IMPORTS = {
  '@litertjs/wasm-utils': '/bench/peers/node_modules/@litertjs/wasm-utils/dist/index.js',
};
const PAGE = `<!doctype html><title>Benchmark</title>
<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;

/** Runs in the page. Outputs leave it as text, since JSON has no NaN and no infinities. */
async function askInPage(script: string, method: string, args: unknown[]): Promise<unknown> {
  const value = await (await import(script)).answer(method, args);
  return value?.outputs ? { ...value, outputs: value.outputs.map(String) } : value;
}

const parseOutputs = (result: { outputs: string[] }): Result => ({
  ...result,
  outputs: result.outputs.map((text) => (text ? text.split(',').map(Number) : [])),
});

/** The pages are isolated, for their clock and their threads. The server's root is the project's. */
export async function browserHost(name: BrowserName): Promise<Host> {
  writeFileSync((await bundle('runner', 'browser')).replace(/mjs$/, 'html'), PAGE);
  const browser = await launchBrowser(name);
  const server = await serve(root, { headers: ISOLATION });
  const url = `${server.url}build/bench/browser/runner`;
  return {
    name: await browser.version(),
    async open() {
      const context = await browser.createBrowserContext();
      const page = await context.newPage();
      await page.goto(`${url}.html`);
      return {
        async ask(method, ...args) {
          const value = await page.evaluate(askInPage, `${url}.mjs`, method, args);
          return (method === 'result' ? parseOutputs(value as never) : value) as never;
        },
        close: () => context.close(),
      };
    },
    async close() {
      await browser.close();
      await server.close();
    },
  };
}

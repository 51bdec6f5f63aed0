// A static file server on the loopback interface.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import path from 'node:path';

/** The headers that make a page cross-origin isolated, so that it may share memory. */
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.json': 'application/json',
  '.mjs': 'text/javascript; charset=utf-8',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain; charset=utf-8',
  '.wasm': 'application/wasm',
  '.woff2': 'font/woff2',
};

/**
 * @param {string} folder
 * @param {object} [options]
 * @param {string} [options.base] The path that the folder appears at, with both slashes.
 * @param {number} [options.port] By default, any free one.
 * @param {Record<string, string>} [options.headers] Sent with every response.
 * @param {Record<string, string>} [options.types] MIME types by extension, over the usual ones.
 * @returns {Promise<{ url: string, requests: string[], close(): Promise<void> }>} `url` ends in a
 *   slash, and `requests` lists the paths asked for so far.
 */
export async function serve(folder, { base = '/', port = 0, headers = {}, types = {} } = {}) {
  const top = path.resolve(folder);
  /** @type {string[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    try {
      const wanted = decodeURIComponent(new URL(request.url ?? '', 'http://localhost').pathname);
      requests.push(wanted);
      const file = path.join(top, wanted.replace(/\/$/, '/index.html').slice(base.length));
      if (!wanted.startsWith(base) || !file.startsWith(top + path.sep)) throw new Error('outside');
      const body = await readFile(file);
      const type = { ...TYPES, ...types }[path.extname(file)] ?? 'application/octet-stream';
      response.writeHead(200, { 'Content-Type': type, ...headers }).end(body);
    } catch {
      response.writeHead(404, headers).end('Not found');
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${address.port}${base}`,
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

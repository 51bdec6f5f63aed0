// Picture files for the tests to hand to the page.
import { crc32, deflateSync } from 'node:zlib';

export const svgOf = (attributes, body = '<rect width="100%" height="100%" fill="#0a141e"/>') =>
  `<svg xmlns="http://www.w3.org/2000/svg" ${attributes}>${body}</svg>`;

export const svg = (width, height) => svgOf(`width="${width}" height="${height}"`);

const words = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32();

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([words(data.length), body, words(crc32(body))]);
}

/** A gamma and primaries far from those of sRGB. */
export const WIDE_GAMUT = [
  chunk('gAMA', words(55556)),
  chunk('cHRM', words(31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600)),
];

export function png(width, height, colourAt, tags = []) {
  const rowBytes = 1 + 3 * width;
  const rows = Buffer.alloc(height * rowBytes);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) rows.set(colourAt(x, y), y * rowBytes + 1 + 3 * x);
  }
  return Buffer.concat([
    words(0x89504e47, 0x0d0a1a0a),
    chunk('IHDR', Buffer.concat([words(width, height), Buffer.of(8, 2, 0, 0, 0)])),
    ...tags,
    chunk('IDAT', deflateSync(rows)),
    chunk('IEND', Buffer.of()),
  ]);
}

/** One pixel each, in the formats that no browser writes. */
export const GIF = Buffer.from(
  '474946383961010001008000000a141e00000021f90400000000002c00000000010001000002024401003b',
  'hex',
);
export const BMP = Buffer.concat([
  Buffer.from('BM'),
  words(58, 0, 54, 40, 1, 1, 0x180001, 0, 4, 0, 0, 0, 0, 0x0a141e).swap32(),
]);

/** Runs in the page. */
export async function encodePicture(type) {
  const context = new OffscreenCanvas(64, 64).getContext('2d');
  for (let i = 0; i < 64 * 64; i++) {
    context.fillStyle = `hsl(${i * i} 80% 50%)`;
    context.fillRect(i % 64, i >> 6, 1, 1);
  }
  return [...new Uint8Array(await (await context.canvas.convertToBlob({ type })).arrayBuffer())];
}

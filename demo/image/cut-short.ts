// Browsers draw what they can of half a picture, and do not say so. Each format tells where it ends.

/** Walks a file to its end. Reading past the last byte throws a RangeError. */
type Walk = (file: DataView) => number;

const png: Walk = (file) => {
  const IEND = 0x49454e44;
  let at = 8;
  while (file.getUint32(at + 4) !== IEND) at += 12 + file.getUint32(at);
  return at + 12;
};

/** Segments are stepped over, since one may hold a thumbnail with an end marker of its own. */
const jpeg: Walk = (file) => {
  for (let at = 2; ; ) {
    if (file.getUint8(at++) !== 0xff) continue;
    const marker = file.getUint8(at);
    if (marker === 0xd9) return at + 1;
    const hasLength = marker >= 0xc0 && marker < 0xff && (marker < 0xd0 || marker > 0xd8);
    if (hasLength) at += 1 + file.getUint16(at + 1);
  }
};

/** Only as far as the end of the first frame, which is the one measured. */
const gif: Walk = (file) => {
  const EXTENSION = 0x21;
  const paletteBytes = (flags: number): number => (flags & 0x80 ? 6 << (flags & 7) : 0);
  const afterBlocks = (start: number): number => {
    let at = start;
    while (file.getUint8(at) > 0) at += 1 + file.getUint8(at);
    return at + 1;
  };
  let at = 13 + paletteBytes(file.getUint8(10));
  while (file.getUint8(at) === EXTENSION) at = afterBlocks(at + 2);
  return afterBlocks(at + 11 + paletteBytes(file.getUint8(at + 9)));
};

/** Walks AVIF and HEIC. A box of size 0 is the rest of the file; after size 1, a longer one follows. */
const boxes: Walk = (file) => {
  let at = 0;
  while (at + 8 <= file.byteLength && file.getUint32(at) > 0) {
    const size = file.getUint32(at);
    at += size === 1 ? Math.max(16, Number(file.getBigUint64(at + 8))) : size;
  }
  return at;
};

const icon: Walk = (file) => {
  const endOf = (entry: number): number =>
    file.getUint32(14 + 16 * entry, true) + file.getUint32(18 + 16 * entry, true);
  return Math.max(...Array.from({ length: file.getUint16(4, true) }, (_, i) => endOf(i)));
};

/** By a file's first bytes, as hexadecimal. */
const FORMATS: [RegExp, Walk][] = [
  [/^89504e47/, png],
  [/^ffd8ff/, jpeg],
  [/^47494638/, gif],
  [/^52494646.{8}57454250/, (webp) => 8 + webp.getUint32(4, true)],
  [/^424d.{8}00000000/, (bmp) => bmp.getUint32(2, true)],
  [/^.{8}66747970/, boxes],
  [/^00000100/, icon],
];

export function isCutShort(bytes: Uint8Array): boolean {
  const start = Array.from(bytes.subarray(0, 12), (byte) => byte.toString(16).padStart(2, '0'));
  const [, walk] = FORMATS.find(([signature]) => signature.test(start.join(''))) ?? [];
  if (!walk) return false;
  try {
    return walk(new DataView(bytes.buffer, bytes.byteOffset, bytes.length)) > bytes.length;
  } catch {
    return true;
  }
}

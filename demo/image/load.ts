import { newContext } from '../shared/canvas.js';
import { formatCount } from '../shared/format.js';
import { isCutShort } from './cut-short.js';

const MAX_FILE_MEGABYTES = 100;
/** A small file can hold a vast picture, and decoding takes four bytes a pixel. */
const MAX_DECODED_MEGAPIXELS = 120;
/** The copy that is shown and timed fits both of these. */
const MAX_COPY_PIXELS = 4e6;
const MAX_COPY_SIDE = 8192;
/** Alpha is the highest byte of a pixel. */
const OPAQUE = 0xff000000;
const SVG = 'image/svg+xml';

export interface Picture {
  name: string;
  bitmap: ImageBitmap;
  /** Its pixels on black, scaled down if they are many. */
  copy: ImageData;
  isTransparent: boolean;
}

export const formatSize = ({ width, height }: { width: number; height: number }): string =>
  `${formatCount(width)} × ${formatCount(height)}`;

const failWith = (reason: string) => (): never => {
  throw new Error(reason);
};

const dataUrlOf = (file: File): Promise<string> =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });

/** An image element knows its size before any pixel is decoded. */
async function open(file: File): Promise<HTMLImageElement> {
  const image = new Image();
  // Chromium lets no one read the pixels of an SVG with HTML in it, unless it has a data URL.
  image.src = file.type === SVG ? await dataUrlOf(file) : URL.createObjectURL(file);
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror })).finally(() =>
    URL.revokeObjectURL(image.src),
  );
  return image;
}

function draw(source: CanvasImageSource, width: number, height: number) {
  const context = newContext(width, height);
  context.imageSmoothingQuality = 'high';
  context.drawImage(source, 0, 0, width, height);
  return context;
}

export function pictureOf(name: string, bitmap: ImageBitmap): Picture {
  const sides = [bitmap.width, bitmap.height];
  const scale = Math.min(
    1,
    Math.sqrt(MAX_COPY_PIXELS / (bitmap.width * bitmap.height)),
    MAX_COPY_SIDE / Math.max(...sides),
  );
  const [width, height] = sides.map((side) => Math.max(1, Math.floor(side * scale)));
  const context = draw(bitmap, width, height);
  const read = (): ImageData => context.getImageData(0, 0, width, height);
  const isTransparent = new Uint32Array(read().data.buffer).some((pixel) => pixel < OPAQUE);
  context.globalCompositeOperation = 'destination-over';
  context.fillRect(0, 0, width, height);
  return { name, bitmap, copy: read(), isTransparent };
}

async function decode(file: File, image: HTMLImageElement): Promise<Picture> {
  // An SVG may have no size of its own, and is then drawn at the one that the browser gave it.
  const source = file.type === SVG ? draw(image, image.width, image.height).canvas : file;
  // Without the option, a colour profile in the file would change the values that it stores.
  return pictureOf(file.name, await createImageBitmap(source, { colorSpaceConversion: 'none' }));
}

/** An error's message completes "Cannot use this file: ". */
export async function loadPicture(file: File): Promise<Picture> {
  if (file.size > MAX_FILE_MEGABYTES * 1e6) {
    throw new RangeError(`it is over the limit of ${MAX_FILE_MEGABYTES} MB`);
  }
  const bytes = await file.arrayBuffer().catch(failWith('it is a folder, or cannot be read'));
  if (bytes.byteLength === 0) throw new RangeError('it is a folder, or is empty');
  if (isCutShort(new Uint8Array(bytes))) {
    throw new RangeError('it is cut short, as by a download that did not finish');
  }
  const image = await open(file).catch(failWith('it is not a picture that this browser can read'));
  const area = image.width * image.height;
  if (area === 0) throw new RangeError('it has no width or no height');
  if (area > MAX_DECODED_MEGAPIXELS * 1e6) {
    const limit = `${MAX_DECODED_MEGAPIXELS} megapixels`;
    throw new RangeError(`at ${formatSize(image)} it is over the limit of ${limit}`);
  }
  return decode(file, image).catch(failWith('it is damaged, or this browser cannot decode it'));
}

// The build bundles this, with the libraries that it reaches, into a file that is loaded on first use.
import { BMP } from './bmp.js';
import type { Format } from './format.js';
import { GIF } from './gif.js';
import { JPEG } from './jpeg.js';
import { PNG } from './png.js';

export { encodeJpeg } from './jpeg.js';
export { encodePng } from './png.js';

export const FORMATS: Format[] = [BMP, JPEG, PNG, GIF];

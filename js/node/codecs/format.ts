/** Red, green, blue and alpha for each pixel, row by row and frame by frame. */
export type Rgba = Uint8Array | Uint8ClampedArray;

export interface DecodeOptions {
  /** Whether a JPEG that is cut short gives what it has. */
  recovers?: boolean;
  /** Whether a GIF gives all its frames, and not just the first. */
  isAnimated?: boolean;
}

/** A file of which only the headers have been read. */
export interface Opened {
  width: number;
  height: number;
  /** Only a GIF has this. */
  frames?: number;
  /** Grey is 1, grey with alpha 2, colour 3, and colour with alpha 4. */
  channels: number;
  decode(): Rgba;
}

export interface Format {
  name: string;
  /** What each file starts with, in Latin-1. */
  signature: string;
  /** Both this and `decode` throw if the file is damaged. */
  open(file: Buffer, options: DecodeOptions): Opened;
}

/** Pixels to encode, with `channels` bytes each. */
export interface Raster {
  width: number;
  height: number;
  channels: number;
  data: Uint8Array;
}

export const cutShort = (): Error => new Error('it is cut short');

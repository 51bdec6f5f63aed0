// What the libraries find in the place of two globals. The build injects these.

class ImageData {
  constructor(readonly data: Uint8ClampedArray) {}
}

/** MozJPEG's glue would make a global `ImageData`, whose closure holds its instance for ever. */
const scope = { ImageData, Uint8Array, Uint8ClampedArray };

/** omggif only logs that a frame's data has the wrong length, and goes on to give wrong pixels. */
function refuse(warning: string): never {
  throw new Error(warning.replace(/^Warning, |\.$/g, ''));
}

export { refuse as 'console.log', scope as globalThis };

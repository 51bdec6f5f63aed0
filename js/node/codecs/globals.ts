// What the libraries find in the place of two globals. The build injects these.

/** MozJPEG's glue would give the program a global `ImageData`. */
const scope = { Uint8Array, Uint8ClampedArray };

/** omggif only logs that a frame's data has the wrong length, and goes on to give wrong pixels. */
function refuse(warning: string): never {
  throw new Error(warning.replace(/^Warning, |\.$/g, ''));
}

export { refuse as 'console.log', scope as globalThis };

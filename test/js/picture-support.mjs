// Pictures as programs have them in Node. Importing this defines ImageData, which draw() needs.
globalThis.ImageData = class {
  constructor(data, width, height) {
    Object.assign(this, { data, width, height });
  }
};

export function pixelData(width, height, red) {
  const byte = (_, i) => (i % 4 === 0 ? red : undefined) ?? (i * 37) % 251;
  return { data: Uint8Array.from({ length: 4 * width * height }, byte), width, height };
}

class Canvas {
  constructor(pixels) {
    Object.assign(this, { pixels, width: pixels.width, height: pixels.height });
    this.context = {
      getImageData: () => this.pixels,
      putImageData: (given) => {
        this.pixels = given;
      },
    };
  }

  getContext(_type, attributes) {
    this.attributes = attributes;
    return this.context;
  }
}

/** A look-alike of a canvas, which keeps the very pixels that it is given. */
export const canvasOf = (pixels) => new Canvas(pixels);

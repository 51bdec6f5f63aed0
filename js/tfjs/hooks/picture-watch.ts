import { areSame } from '../compile/tree.js';
import { arrayOf, bytesOf, type Picture, sidesOf } from '../kernels/pixels.js';
import type { Patches } from './patches.js';
import { isWithinFromPixels } from './scopes.js';

const CHANGES = 'it changes a picture after reading it';

/** A replay checks the sizes. */
const HARMLESS = /^(width|height|videoWidth|videoHeight|constructor)$/;
const HARMLESS_IN_CONTEXT = /^(canvas|getImageData|constructor)$/;

function propertiesOf(object: object): Set<string> {
  const names = Object.keys(object);
  let parent = Object.getPrototypeOf(object);
  for (; parent && Object.getPrototypeOf(parent); parent = Object.getPrototypeOf(parent)) {
    names.push(...Object.getOwnPropertyNames(parent));
  }
  return new Set(names);
}

/** What this returns says whether the picture's pixels are others than now. */
function snapshot(picture: Picture): () => boolean {
  if (!arrayOf(picture) && !picture.getContext) return () => false;
  const [sides, bytes] = [sidesOf(picture), new Uint8Array(bytesOf(picture))];
  return () => !areSame(sides, sidesOf(picture)) || !areSame(bytes, bytesOf(picture));
}

/**
 * Finds what a recorded run does with pictures that a replay would miss: whatever follows the last
 * read, and whatever it learns from an argument by itself. Comparing two runs is not enough, since a
 * scene may be still at first.
 */
export class PictureWatch {
  /** For each picture, the properties that have been read. */
  private readonly uses = new Map<Picture, string[]>();
  private readonly read = new Set<Picture>();
  private snapshots: (() => boolean)[] = [];
  private isChanged = false;

  /** `given` are the pictures among the arguments. */
  constructor(
    private readonly patches: Patches,
    private readonly given: readonly Picture[],
  ) {
    for (const picture of given) this.observe(picture);
  }

  /** For after each `fromPixels`. */
  noteRead(picture: Picture): void {
    if (!this.read.has(picture)) {
      this.read.add(picture);
      this.observe(picture);
      const context = Object(picture.getContext?.('2d'));
      for (const name of propertiesOf(context)) {
        if (HARMLESS_IN_CONTEXT.test(name)) continue;
        this.patches.observeProperty(context, name, () => {
          this.isChanged = true;
        });
      }
    }
    this.snapshots = [...this.read].map(snapshot);
    this.isChanged = false;
    for (const [each, names] of this.uses) if (!this.given.includes(each)) names.length = 0;
  }

  /** For the end of the run. */
  findObstacle(): string | undefined {
    const [used] = [...this.uses.values()].flat();
    if (this.isChanged || this.snapshots.some((hasChanged) => hasChanged())) return CHANGES;
    return used && `it uses the ${used} of a picture, which may change`;
  }

  private observe(picture: Picture): void {
    if (this.uses.has(picture)) return;
    const names: string[] = [];
    this.uses.set(picture, names);
    for (const name of propertiesOf(picture)) {
      const note = (isWrite: boolean): void => {
        if (isWrite) this.isChanged = true;
        else if (!HARMLESS.test(name) && !isWithinFromPixels()) names.push(name);
      };
      if (!this.patches.observeProperty(picture, name, note)) note(false);
    }
    // `instanceof Tensor` asks for `data` and then for this, and looks at no pixel.
    this.patches.observeProperty(picture, 'dataSync', () => names.at(-1) === 'data' && names.pop());
  }
}

import { areSame } from '../compile/tree.js';
import { arrayOf, bytesOf, type Picture, sidesOf } from '../kernels/pixels.js';
import type { Patches } from './patches.js';
import { isWithinFromPixels } from './scopes.js';

const CHANGES = 'it changes a picture after reading it';

/** A replay checks the sizes. */
const HARMLESS = /^(width|height|videoWidth|videoHeight|canvas|constructor)$/;
const PAINTERS = /^(clear|fill|stroke|draw|put|reset$)/;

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
  /** For each picture and context, the properties that have been read. */
  private readonly uses = new Map<object, string[]>();
  private readonly read = new Set<Picture>();
  private snapshots: (() => boolean)[] = [];
  private isChanged = false;

  /** `given` are the pictures among the arguments. */
  constructor(
    private readonly patches: Patches,
    private readonly given: readonly object[],
  ) {
    for (const picture of given) this.observe(picture);
  }

  /** For after each `fromPixels`. */
  noteRead(picture: Picture): void {
    this.read.add(picture);
    this.observe(picture);
    const context = picture.getContext?.('2d');
    if (context) this.observe(context);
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

  private observe(owner: object): void {
    if (this.uses.has(owner)) return;
    const names: string[] = [];
    this.uses.set(owner, names);
    for (const name of propertiesOf(owner)) {
      const note = (isWrite: boolean): void => {
        if (isWrite || PAINTERS.test(name)) this.isChanged = true;
        else if (!HARMLESS.test(name) && !isWithinFromPixels()) names.push(name);
      };
      if (!this.patches.observeProperty(owner, name, note)) note(false);
    }
    // `instanceof Tensor` asks for `data` and then for this, and looks at no pixel.
    this.patches.observeProperty(owner, 'dataSync', () => names.at(-1) === 'data' && names.pop());
  }
}

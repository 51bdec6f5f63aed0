type Method = (this: never, ...args: never[]) => unknown;

/** Changes to other people's objects, which can all be taken back. */
export class Patches {
  private readonly undoers: (() => void)[] = [];

  /** Anything that someone else has put in its place since then is left there. */
  replace<Owner extends object, Key extends keyof Owner>(
    owner: Owner,
    key: Key,
    by: Owner[Key],
  ): void {
    const isOwn = Object.hasOwn(owner, key);
    const original = owner[key];
    // Listed first, so that a timeout between the two steps leaves nothing behind.
    this.undoers.push(() => {
      if (owner[key] !== by) return;
      if (isOwn) Reflect.set(owner, key, original);
      else Reflect.deleteProperty(owner, key);
    });
    Reflect.set(owner, key, by);
  }

  /** Calls `note` before each call of a method, with the same `this` and arguments. */
  observe<Owner extends object>(owner: Owner, key: keyof Owner, note: Method): void {
    const original = owner[key] as Method;
    const observed = function (this: never, ...args: never[]): unknown {
      note.apply(this, args);
      return original.apply(this, args);
    };
    this.replace(owner, key, observed as never);
  }

  /**
   * Calls `note` before each read or write of a property, be it the owner's own, inherited or absent.
   * Says whether the owner allows that.
   */
  observeProperty(owner: object, key: string, note: (isWrite: boolean) => void): boolean {
    const own = Object.getOwnPropertyDescriptor(owner, key);
    const standIn = Object.create(Object.getPrototypeOf(owner), own ? { [key]: own } : {});
    const get = (): unknown => {
      note(false);
      return Reflect.get(standIn, key, owner);
    };
    const set = (value: unknown): void => {
      note(true);
      // The first calls a setter, and the second stores a plain value.
      if (!Reflect.set(standIn, key, value, owner)) Reflect.set(standIn, key, value);
    };
    this.undoers.push(() => {
      if (Object.getOwnPropertyDescriptor(owner, key)?.get !== get) return;
      const now = Object.getOwnPropertyDescriptor(standIn, key);
      if (now) Reflect.defineProperty(owner, key, now);
      else Reflect.deleteProperty(owner, key);
    });
    const enumerable = own?.enumerable ?? false;
    return Reflect.defineProperty(owner, key, { get, set, enumerable, configurable: true });
  }

  onUndo(undoer: () => void): void {
    this.undoers.push(undoer);
  }

  undo(): void {
    for (let undoer = this.undoers.pop(); undoer; undoer = this.undoers.pop()) undoer();
  }
}

/** Those of the run that is under way. */
let current: Patches | undefined;
let isCleanUpQueued = false;

export const isRunPatched = (): boolean => current !== undefined;

function undoCurrent(): void {
  current?.undo();
  current = undefined;
}

function cleanUp(): void {
  isCleanUpQueued = false;
  undoCurrent();
}

/** Calls `run` with patches that last until it ends. Such runs must not be nested. */
export function withPatches<Result>(run: (patches: Patches) => Result): Result {
  // A timeout skips `finally`. One task mends that, however many runs come before it.
  if (!isCleanUpQueued) queueMicrotask(cleanUp);
  isCleanUpQueued = true;
  current = new Patches();
  try {
    return run(current);
  } finally {
    undoCurrent();
  }
}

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

  onUndo(undoer: () => void): void {
    this.undoers.push(undoer);
  }

  undo(): void {
    for (let undoer = this.undoers.pop(); undoer; undoer = this.undoers.pop()) undoer();
  }
}

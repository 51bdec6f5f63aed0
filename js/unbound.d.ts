// scripts/lib/bundle.mjs makes this module.
declare module 'lanefold:unbound' {
  /** The package's code, run with `tf` in the place of TF.js's packages. */
  export interface Copy {
    /** The exports of index.ts and ops.ts. */
    api: object;
    accelerate: unknown;
    register(): void;
  }

  /** The one copy for `tf`. Making it registers nothing. */
  export function copyFor(tf: object | undefined): Copy;

  /** Registers the backend of the copy for `tf`, and returns its `api`. */
  export default function bindTo(tf: object): object;
}

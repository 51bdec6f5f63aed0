/**
 * TF.js offers a backend its kernels and nothing more. Each file in this folder is a hook: one place
 * where we reach past that, into something that another version of TF.js may have changed.
 */

/** Each key is a clause that says what is assumed, and its function says whether that is so. */
export type Assumptions = Record<string, () => unknown>;

const reported = new Set<string>();

function holds(check: () => unknown): boolean {
  try {
    return Boolean(check());
  } catch {
    return false;
  }
}

/**
 * Whether a hook may be installed. If not, TF.js's own behaviour must stay, and one warning gives
 * `loss`: a clause that says what the user goes without.
 */
export function isAsAssumed(assumptions: Assumptions, loss: string): boolean {
  const broken = Object.keys(assumptions).find((clause) => !holds(assumptions[clause]));
  if (broken === undefined) return true;
  if (!reported.has(loss)) {
    reported.add(loss);
    console.warn(`lanefold: ${loss}, because in this TF.js it is not true that ${broken}.`);
  }
  return false;
}

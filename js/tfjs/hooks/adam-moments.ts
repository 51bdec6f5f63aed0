/**
 * Finds an Adam's moments by the names of their variables. TF.js goes by a variable's place among
 * a step's gradients, and so mixes moments up as soon as two steps train different variables.
 */
import { engine, tidy, util, type Variable, variable, zerosLike } from '@tensorflow/tfjs-core';

export interface Moment {
  /** The name of its variable, and then `/m` or `/v`. */
  originalName: string;
  variable: Variable;
}

/** The two lists of an `AdamOptimizer`, which `getWeights` saves and `setWeights` replaces. */
export interface MomentLists {
  accumulatedFirstMoment: Moment[];
  accumulatedSecondMoment: Moment[];
}

export type Moments = [first: Moment, second: Moment];

/** Of one optimizer. */
interface Owners {
  /** The moments whose variables are known. */
  byName: Map<string, Moments[]>;
  /** Their first moments. Any other in the optimizer's list has been loaded, and awaits its variable. */
  claimed: Set<Moment>;
  /** How many names there may be before those that are gone are next looked for. */
  sweepAt: number;
}

/** By an optimizer's list of first moments. */
const known = new WeakMap<Moment[], Owners>();

const nameIn = ([first]: Moments): string => first.originalName.replace(/\/m$/, '');
/** A model that is loaded where its weights' names are taken adds a number to each. */
const stemOf = (name: string): string => name.replace(/_\d+$/, '');
const isAlive = (name: string): boolean => name in engine().registeredVariables;
const fits = ([first]: Moments, { shape }: Variable): boolean =>
  util.arraysEqual(first.variable.shape, shape);

function groupedBy(all: Moments[], keyOf: (moments: Moments) => string): Map<string, Moments[]> {
  const groups = new Map(all.map((moments): [string, Moments[]] => [keyOf(moments), []]));
  for (const moments of all) groups.get(keyOf(moments))?.push(moments);
  return groups;
}

/** Hands out the moments whose names or stems are those of `variables`, each at most once. */
function matchByName(loaded: Moments[], variables: Variable[]): (Moments | undefined)[] {
  const byName = groupedBy(loaded, nameIn);
  const byStem = groupedBy(loaded, (moments) => stemOf(nameIn(moments)));
  const taken = new Set<Moments>();
  const take = (weights: Variable, candidates: Moments[] = []): Moments | undefined => {
    const found = candidates.find((one) => !taken.has(one) && fits(one, weights));
    if (found) taken.add(found);
    return found;
  };
  return variables
    .map((one) => take(one, byName.get(one.name)))
    .map((found, i) => {
      const akin = byStem.get(stemOf(variables[i].name));
      return found ?? (akin?.length === 1 ? take(variables[i], akin) : undefined);
    });
}

/**
 * Moments that `setWeights` has loaded bear the names of the run that saved them, which may be
 * other variables' or nobody's. So where the names do not account for all, the order decides.
 */
function matchLoaded(loaded: Moments[], variables: Variable[], isFirstStep: boolean) {
  const named = matchByName(loaded, variables);
  if (named.every(Boolean)) return named;
  const fitInOrder =
    loaded.length === variables.length && loaded.every((one, i) => fits(one, variables[i]));
  if (isFirstStep && fitInOrder) return loaded;
  if (named.some(Boolean)) return named;
  const ownerless = loaded.filter((moments) => !isAlive(nameIn(moments)));
  return variables.map((weights) => {
    const at = ownerless.findIndex((moments) => fits(moments, weights));
    return at < 0 ? undefined : ownerless.splice(at, 1)[0];
  });
}

function addMoments(adam: MomentLists, weights: Variable): Moments {
  return [adam.accumulatedFirstMoment, adam.accumulatedSecondMoment].map((list) => {
    list.push({ originalName: '', variable: tidy(() => variable(zerosLike(weights), false)) });
    return list.at(-1);
  }) as Moments;
}

function hasOwner(moments: Moments): boolean {
  const name = nameIn(moments);
  return isAlive(name) && fits(moments, engine().registeredVariables[name]);
}

/** Frees the moments of those `names` whose variables are gone, or now have other shapes. */
function dropStale(adam: MomentLists, { byName, claimed }: Owners, names: Iterable<string>): void {
  for (const name of names) {
    const all = byName.get(name);
    if (!all || hasOwner(all[0])) continue;
    byName.delete(name);
    for (const moments of all) {
      const at = adam.accumulatedFirstMoment.indexOf(moments[0]);
      adam.accumulatedFirstMoment.splice(at, 1);
      adam.accumulatedSecondMoment.splice(at, 1);
      claimed.delete(moments[0]);
      for (const moment of moments) moment.variable.dispose();
    }
  }
}

function claim({ byName, claimed }: Owners, name: string, moments: Moments): void {
  moments[0].originalName = `${name}/m`;
  moments[1].originalName = `${name}/v`;
  byName.set(name, [...(byName.get(name) ?? []), moments]);
  claimed.add(moments[0]);
}

function unclaimed(adam: MomentLists, { claimed }: Owners): Moments[] {
  if (claimed.size === adam.accumulatedFirstMoment.length) return [];
  return adam.accumulatedFirstMoment
    .map((first, i): Moments => [first, adam.accumulatedSecondMoment[i]])
    .filter(([first]) => !claimed.has(first));
}

/** Gives moments to variables that the optimizer has not trained yet. */
function admit(adam: MomentLists, owners: Owners, newcomers: Variable[]): void {
  const { byName } = owners;
  const isFirstStep = byName.size === 0;
  // Each step may bring a new variable, so a sweep of them all waits until there are an eighth more.
  const sweeps = byName.size >= owners.sweepAt;
  dropStale(adam, owners, sweeps ? byName.keys() : newcomers.map(({ name }) => name));
  if (sweeps) owners.sweepAt = byName.size * 1.125;

  const matches = matchLoaded(unclaimed(adam, owners), newcomers, isFirstStep);
  const namesHold = matches.every((moments, i) => moments && nameIn(moments) === newcomers[i].name);
  for (const [i, weights] of newcomers.entries()) {
    claim(owners, weights.name, matches[i] ?? addMoments(adam, weights));
  }
  // Where the saved names are this program's, no later newcomer may take a namesake's moments.
  for (const moments of namesHold ? unclaimed(adam, owners).filter(hasOwner) : []) {
    claim(owners, nameIn(moments), moments);
  }
}

/** The moments of each of `variables`. One that is listed twice has two pairs, as in TF.js. */
export function momentsOf(adam: MomentLists, variables: Variable[]): Moments[] {
  const owners: Owners = known.get(adam.accumulatedFirstMoment) ?? {
    byName: new Map(),
    claimed: new Set(),
    sweepAt: 0,
  };
  known.set(adam.accumulatedFirstMoment, owners);
  const lookUp = (): (Moments | undefined)[] => {
    const seen = new Map<string, number>();
    return variables.map((weights) => {
      const before = seen.get(weights.name) ?? 0;
      seen.set(weights.name, before + 1);
      const moments = owners.byName.get(weights.name)?.[before];
      return moments && fits(moments, weights) ? moments : undefined;
    });
  };
  const found = lookUp();
  if (found.every(Boolean)) return found as Moments[];
  admit(
    adam,
    owners,
    variables.filter((_, i) => !found[i]),
  );
  return lookUp() as Moments[];
}

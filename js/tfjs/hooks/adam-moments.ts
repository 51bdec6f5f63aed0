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

/** By an optimizer's list of first moments: those whose variables are known, by name. */
const known = new WeakMap<Moment[], Map<string, Moments[]>>();

const nameIn = ([first]: Moments): string => first.originalName.replace(/\/m$/, '');
/** A model that is loaded where its weights' names are taken adds a number to each. */
const stemOf = (name: string): string => name.replace(/_\d+$/, '');
const isAlive = (name: string): boolean => name in engine().registeredVariables;
const fits = ([first]: Moments, { shape }: Variable): boolean =>
  util.arraysEqual(first.variable.shape, shape);

/** Hands out the moments whose names or stems are those of `variables`, each at most once. */
function matchByName(loaded: Moments[], variables: Variable[]): (Moments | undefined)[] {
  const byStem = new Map<string, Moments[]>();
  for (const moments of loaded) {
    const stem = stemOf(nameIn(moments));
    byStem.set(stem, [...(byStem.get(stem) ?? []), moments]);
  }
  const taken = new Set<Moments>();
  const take = (weights: Variable, mayDiffer: boolean): Moments | undefined => {
    const akin = byStem.get(stemOf(weights.name)) ?? [];
    const isNamed = (moments: Moments) =>
      mayDiffer ? akin.length === 1 : nameIn(moments) === weights.name;
    const found = akin.find((one) => !taken.has(one) && isNamed(one) && fits(one, weights));
    if (found) taken.add(found);
    return found;
  };
  return variables
    .map((one) => take(one, false))
    .map((found, i) => found ?? take(variables[i], true));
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

/** Frees the moments of variables that are gone, or whose names have passed to other shapes. */
function dropStale(adam: MomentLists, byName: Map<string, Moments[]>): void {
  for (const [name, all] of byName) {
    if (isAlive(name) && fits(all[0], engine().registeredVariables[name])) continue;
    byName.delete(name);
    for (const moments of all) {
      const at = adam.accumulatedFirstMoment.indexOf(moments[0]);
      adam.accumulatedFirstMoment.splice(at, 1);
      adam.accumulatedSecondMoment.splice(at, 1);
      for (const moment of moments) moment.variable.dispose();
    }
  }
}

/** The moments of each of `variables`. One that is listed twice has two pairs, as in TF.js. */
export function momentsOf(adam: MomentLists, variables: Variable[]): Moments[] {
  const byName = known.get(adam.accumulatedFirstMoment) ?? new Map<string, Moments[]>();
  known.set(adam.accumulatedFirstMoment, byName);
  const lookUp = (): (Moments | undefined)[] => {
    const seen = new Map<string, number>();
    return variables.map((weights) => {
      const before = seen.get(weights.name) ?? 0;
      seen.set(weights.name, before + 1);
      const moments = byName.get(weights.name)?.[before];
      return moments && fits(moments, weights) ? moments : undefined;
    });
  };
  const found = lookUp();
  if (found.every(Boolean)) return found as Moments[];

  const isFirstStep = byName.size === 0;
  dropStale(adam, byName);
  const claimed = new Set([...byName.values()].flat(2));
  const loaded = adam.accumulatedFirstMoment
    .map((first, i): Moments => [first, adam.accumulatedSecondMoment[i]])
    .filter(([first]) => !claimed.has(first));
  const newcomers = variables.filter((_, i) => !found[i]);
  for (const [i, matched] of matchLoaded(loaded, newcomers, isFirstStep).entries()) {
    const { name } = newcomers[i];
    const moments = matched ?? addMoments(adam, newcomers[i]);
    moments[0].originalName = `${name}/m`;
    moments[1].originalName = `${name}/v`;
    byName.set(name, [...(byName.get(name) ?? []), moments]);
  }
  return lookUp() as Moments[];
}

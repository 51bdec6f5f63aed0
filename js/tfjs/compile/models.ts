import { checkOptions, describe, parseFlag } from '../../common/options.js';
import { hookGraphModels } from '../hooks/graph-model.js';
import { hookLayersModels } from '../hooks/layers-model.js';
import { Patches } from '../hooks/patches.js';
import { ModelRecordings } from './model-recordings.js';
import type { CompileExplanation } from './recordings.js';

export interface CompileModelsOptions {
  /** Replays custom layers, ops, losses and the like too, by `compile`'s rule. Default: false. */
  custom?: boolean;
}

export interface CompiledModels {
  /** How the last call of a `GraphModel` or a `LayersModel` ran. */
  explain(model: object): CompileExplanation;
  /** Frees all the recordings, and puts TF.js's own methods back. */
  dispose(): void;
}

/** Each class of model, with what reaches into it. */
const HOOKS = { GraphModel: hookGraphModels, LayersModel: hookLayersModels };

class Installation {
  readonly patches = new Patches();
  readonly recordings = new ModelRecordings();
  readonly handle: CompiledModels = {
    explain: (model) => {
      if (typeof Object(model).predict === 'function') return this.recordings.explain(model);
      throw new TypeError(`explain: expected a model, got ${describe(model)}`);
    },
    dispose: () => {
      this.patches.undo();
      this.recordings.dispose();
    },
  };
}

/** By `tf` and by each of its classes of model, since several objects may stand for one TF.js. */
const installations = new WeakMap<object, Installation>();

/**
 * Makes every model of `tf`, whenever it was loaded, replay its calls once they repeat. No result
 * changes, but for which random numbers dropout draws. Further calls return the same object.
 */
export function compileModels(tf: object, options: CompileModelsOptions = {}): CompiledModels {
  const classes = Object(tf) as Record<string, object | undefined>;
  const names = (Object.keys(HOOKS) as (keyof typeof HOOKS)[]).filter((name) => name in classes);
  if (names.length === 0 && typeof classes.tensor !== 'function') {
    throw new TypeError(
      `compileModels: expected TF.js, as in compileModels(tf), got ${describe(tf)}`,
    );
  }
  checkOptions('compileModels', options, ['custom']);
  const custom = parseFlag('compileModels', 'custom', options.custom);

  const keys = [tf, ...names.map((name) => classes[name] as object)];
  const installation =
    keys.map((key) => installations.get(key)).find(Boolean) ?? new Installation();
  const { patches, recordings } = installation;
  if (options.custom !== undefined) recordings.replaysCustomCode = custom;
  for (const name of names) {
    if (!installations.has(classes[name] as object)) HOOKS[name](tf, patches, recordings);
  }
  for (const key of keys.filter((key) => !installations.has(key))) {
    installations.set(key, installation);
    patches.onUndo(() => installations.delete(key));
  }
  return installation.handle;
}

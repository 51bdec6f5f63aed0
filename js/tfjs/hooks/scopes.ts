/** The engine's stack of scopes. It is part of the engine's type, as the accounts are. */
import { engine } from '@tensorflow/tfjs-core';

/** Remembers the scope that is active now, or that none is. */
export function markScope() {
  const { state } = engine();
  const { activeScope, scopeStack } = state;
  const depth = scopeStack.length;
  return {
    /** The tensors that `run` makes belong to that scope, whichever have been started since. */
    runIn<Result>(run: () => Result): Result {
      const [innermost, inner] = [state.activeScope, scopeStack.splice(depth)];
      state.activeScope = activeScope;
      try {
        return run();
      } finally {
        scopeStack.push(...inner);
        state.activeScope = innermost;
      }
    },
    /** Ends those that have been started since. */
    returnTo(): void {
      while (scopeStack.length > depth) engine().endScope();
    },
  };
}

/** A scope has its op's name, if minified too. */
export const isWithinFromPixels = (): boolean =>
  engine().state.activeScope?.name.startsWith('fromPixels') ?? false;

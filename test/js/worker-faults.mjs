/**
 * Runs in a worker, as text, ahead of its script. Once `armed[0]` is set, the next task to begin on
 * any worker clears it, and calls `fault` before or after its work.
 */
export function injectFault(armed, fault, when) {
  // A module that exports the `(i32, i32) => void` that it imports, which is a task's signature.
  const wrapper = new WebAssembly.Module(
    Uint8Array.from([
      0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 2, 127, 127, 0, 2, 7, 1, 1, 109, 1, 102, 0, 0, 7, 5,
      1, 1, 102, 0, 0,
    ]),
  );
  const { Instance } = WebAssembly;
  WebAssembly.Instance = new Proxy(Instance, {
    construct(_, args) {
      const instance = new Instance(...args);
      const table = instance.exports.__indirect_function_table;
      const slots = Array.from({ length: table?.length ?? 0 }, (_, slot) => [slot, table.get(slot)])
        .filter(([, original]) => original?.length === 2)
        .map(([slot, original]) => {
          // The first call through the table is the task's. The others may have another signature.
          const f = (callable, index) => {
            for (const { slot, original } of slots) table.set(slot, original);
            const isDue = Atomics.exchange(armed, 0, 0) === 1;
            if (isDue && when === 'before') fault();
            original(callable, index);
            if (isDue && when === 'after') fault();
            wrapAll();
          };
          return { slot, original, wrapped: new Instance(wrapper, { m: { f } }).exports.f };
        });
      const wrapAll = () => {
        for (const { slot, wrapped } of slots) table.set(slot, wrapped);
      };
      wrapAll();
      return instance;
    },
  });
}

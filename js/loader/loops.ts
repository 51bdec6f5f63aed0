/** wasm/backend/loops.cc lists the loops, in an instance and in a side module alike. */
interface HasLoops {
  lanefold_loop(index: number): number;
}

/**
 * Puts the loops of a side module in the place of an instance's own: all of them, or, if it throws,
 * none. Each thread has a table of its own, so workers are sent this function as text, and it must
 * refer to nothing outside itself.
 *
 * It assumes that Emscripten exports the table and the stack pointer, and that the side module has
 * no data and imports only what is given here. Instantiating it checks the imports and the room.
 */
export function replaceLoops(
  instance: WebAssembly.Instance,
  memory: WebAssembly.Memory,
  loops: WebAssembly.Module,
): void {
  // It has more slots than any side module has loops.
  const table = new WebAssembly.Table({ element: 'anyfunc', initial: 64 });
  const env = {
    memory,
    __stack_pointer: instance.exports.__stack_pointer,
    __memory_base: 0,
    __table_base: 1,
    __indirect_function_table: table,
  };
  const from = new WebAssembly.Instance(loops, { env }).exports as unknown as HasLoops;
  const to = instance.exports as unknown as HasLoops;
  const slots = instance.exports.__indirect_function_table as WebAssembly.Table;
  for (let i = 0; to.lanefold_loop(i) !== 0; i++) {
    slots.set(to.lanefold_loop(i), table.get(from.lanefold_loop(i)));
  }
}

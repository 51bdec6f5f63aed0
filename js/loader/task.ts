// Loading must wait in a browser, and must not in Node, where lanefold/node starts within an op. So it
// is written as generators, which yield where an async function would await.

export type Soon<T> = T | Promise<T>;
export type Task<T> = Generator<unknown, T, unknown>;

/** `yield* wait(x)` is a task's `await x`. */
export function* wait<T>(value: Soon<T>): Task<T> {
  return (yield value) as T;
}

/** Returns or throws at once, unless the task waits for a promise. */
export function run<T>(task: Task<T>, step = task.next()): Soon<T> {
  if (step.done) return step.value;
  const resume = (value: unknown): Soon<T> => run(task, task.next(value));
  const awaited = step.value as Promise<unknown> | undefined;
  if (!awaited?.then) return resume(awaited);
  return awaited.then(resume, (error) => run(task, task.throw(error)));
}

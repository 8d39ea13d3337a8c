/** All who wait on a signal share one listener, because Node warns of a leak at the eleventh. */
const waiting = new WeakMap<AbortSignal, Set<() => void>>();

/** Runs `action` when `signal` fires, unless the result has been called first. */
export function onAbort(signal: AbortSignal | undefined, action: () => void): () => void {
  if (!signal) return () => {};
  const actions = waiting.get(signal) ?? new Set();
  waiting.set(signal, actions.add(action));
  // Adding the same listener again changes nothing.
  signal.addEventListener("abort", runActions);
  return () => {
    actions.delete(action);
    if (actions.size === 0) signal.removeEventListener("abort", runActions);
  };
}

function runActions(this: AbortSignal): void {
  for (const action of waiting.get(this) ?? []) action();
}

/** Settles as `work` does, or rejects as soon as `signal` fires. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    work.then(resolve, reject).finally(onAbort(signal, abort));
  });
}

// Starting a Web Worker, whichever bundler and Content Security Policy the page has.

import source from "embedded:worker";
import type { Thread } from "../threads/port.ts";

let blobUrl: string | undefined;

/**
 * A file of the page's own origin passes a strict policy, but esbuild leaves the file behind and a CDN
 * is another origin. A blob needs no file, but the policy must allow it. Ways that fail are dropped.
 */
const ways = new Set([
  // Vite and webpack look for exactly this expression.
  () => new Worker(new URL("./keymoot-worker.js", import.meta.url), { type: "module" }),
  () => {
    blobUrl ??= URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    return new Worker(blobUrl);
  },
]);

export function spawnThread(): Thread {
  /** What was posted before the worker first spoke, to be repeated to the next if this one never does. */
  let unanswered: unknown[] | undefined = [];
  let worker: Worker | undefined;
  let onMessage = (_message: unknown): void => {};
  let onFailure = (_error: Error): void => {};

  const start = (): void => {
    const [way] = ways;
    if (!way) {
      queueMicrotask(() => onFailure(new Error("no Web Worker could be started")));
      return;
    }
    const tryNext = (): void => {
      ways.delete(way);
      worker?.terminate();
      start();
    };
    try {
      worker = way();
    } catch {
      tryNext();
      return;
    }
    worker.onmessage = ({ data }) => {
      unanswered = undefined;
      onMessage(data);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      if (unanswered) tryNext();
      else onFailure(new Error(`a worker failed: ${event.message}`));
    };
    for (const message of unanswered ?? []) worker.postMessage(message);
  };
  start();

  return {
    post(message) {
      unanswered?.push(message);
      worker?.postMessage(message);
    },
    listen(handler) {
      onMessage = handler;
    },
    onFailure(handler) {
      onFailure = handler;
    },
    keepAlive() {},
    terminate() {
      unanswered = undefined;
      worker?.terminate();
    },
  };
}

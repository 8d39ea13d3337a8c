// How long a server waits for another while they make a key.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { PostOffice } from "../src/server/post-office.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Server 2 waits for a message, which server 1 sends, or fails to, after `workMs`. */
function waitFor(workMs: number, sends: boolean) {
  const waiter = new PostOffice({ peers: [] });
  const worker = new PostOffice({
    peers: [{ id: 2, call: (_, params) => waiter.deliver(1, structuredClone(params)) }],
  });
  void worker.during("run", new AbortController(), async () => {
    await new Promise((resolve) => setTimeout(resolve, workMs));
    if (sends) worker.send("run", 2, Uint8Array.of(7));
  });
  const start = Date.now();
  const outcome = waiter
    .during("run", new AbortController(), async () => [...(await waiter.receive("run", 1))])
    .catch(({ message }) => message)
    .then((result) => ({ result, seconds: Math.floor((Date.now() - start) / 1000) }));
  return vi.advanceTimersByTimeAsync(4_000_000).then(() => outcome);
}

test("a server that is at work is waited for", async () => {
  expect(await waitFor(600_000, true)).toEqual({ result: [7], seconds: 600 });
});

test("one that has given up is not", async () => {
  expect(await waitFor(1000, false)).toEqual({ result: "server 1 sent nothing for 30 s", seconds: 30 });
  expect(await waitFor(95_000, false)).toMatchObject({
    result: "server 1 sent nothing for 30 s",
    seconds: 120,
  });
});

test("nor is one that only ever says that it is at work", async () => {
  expect(await waitFor(3_600_000, true)).toEqual({
    result: "the servers had not finished after 15 minutes",
    seconds: 900,
  });
});

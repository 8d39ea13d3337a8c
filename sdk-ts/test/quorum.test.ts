// When a quorum asks whom, on a fake clock.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { KeymootError } from "../src/errors.ts";
import { Quorum } from "../src/net/quorum.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const BEHAVIOURS = {
  well: () => Promise.resolve(),
  busy: () => new Promise((resolve) => setTimeout(resolve, 3000)),
  hung: () => new Promise(() => {}),
  dead: () => Promise.reject(new KeymootError("UNAVAILABLE", "refused")),
};

/** Gives a function that puts one question to 2 of these servers, and tells how it went. */
function quorumOf(...servers) {
  const quorum = new Quorum(
    servers.map((_, i) => ({ id: i + 1, call: BEHAVIOURS[servers[i] === "hung" ? "hung" : "well"] })),
    2,
    { prefer: [1, 2, 3] },
  );
  return async (costMs = 5) => {
    const [asked, start] = [[], Date.now()];
    let missing = 2;
    const outcome = quorum
      .gather({
        ask({ id }) {
          asked.push(id);
          return BEHAVIOURS[servers[id - 1]]();
        },
        judge: () => ({ faults: [], missing: --missing }),
        costMs,
      })
      .catch((error) => error)
      .then((error) => ({ asked, error, ms: Date.now() - start }));
    await vi.runAllTimersAsync();
    return outcome;
  };
}

test("only t servers are asked when all is well", async () => {
  expect(await quorumOf("well", "well", "well")()).toEqual({ asked: [1, 2], ms: 0 });
});

test("a dead server is replaced at once", async () => {
  expect(await quorumOf("dead", "well", "well")()).toEqual({ asked: [1, 2, 3], ms: 0 });
});

test.each([5, 2000])(
  "a hung server adds under a second to a request of %i ms, and nothing to the next",
  async (costMs) => {
    const ask = quorumOf("hung", "well", "well");
    const { asked, ms } = await ask(costMs);
    expect(asked).toEqual([1, 2, 3]);
    expect(ms).toBeLessThan(1000);
    expect(await ask(costMs)).toEqual({ asked: [2, 3], ms: 0 });
  },
);

test("a server that answers pings may take its time over a costly request, but not for ever", async () => {
  expect(await quorumOf("busy", "well", "well")(1000)).toEqual({ asked: [1, 2], ms: 3000 });
  expect(await quorumOf("busy", "well", "well")(100)).toEqual({ asked: [1, 2, 3], ms: 1600 });
});

test("a hung server does not hold up the news that there is no quorum", async () => {
  const { error, ms } = await quorumOf("dead", "dead", "hung")();
  expect(error).toMatchObject({ code: "NO_QUORUM", servers: [1, 2, 3] });
  expect(ms).toBeLessThan(1000);
});

// What members of a sitting send each other: the lanes, and the notes that decide the next job.

import { randomBytes } from "node:crypto";
import { MAX_FRAME } from "@keymoot/sdk/internal";
import { describe, expect, test, vi } from "vitest";
import { Agenda, NOTE } from "../src/joint/agenda.ts";
import { Inbox } from "../src/joint/inbox.ts";
import { Lane } from "../src/joint/lane.ts";

describe("a lane", () => {
  /** Both ends read and write one list of frames. */
  function lanes() {
    const [keys, frames] = [randomBytes(64), []];
    const socket = {
      backlog: 0,
      send: (frame) => frames.push(Buffer.from(frame)),
      next: async () => frames.shift(),
    };
    return {
      frames,
      caller: new Lane(socket, Buffer.from(keys), "caller"),
      called: new Lane(socket, keys, "called"),
    };
  }

  test("carries messages whose ends fall anywhere near a frame's", async () => {
    const { caller, called, frames } = lanes();
    for (const length of [
      0,
      1,
      MAX_FRAME - 18,
      MAX_FRAME - 17,
      MAX_FRAME - 1,
      MAX_FRAME,
      3 * MAX_FRAME - 17,
    ]) {
      const message = randomBytes(length);
      caller.send(3, message);
      expect(frames.every((frame) => frame.length <= MAX_FRAME)).toBe(true);
      const [type, received] = await called.receive();
      expect([type, received.equals(message), frames]).toEqual([3, true, []]);
    }
  });

  test.each([
    ["changed", (frames) => frames[0].writeUInt8(frames[0][0] ^ 1)],
    ["of another type", (frames) => frames[0].fill(2, frames[0].length - 1)],
    ["out of order", (frames) => frames.reverse()],
    ["cut short", (frames) => frames.unshift(frames[0].subarray(-5))],
    ["without an end", (frames) => frames.unshift(...Array(200).fill(Buffer.alloc(MAX_FRAME)))],
  ])("refuses a message that is %s", async (_, change) => {
    const { caller, called, frames } = lanes();
    for (const text of ["one", "two"]) caller.send(1, Buffer.from(text));
    change(frames);
    await expect(called.receive()).rejects.toThrow();
  });

  test("refuses its own message, sent back", async () => {
    const { caller } = lanes();
    caller.send(1, Buffer.from("one"));
    await expect(caller.receive()).rejects.toThrow(/authenticate/);
  });
});

describe("an agenda", () => {
  const [a, b] = ["a".repeat(64), "b".repeat(64)];
  const waiting = () => ({ handle: 0, resolve: vi.fn(), reject: vi.fn() });
  function members() {
    const all = [1, 2, 3].map(
      (me) => new Agenda(me, [1, 2, 3], (to, type, request) => all[to - 1].hear(me, type, request)),
    );
    return all;
  }

  test("calls a request only once every member has it, and before the pool", () => {
    const all = members();
    const [first, second] = [all.map(waiting), all.map(waiting)];
    for (const i of [0, 1]) all[i].add(a, first[i]);
    expect(all[0].next(false)).toBeUndefined();
    for (const i of [0, 1, 2]) all[i].add(b, second[i]);
    expect(all.every((agenda, i) => agenda.next(true) === second[i])).toBe(true);
    expect(all.map((agenda) => agenda.next(true))).toEqual(["fill", "fill", "fill"]);
  });

  test("drops a request everywhere when one member quits it", () => {
    const all = members();
    const jobs = all.map(waiting);
    for (const i of [0, 1, 2]) all[i].add(a, jobs[i]);
    all[2].quit(a);
    expect(jobs.map(({ reject }) => reject.mock.calls[0][0].code)).toEqual(["ABORTED", "ABORTED", "ABORTED"]);
    expect(all.map((agenda) => agenda.isEmpty)).toEqual([true, true, true]);
  });

  test("obeys only the leader, and only for a request that was admitted here", () => {
    const [, follower] = members();
    follower.add(a, waiting());
    expect(() => follower.hear(3, NOTE.serve, a)).toThrow("out of turn");
    expect(() => follower.hear(1, NOTE.serve, b)).toThrow("out of turn");
  });

  test("holds only so many notes", () => {
    const [leader, follower] = members();
    const flood = (hear) => () => Array.from({ length: 2000 }, (_, i) => hear(String(i).padEnd(64)));
    expect(flood((request) => leader.hear(2, NOTE.have, request))).toThrow("out of turn");
    expect(flood(() => follower.hear(1, NOTE.fill, ""))).toThrow("out of turn");
  });
});

test("an inbox that a member floods fails the job", async () => {
  const inbox = new Inbox();
  for (let i = 0; i < 2000; i++) inbox.put(2, new Uint8Array(1));
  await expect(inbox.take(2)).rejects.toThrow("sent more");
});

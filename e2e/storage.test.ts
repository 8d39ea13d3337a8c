// The store, with the same tests on both databases.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KeymootError } from "@keymoot/sdk";
import { chainHash, openCluster, wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SharedMail } from "../server-node/src/server/shared-mail.ts";
import { AuditTable } from "../server-node/src/store/audit.ts";
import { backUp, restore } from "../server-node/src/store/backup.ts";
import { addEdition, loadEdition } from "../server-node/src/store/editions.ts";
import { keyCalls } from "../server-node/src/store/keys.ts";
import { mailCalls } from "../server-node/src/store/mail.ts";
import { charge } from "../server-node/src/store/quotas.ts";
import { openStorage, upgrade } from "../server-node/src/store/storage.ts";
import { trialCalls } from "../server-node/src/store/trials.ts";
import { collect } from "./harness/cluster.ts";
import { mutated, ROUNDS, seeded } from "./harness/mutate.ts";
import { noPostgres, startPostgres } from "./harness/postgres.ts";
import { samplePath } from "./harness/samples.ts";

const sample = (path) => readFileSync(samplePath(path), "utf8");
const dir = mkdtempSync(join(tmpdir(), "keymoot-test-"));
const entry = (detail = "{}") => ({ principal: "p", key: "k", detail });
const opened = [];
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let owner: Parameters<typeof backUp>[1];

beforeAll(async () => {
  const { core, cluster } = await openCluster(sample("cluster/cluster.json"));
  const identity = wasm.Identity.parse(sample("cluster/secrets/server-1.identity"));
  owner = { core, identity, cluster: cluster.id, server: 1 };
  if (!noPostgres) postgres = await startPostgres();
});
afterAll(async () => {
  await Promise.all(opened.map(({ db }) => db.destroy()));
  await postgres?.stop();
  rmSync(dir, { recursive: true });
});

const PLACES = {
  SQLite: async () => ({ folder: mkdtempSync(join(dir, "data-")) }),
  PostgreSQL: async () => ({ postgres: await postgres.newDatabase() }),
};
function connect(place) {
  opened.push(openStorage(place));
  return opened.at(-1);
}
async function start(place) {
  const storage = connect(place);
  await upgrade(storage);
  return { storage, db: storage.db, audit: await AuditTable.open(storage, owner) };
}
async function wholeLog(audit) {
  const { head, rows } = await audit.read({ start: 0 });
  expect(rows.reduce(chainHash, owner.core.auditStart(1))).toBe(head.hash);
  return rows;
}
const linesOf = (text) =>
  async function* () {
    yield* text.trimEnd().split("\n");
  };

for (const [engine, newPlace] of Object.entries(PLACES)) {
  describe.skipIf(engine === "PostgreSQL" && noPostgres)(engine, () => {
    test("chains entries, holds a quota, and takes only newer policies", async () => {
      const { db, audit } = await start(await newPlace());
      const counter = crypto.getRandomValues(Buffer.alloc(4000)).toString("hex");
      const due = { elements: 1, ways: [[{ counter, limit: 40, periodMs: 3_600_000 }]] };
      const asks = Array.from({ length: 50 }, () => audit.append(entry(), (db, now) => charge(db, due, now)));
      expect((await Promise.all(asks)).filter(Boolean)).toHaveLength(10);
      const save = (number) =>
        audit.append(entry(), (db) => addEdition(db, "policies", { number, signed: `${number}` }));
      expect([await save(2), await save(2), await save(1)]).toEqual([undefined, "superseded", "superseded"]);
      expect([await loadEdition(db, "policies", 0), await loadEdition(db, "policies", 2)]).toEqual([
        "2",
        undefined,
      ]);
      await audit.append();
      expect(await wholeLog(audit)).toHaveLength(41);
    });

    test("signs nothing after a head that was rolled back or forged", async () => {
      const { db, audit } = await start(await newPlace());
      const old = await db.selectFrom("audit_head").selectAll().executeTakeFirst();
      await audit.append(entry());
      const append = () => audit.append(entry(), async () => undefined);
      await db.updateTable("audit_head").set(old).execute();
      await expect(append()).rejects.toThrow("rolled back");
      await db.updateTable("audit_head").set({ length: 5 }).execute();
      await expect(append()).rejects.toThrow("not signed by this server");
    });

    test("keeps mail encrypted, and bound to its slot", async () => {
      const { db } = await start(await newPlace());
      const mail = new SharedMail({ store: mailCalls(db), identity: owner.identity });
      const [secret, { signal }] = ["a piece of a share", new AbortController()];
      for (const slot of ["a", "b"]) await mail.leave(2, slot, new TextEncoder().encode(secret));
      const stored = JSON.stringify(await db.selectFrom("mail").selectAll().execute());
      expect(stored).not.toContain(Buffer.from(secret).toString("base64url"));
      expect(Buffer.from(await mail.collect(2, "a", signal)).toString()).toBe(secret);
      await db.updateTable("mail").set({ sender: 3 }).execute();
      await expect(mail.collect(3, "b", signal)).rejects.toThrow("moved");
      mail.close();
    });

    test("bars a peer from requests at one failed trial or 12 open ones, and from orders at 16", async () => {
      const place = await newPlace();
      const replicas = [(await start(place)).db, connect(place).db].map(trialCalls);
      const [{ bookTrial, settleTrial, loadBars }] = replicas;
      const key = { name: "jwt", version: 1, epoch: 1 };
      const booked = await Promise.all(
        Array.from({ length: 24 }, (_, i) => replicas[i % 2].bookTrial(key, 2, "request")),
      );
      const open = booked.filter(Boolean);
      expect(open).toHaveLength(12);
      expect(await loadBars(key)).toEqual([{ ...key, peer: 2, cause: "unsettled" }]);

      for (const trial of open.slice(1)) await settleTrial(trial, true);
      expect(await loadBars(key)).toEqual([]);
      await settleTrial(await bookTrial(key, 2, "request"), false);
      await settleTrial(open[0], true);
      expect(await replicas[1].bookTrial(key, 2, "request")).toBeUndefined();
      expect(await loadBars()).toEqual([{ ...key, peer: 2, cause: "failed" }]);
      expect(await bookTrial(key, 3, "request")).toBeDefined();
      expect(await bookTrial({ ...key, epoch: 2 }, 2, "request")).toBeDefined();
      const ordered = await Promise.all(Array.from({ length: 20 }, () => bookTrial(key, 2, "order")));
      expect(ordered.filter(Boolean)).toHaveLength(15);
    });

    test("keeps bars in a backup, marks what is restored, and forgets both only with the share", async () => {
      const [place, fresh] = [await newPlace(), await newPlace()];
      const calls = (db) => ({ ...keyCalls(db), ...trialCalls(db) });
      const [before, key] = [calls((await start(place)).db), { name: "jwt", version: 1, epoch: 1 }];
      await before.addAttempt(key);
      await before.saveShare(key, Uint8Array.of(1));
      await before.settleTrial(await before.bookTrial(key, 3, "request"), false);
      let text = "";
      await backUp(connect(place), owner, async (lines) => {
        text = (await collect(lines)).join("");
      });
      await restore(connect(fresh), owner, linesOf(text));

      const after = calls(connect(fresh).db);
      expect(await after.loadBars()).toMatchObject([{ cause: "restored" }, { peer: 3, cause: "failed" }]);
      await after.dropEpoch(key);
      expect(await after.loadBars()).toEqual([]);
    });

    test("backs up one moment while entries are added, and logs the restore", async () => {
      const place = await newPlace();
      const { audit } = await start(place);
      await Promise.all(Array.from({ length: 450 }, () => audit.append(entry('"é\u2028"'))));
      let text = "";
      await backUp(connect(place), owner, async (lines) => {
        await audit.append(entry());
        text = (await collect(lines)).join("");
      });
      expect(text).not.toContain("\u2028");
      await expect(restore(connect(place), owner, linesOf(text))).rejects.toMatchObject({ code: "CONFLICT" });

      const fresh = await newPlace();
      await restore(connect(fresh), owner, linesOf(text));
      const [before, after] = [await wholeLog(audit), await wholeLog((await start(fresh)).audit)];
      expect(after.slice(0, -1)).toEqual(before.slice(0, 450));
      expect(JSON.parse(after.at(-1).detail)).toMatchObject({ operation: "restore" });
    });

    test("restores the frozen backup, and no altered copy of it", async () => {
      const [storage, text] = [connect(await newPlace()), sample("server-1.backup")];
      for (const [altered, code] of [
        [text.slice(0, text.lastIndexOf('{"mac"')), "DAMAGED_DATA"],
        [text.replace('"principal":"admin"', '"principal":"other"'), "DAMAGED_DATA"],
        [text.replace('"version":1', '"version":2'), "UNSUPPORTED_VERSION"],
        [text.replace(owner.cluster, "0"), "WRONG_CLUSTER"],
      ])
        await expect(restore(storage, owner, linesOf(altered))).rejects.toMatchObject({ code });
      for (let round = 0; round < ROUNDS; round++) {
        // The first line is read before anything has been authenticated.
        const [below, [header, ...rest]] = [seeded(`backup ${round}`), text.trimEnd().split("\n")];
        const lines =
          round % 2
            ? [JSON.stringify(mutated(JSON.parse(header), below)), ...rest]
            : [header, ...[mutated(rest, below)].flat()];
        if (lines.join("\n") !== text.trimEnd())
          await expect(restore(storage, owner, linesOf(lines.join("\n")))).rejects.toBeInstanceOf(
            KeymootError,
          );
      }
      await restore(storage, owner, linesOf(text));
      expect(await storage.db.selectFrom("keys").selectAll().execute()).toMatchObject([{ name: "default" }]);
      expect((await wholeLog(await AuditTable.open(storage, owner))).length).toBeGreaterThan(2);
    });
  });
}

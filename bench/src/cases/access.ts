// What policy and audit add to a server's CPU time for `open`, with 1,000 rules and a million log entries.
//
// The product cannot run without them, so their cost is a difference: that of a request which is allowed
// and logged but then refused at no cost, less that of one which does not even parse.

import { closeSync, fsyncSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Connection, wasm } from "@keymoot/sdk/internal";
import { startDevCluster } from "@keymoot/server";
import Sqlite from "libsql";
import { BenchCluster } from "../lib/cluster.ts";
import { measure, samples } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";

const [RULES, ENTRIES, REQUESTS] = [1000, 1_000_000, 320];

export function access(): Promise<Row[]> {
  return BenchCluster.run({}, async (cluster) => {
    const kms = await cluster.connect();
    const file = await kms.records("default").encrypt(samples(1024, 256), { dataset: `set-${RULES}` });
    // They are all the caller's, for the same key, and one applies.
    const rules = Array.from({ length: RULES }, (_, i) => ({
      principal: "admin",
      key: "default",
      operations: ["decrypt"],
      dataset: `set-${i + 1}`,
    }));
    await kms.admin.apply(kms.admin.sign(kms.admin.draftPolicy(JSON.stringify({ version: 1, rules }), 1)));
    await fillLog(cluster);

    const core = new wasm.Core(cluster.dev.cluster);
    const connection = new Connection(
      core,
      wasm.Identity.parse(cluster.dev.admin),
      cluster.dev.cluster.servers[0] as wasm.Member,
    );
    const cost = async (request: Uint8Array, atOnce: number, succeeds: boolean): Promise<number> => {
      const caller = async (): Promise<void> => {
        for (let i = 0; i < REQUESTS / atOnce; i++) {
          const answered = await connection.call("evaluate", { request, call: `${i}` }).then(
            () => true,
            () => false,
          );
          if (answered !== succeeds) throw new Error("a request did not end as expected");
        }
      };
      return (
        (
          await measure(
            () => Promise.all(Array.from({ length: atOnce }, caller)),
            cluster.pids.slice(0, 1),
            3,
          )
        ).servers / REQUESTS
      );
    };

    const rows: Row[] = [];
    for (const [what, start, end] of [
      ["a range", 101, 923],
      ["one record", 700, 701],
    ] as const) {
      const request = openRequest(core, file, { records: { start, end } });
      const ofAnotherCluster = Buffer.from(request);
      ofAnotherCluster.fill(
        0,
        ofAnotherCluster.indexOf(cluster.dev.cluster.id, "hex"),
        ofAnotherCluster.indexOf(cluster.dev.cluster.id, "hex") + 16,
      );
      for (const atOnce of [16, 1]) {
        const added =
          (await cost(ofAnotherCluster, atOnce, false)) - (await cost(request.slice(0, -1), atOnce, false));
        const [name, total] = [`open of ${what}, ${atOnce} at once`, await cost(request, atOnce, true)];
        rows.push(
          plain(`${name}: server`, total, "ms"),
          atMost(`${name}: added by policy and audit`, (100 * added) / (total - added), "%", 10),
        );
      }
    }
    connection.close("done");
    return [...rows, plain("one durable write, and nothing else", await durableWriteMs(cluster.dir), "ms")];
  });
}

/** The CPU time that any log must spend before a lone request may be answered. */
async function durableWriteMs(dir: string): Promise<number> {
  const [file, page] = [openSync(join(dir, "probe"), "a"), new Uint8Array(4096)];
  const { client } = await measure(() => {
    for (let i = 0; i < REQUESTS; i++) {
      writeSync(file, page);
      fsyncSync(file);
    }
  });
  closeSync(file);
  return client / REQUESTS;
}

function openRequest(core: wasm.Core, file: Uint8Array, selection: wasm.Selection): Uint8Array {
  const head = file.subarray(0, wasm.headLength(file, file.length));
  const [batch] = core.locate(
    head,
    file.subarray(-wasm.tailLength(file, file.length)),
    file.length,
    selection,
  ).batches as [wasm.Location];
  const { cover } = core.plan(head, batch.entry, file.subarray(batch.offset), selection);
  return core.openNodes(head, [cover], new Uint16Array()).request;
}

/** Repeats server 1's last entry. The hashes are not a chain, which appending never looks at. */
async function fillLog(cluster: BenchCluster): Promise<void> {
  await cluster.dev.stop();
  const db = new Sqlite(join(cluster.dir, "servers/1/keymoot.db"));
  db.exec(`
    WITH RECURSIVE n(i) AS (SELECT max(position) + 1 FROM audit UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ${ENTRIES})
    INSERT INTO audit (position, time, principal, key, detail, hash)
    SELECT i, time, principal, key, detail, hash FROM n, (SELECT * FROM audit ORDER BY position DESC LIMIT 1)`);
  const identity = wasm.Identity.parse(readFileSync(join(cluster.dir, "secrets/server-1.identity"), "utf8"));
  const { length, hash, signature } = new wasm.Core(cluster.dev.cluster).signAuditHead(
    identity,
    ENTRIES,
    "0".repeat(64),
  );
  db.prepare("UPDATE audit_head SET length = ?, hash = ?, signature = ?").run([length, hash, signature]);
  db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  db.close();
  cluster.dev = await startDevCluster({ dir: cluster.dir });
}

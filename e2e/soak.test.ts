import { expect, test } from "vitest";
import { soak } from "../bench/src/cases/soak.ts";
import { noSlow } from "./harness/slow.ts";

test.skipIf(noSlow)(
  "200 clients get only right answers while servers are killed in turn",
  { timeout: 300_000 },
  async () => {
    const rows = Object.fromEntries((await soak(3000)).map(({ name, value }) => [name, value]));
    expect(rows).toMatchObject({ "soak, failed": 0, "soak, wrong": 0 });
    expect(rows["soak, 200 clients"]).toBeGreaterThan(0);
    expect(rows["soak, memory growth"]).toBeLessThan(1.5);
  },
);

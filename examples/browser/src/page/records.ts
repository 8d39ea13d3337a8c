// Encrypting a table and reading a window of it: all the page's use of `kms.records`.

import { inspect, type Keymoot, type Span } from "@keymoot/sdk";
import { type Table, toCells, toLine } from "./csv.ts";
import { leavesOf, type TreeNode } from "./tree.ts";

const MAX_LEAVES = 64;

/** An encrypted file, and what is public about it. The page keeps no plaintext. */
export interface Sealed {
  name: string;
  id: string;
  blob: Blob;
  records: number;
  leaves: TreeNode[];
}

export interface Reading {
  header: string[];
  rows: { index: number; cells: string[] }[];
  /** Leaves that hold wanted times, but reach outside the grant. */
  withheld: number;
}

export async function seal(kms: Keymoot, { name, header, rows }: Table): Promise<Sealed> {
  const grain = Math.ceil(rows.length / MAX_LEAVES);
  const bytes = await kms.records("default").encrypt(rows, {
    grain,
    preamble: toLine(header),
    encode: ({ cells }) => toLine(cells),
    time: ({ time }) => time,
  });
  const blob = new Blob([bytes]);
  const {
    header: { id },
    records,
  } = await inspect(blob);
  return {
    name,
    id,
    blob,
    records,
    leaves: leavesOf(
      rows.map(({ time }) => time),
      grain,
    ),
  };
}

export async function read(kms: Keymoot, { blob }: Sealed, window: Span): Promise<Reading> {
  const reading: Reading = { header: [], rows: [], withheld: 0 };
  const records = kms.records("default").decrypt(blob, {
    ...window,
    onPreamble(line) {
      reading.header = toCells(line);
    },
    onWithheld(leaves) {
      reading.withheld = leaves.length;
    },
  });
  for await (const { index, data } of records.entries()) reading.rows.push({ index, cells: toCells(data) });
  return reading;
}

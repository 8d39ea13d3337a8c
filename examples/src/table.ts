// Encrypts a CSV file cell by cell. Then one reader opens a row, another a column, and neither any more.
// Usage: node examples/dist/table.js [FILE.csv]

import { readFile } from "node:fs/promises";
import { generateIdentity, KeymootError } from "@keymoot/sdk";
import papa from "papaparse";
import { withDevCluster } from "./program/dev-cluster.ts";

const SAMPLE = `part,name,stock,cost
A-100,bolt,1200,0.04
A-101,washer,5400,0.02
B-200,hinge,85,3.10
C-300,latch,40,7.85
`;

const path = process.argv[2];
const csv = path === undefined ? SAMPLE : await readFile(path, "utf8");
const [header = [], ...records] = papa.parse<string[]>(csv, { skipEmptyLines: true }).data;
if (header.length < 2 || records.length < 2 || records.some(({ length }) => length !== header.length)) {
  console.error(
    "This needs a header, two or more rows and two or more columns, with every row as long as the header.",
  );
  process.exit(2);
}
// Servers see the names of rows and columns, and no two may be alike. Numbers suit any file.
const rows = records.map((_, i) => `row ${i + 1}`);
const columns = header.map((_, i) => `column ${i + 1}`);
const lastColumn = `column ${columns.length}`;

await withDevCluster(async (dev, signIn) => {
  const [rowReader, columnReader] = await Promise.all([generateIdentity(), generateIdentity()]);
  const policy = `version: 1
principals:
  row-reader: ${rowReader.publicPart}
  column-reader: ${columnReader.publicPart}
rules:
  - { principal: admin, key: tables, operations: [derive-right], domain: sheet }
  - { principal: row-reader, key: tables, operations: [derive-left], domain: sheet, left: [row 1] }
  - { principal: column-reader, key: tables, operations: [derive-right], domain: sheet, right: [${lastColumn}] }
`;
  const owner = await signIn(dev.admin);
  const { admin } = owner;
  await admin.apply(admin.sign(await admin.draftKey("tables", "atse")));
  await admin.apply(admin.sign(admin.draftPolicy(policy, (await admin.policy())?.number ?? 0)));

  // One request for each column's key. Its cells are then encrypted with no server.
  const sheet = owner.ftkd("tables").table("sheet");
  const cells: Uint8Array[][] = [];
  for (const [i, column] of columns.entries()) {
    const values = records.map((record) => record[i] ?? "");
    cells.push(await sheet.encrypt(await sheet.columnKey(column), rows, values));
  }
  const cellsOfRow = (i: number): Uint8Array[] => cells.flatMap((column) => column[i] ?? []);
  console.log(`Encrypted ${rows.length} rows of ${columns.length} columns, each cell under its own key.`);

  const byRow = (await signIn(rowReader.secret)).ftkd("tables").table("sheet");
  const rowKey = await byRow.rowKey("row 1");
  await show("The key of row 1 opens that row", byRow.decrypt(rowKey, columns, cellsOfRow(0)));
  await show("But not row 2", byRow.decrypt(rowKey, columns, cellsOfRow(1)));
  await show("And the servers refuse its reader the key of row 2", Promise.all([byRow.rowKey("row 2")]));

  const byColumn = (await signIn(columnReader.secret)).ftkd("tables").table("sheet");
  const columnKey = await byColumn.columnKey(lastColumn);
  await show(
    `The key of ${lastColumn} opens that column`,
    byColumn.decrypt(columnKey, rows, cells.at(-1) ?? []),
  );
  await show("But not column 1", byColumn.decrypt(columnKey, rows, cells[0] ?? []));
  await show("And the servers refuse its reader any row's key", Promise.all([byColumn.rowKey("row 1")]));
});

async function show(title: string, attempt: Promise<Uint8Array[]>): Promise<void> {
  try {
    const values = (await attempt).map((value) => new TextDecoder().decode(value));
    const more = values.length > 10 ? ` and ${values.length - 10} more` : "";
    console.log(`${title}:\n  ${JSON.stringify(values.slice(0, 10))}${more}`);
  } catch (error) {
    if (!(error instanceof KeymootError && ["DENIED", "DAMAGED_DATA"].includes(error.code))) throw error;
    console.log(`${title}:\n  ${error.code}: ${error.message}`);
  }
}

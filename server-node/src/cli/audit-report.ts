// Accesses as a table, JSON or CSV. In each, what a user wrote can neither steer a terminal nor run as a formula.

import type { AuditAccess, Part, Span, Unreached } from "@keymoot/sdk";
import { formatSpan, formatTime, printable } from "@keymoot/sdk/internal";
import { type Cell, print, printJson, printTable } from "./report.ts";

export interface Layout {
  format: "table" | "json" | "csv";
  /** A row for each separate range of records, and not for each access. */
  ranges?: boolean;
}

/** How many ranges a cell lists. A spreadsheet's cell holds 32,767 characters. */
const MOST_RANGES = { table: 3, csv: 500 };

/** An access, or one range of it. Accesses are numbered from 1 within a report. */
interface Row extends AuditAccess {
  number: number;
  runs: Part[];
  most: number;
}

const COLUMNS = {
  access: ({ number }) => number,
  time: ({ time }) => formatTime(time),
  principal: ({ principal }) => principal,
  operation: ({ operation }) => operation,
  key: ({ key }) => key,
  version: ({ keyVersion }) => keyVersion,
  outcome: ({ outcome }) => outcome,
  servers: ({ servers }) => servers.join(" "),
  denied_by: ({ deniedBy }) => deniedBy.join(" "),
  dataset: ({ file }) => file?.dataset,
  writer: ({ file }) => file?.writer,
  labels: ({ file, address }) =>
    Object.entries((file ?? address)?.labels ?? {})
      .map(([name, value]) => `${name}=${value}`)
      .join(", "),
  file: ({ file }) => file?.id,
  elements: ({ elements }) => elements,
  records({ file, runs, most }) {
    if (file && runs.length === 0) return file.parts.length > 0 ? "none (header)" : "none (manifest)";
    return list(
      runs.map(({ first, count }) => `[${first}, ${first + count})`),
      most,
    );
  },
  times: ({ runs, most }) => list(spansOf(runs).map(formatSpan), most),
  times_from: ({ runs }) => bound(runs, "from"),
  times_to: ({ runs }) => bound(runs, "to"),
  inputs({ inputs, recipient, address, most }) {
    if (address?.owner !== undefined) return `owner ${JSON.stringify(address.owner)}`;
    if (!inputs) return recipient && `to ${recipient}`;
    const side = (values: string[]): string =>
      values.length === 0
        ? "any"
        : list(
            [...new Set(values)].map((value) => JSON.stringify(value)),
            most,
          );
    return `domain ${JSON.stringify(inputs.domain)}, left ${side(inputs.left)}, right ${side(inputs.right)}`;
  },
  reason: ({ reason }) => reason,
  note: ({ note }) => note,
} satisfies Record<string, (row: Row) => Cell>;

const ONLY_IN_CSV = ["access", "writer", "labels", "file", "elements", "times_from", "times_to"];

export async function printAccesses(
  accesses: AuditAccess[],
  unreached: Unreached[],
  { format, ranges }: Layout,
): Promise<void> {
  if (format === "json") {
    const dated = accesses.map((access) => ({ ...access, time: new Date(access.time) }));
    return printJson({ accesses: dated, unreached });
  }

  const rows = accesses.flatMap((access, i): Row[] => {
    const runs = joinAdjacent(access.file?.parts ?? []);
    const row = { ...access, number: i + 1, runs, most: MOST_RANGES[format] };
    return ranges && runs.length > 1
      ? runs.map((run) => ({ ...row, runs: [run], elements: run.count }))
      : [row];
  });
  const columns = Object.entries(COLUMNS).filter(([name]) => format === "csv" || !ONLY_IN_CSV.includes(name));
  const names = columns.map(([name]) => name);
  const cells = rows.map((row) => columns.map(([, cellOf]) => printable(String(cellOf(row) ?? ""))));
  if (format === "table") return printTable([names.map((name) => name.toUpperCase()), ...cells]);

  const { default: papa } = await import("papaparse");
  // A spreadsheet would run a cell that starts like a formula, even after white space.
  print(papa.unparse([names, ...cells], { escapeFormulae: /^\s*[=+\-@＝＋－＠]/, newline: "\n" }));
}

/** The tree's nodes mean little to an auditor: show runs of records. JSON keeps each node. */
function joinAdjacent(parts: Part[]): Part[] {
  const runs: Part[] = [];
  for (const part of parts.filter(({ count }) => count > 0)) {
    const last = runs.at(-1);
    if (!last || last.first + last.count !== part.first || !last.span !== !part.span) runs.push({ ...part });
    else Object.assign(last, { count: last.count + part.count, span: hull(spansOf([last, part])) });
  }
  return runs;
}

function spansOf(parts: Part[]): Span[] {
  return parts.flatMap(({ span }) => span ?? []);
}

function hull(spans: Span[]): Span | undefined {
  if (spans.length === 0) return undefined;
  return spans.reduce((a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }));
}

function bound(runs: Part[], end: keyof Span): Cell {
  const span = hull(spansOf(runs));
  return span && formatTime(span[end]);
}

/** With commas, since semicolons mislead programs that guess at a CSV's delimiter. */
function list(items: string[], most: number): string {
  return items.slice(0, most).join(", ") + (items.length > most ? `, ${items.length - most} more` : "");
}

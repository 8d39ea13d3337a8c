import Papa from "papaparse";

/** Past these a file would take several trees, and the page draws one. */
const LIMITS = { bytes: 1_000_000, rows: 30_000 };
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

export interface Table {
  name: string;
  header: string[];
  /** In order of time. There is at least one. */
  rows: { time: number; cells: string[] }[];
}

/** Reads a CSV file with a header row, and takes its times from the first column that has one. */
export async function readTable(file: File): Promise<Table> {
  if (file.size > LIMITS.bytes)
    throw new Error("This page draws files of up to 1 MB. The SDK takes any size.");
  const { data, errors } = Papa.parse<string[]>(await file.text(), { skipEmptyLines: true });
  const broken = errors.find(({ type }) => type === "Quotes");
  if (broken) throw new Error(`This is not valid CSV: ${broken.message}.`);
  const [header, ...body] = data;
  if (!header || !body[0]) throw new Error("The file needs a header row and at least one more.");
  if (body.length > LIMITS.rows)
    throw new Error("This page draws files of up to 30,000 rows. The SDK takes any number.");

  const column = body[0].findIndex((cell) => !Number.isNaN(parseTime(cell)));
  if (column < 0) throw new Error("The file needs a column of times, such as 2026-03-02T14:00Z.");
  const rows = body.map((cells, i) => {
    const time = parseTime(cells[column] ?? "");
    if (Number.isNaN(time)) throw new Error(`Row ${i + 1} has no time in the column “${header[column]}”.`);
    return { time, cells };
  });
  return { name: file.name, header, rows: rows.sort((a, b) => a.time - b.time) };
}

export function toLine(cells: string[]): string {
  return Papa.unparse([cells]);
}

export function toCells(line: Uint8Array): string[] {
  return Papa.parse<string[]>(new TextDecoder().decode(line), { delimiter: "," }).data[0] ?? [];
}

/** A time with no zone is taken as UTC. */
function parseTime(text: string): number {
  const [, date, time = "00:00", zone = "Z"] = ISO_TIME.exec(text.trim()) ?? [];
  return date ? Date.parse(`${date}T${time}${zone}`) : Number.NaN;
}

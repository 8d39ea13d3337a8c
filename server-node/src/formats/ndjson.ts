import { invalid } from "./errors.ts";
import { indexOfName } from "./field-name.ts";
import { decodeUtf8 } from "./input-buffer.ts";
import { plainLines } from "./lines.ts";
import type { Syntax } from "./records.ts";
import { parseTime } from "./time.ts";

/** One JSON value on each line. Lines are parsed only to read their times. */
export function jsonLines(timeField: string | undefined, zone: string | undefined): Syntax<string> {
  const untimed: Syntax<string> = { split: plainLines.split, isBlank: (line) => !/[^ \t\r\n]/.test(line) };
  if (timeField === undefined) return untimed;
  return {
    ...untimed,
    timeOf(line) {
      const value = valueIn(decodeUtf8(line).trim(), timeField);
      if (typeof value === "string" || typeof value === "number") return parseTime(String(value), zone);
      throw invalid(
        value === undefined || value === null
          ? `The record has no "${timeField}". Give every record a time, or check --time-field.`
          : `"${timeField}" is neither a string nor a number. Point --time-field at the time, as in a.b.`,
      );
    },
  };
}

function valueIn(json: string, path: string): unknown {
  const find = (record: unknown): unknown =>
    lookUp(record, path, exactMember) ?? lookUp(record, path, looseMember);
  const value = find(parseJson(json));
  // A double cannot hold a count of nanoseconds, and may have rounded it up into the next millisecond.
  if (typeof value !== "number" || value < 1e18 || !String(value).endsWith("000000")) return value;
  return find(parseJson(json.replace(/(?<![\w.])(\d{13})\d{6}(?![\w.])/g, "$1")));
}

function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // Python writes these words for floats that JSON lacks. Nothing that holds one is a time.
    const finite = json.replace(/-?\b(?:NaN|Infinity)\b/g, "null");
    if (finite !== json) return parseJson(finite);
    // The parser's own message quotes the record.
    throw invalid(
      "This is not one JSON value. Put one object on each line and nothing else, or check --format.",
    );
  }
}

type Member = (object: Record<string, unknown>, name: string) => unknown;

/** Follows a dotted path. A dot may also be part of a key, and the longest key wins. */
function lookUp(value: unknown, path: string, member: Member): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  const object = value as Record<string, unknown>;
  let found = member(object, path);
  for (
    let dot = path.lastIndexOf(".");
    found === undefined && dot > 0;
    dot = path.lastIndexOf(".", dot - 1)
  ) {
    found = lookUp(member(object, path.slice(0, dot)), path.slice(dot + 1), member);
  }
  return found;
}

const exactMember: Member = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

const looseMember: Member = (object, name) => Object.values(object)[indexOfName(Object.keys(object), name)];

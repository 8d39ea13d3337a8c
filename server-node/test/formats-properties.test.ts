// The readers on bytes that nobody chose. For a longer search, set KEYMOOT_RUNS, and KEYMOOT_SEED for another.

import { KeymootError } from "@keymoot/sdk";
import fc from "fast-check";
import { DateTime } from "luxon";
import { describe, expect, test } from "vitest";
import { FORMATS } from "../src/formats/index.ts";
import { parseTime } from "../src/formats/time.ts";
import { chunked, readChunks } from "./formats-reading.ts";

const numRuns = Number(process.env.KEYMOOT_RUNS ?? 1500);
fc.configureGlobal({ numRuns, seed: Number(process.env.KEYMOOT_SEED ?? 2026) });

const T = "2026-03-01T14:05:00Z";
const SAMPLES = {
  csv: [
    `id,time,note\n1,${T},"a ""b""\nc"\n2,1772373900,d\n\n3,${T},\n`,
    `\xef\xbb\xbfPayments\r\nMade on March 2, 2026\r\n;\r\ntime;sum\r\n${T};1,5\r\n"${T}";2\r\n`,
    `sep=|\rtime|id\r${T}|1\r${T}|2`,
    `"time"\t"id"\n${T}\t1\n`,
  ],
  ndjson: [`{"time":"${T}","a":[1,NaN]}\r\n\n{" Time":1772373900000}\n`],
  lines: ["a\r\n\nb\rc"],
};

// Inputs are written one character per byte.
const byte = fc.nat(255).map((code) => String.fromCharCode(code));
const tokens = (...words) => fc.oneof({ arbitrary: fc.constantFrom(...words), weight: 8 }, byte);
const token = tokens(...'a1 ,;\t|\n\n\r""{}', "\r\n", '""', '"x\ny"', "time", T, "sep=", "\xef\xbb\xbf");

/** A sample with a few stretches replaced. */
function mutated(samples, insert) {
  const edit = fc.record({
    at: fc.nat(120),
    drop: fc.nat(2),
    add: fc.string({ unit: insert, maxLength: 2 }),
  });
  const apply = (text, { at, drop, add }) =>
    text.slice(0, at % (text.length + 1)) + add + text.slice((at % (text.length + 1)) + drop);
  return fc
    .tuple(fc.constantFrom(...samples), fc.array(edit, { maxLength: 4 }))
    .map(([sample, edits]) => edits.reduce(apply, sample));
}

describe.each(FORMATS)("%s", (format) => {
  const inputs = fc.oneof(
    mutated(SAMPLES[format], token),
    fc.string({ unit: token, maxLength: 30, size: "max" }),
    fc.string({ unit: byte, maxLength: 60, size: "max" }),
  );
  const options = fc.record({
    format: fc.constant(format),
    timeField: fc.constantFrom(undefined, format === "lines" ? undefined : "time"),
    maxRecordBytes: fc.oneof(fc.constant(1000), fc.integer({ min: 8, max: 60 })),
  });
  const sizes = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1 });

  test("gives records that join up to the input, or names a cause, the same in any chunks", async () => {
    const seen = { accepted: 0, refused: 0 };
    const property = fc.asyncProperty(inputs, options, sizes, async (input, options, sizes) => {
      const attempt = (size, reuse) =>
        readChunks(chunked(input, size), { ...options, reuse }).catch((error) => error);
      let turn = 0;
      const whole = await attempt(() => input.length, false);
      expect(await attempt(() => sizes[turn++ % sizes.length], true)).toEqual(whole);
      if (whole instanceof Error) {
        expect(whole).toBeInstanceOf(KeymootError);
        expect(whole.message).toMatch(/^Line [1-9]\d*: \S/);
        seen.refused++;
        return;
      }
      expect(whole.preamble + whole.data.join("")).toBe(input);
      expect(whole.data.filter(({ length }) => length === 0 || length > options.maxRecordBytes)).toEqual([]);
      expect(whole.times.map(Number.isSafeInteger)).toEqual(whole.data.map(() => Boolean(options.timeField)));
      seen.accepted++;
    });
    await fc.assert(property);
    expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(numRuns / 20);
  });
});

test("a CSV that was written by the rules splits where it was joined", async () => {
  const cell = fc.string({ unit: token, maxLength: 4 });
  const rows = fc.array(fc.tuple(cell, cell, fc.integer({ min: 1e12, max: 4e12 })), { minLength: 1 });
  const [delimiters, endings] = [fc.constantFrom(...",;\t|"), fc.constantFrom("\n", "\r\n", "\r")];
  await fc.assert(
    fc.asyncProperty(rows, delimiters, endings, async (rows, delimiter, ending) => {
      const quoted = (text) =>
        /["\r\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
      const [preamble, ...data] = [["a", "b", "time"], ...rows].map(
        (row) => row.map(String).map(quoted).join(delimiter) + ending,
      );
      const chunks = chunked(preamble + data.join(""), () => 7);
      const times = rows.map(([, , time]) => time);
      expect(await readChunks(chunks, { timeField: "time" })).toEqual({ preamble, data, times });
    }),
  );
});

describe("times", () => {
  const zones = fc.constantFrom("UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu");
  const attempt = (text, zone) => {
    try {
      return parseTime(text, zone);
    } catch (error) {
      expect(error).toMatchObject({ name: "KeymootError", code: "INVALID_INPUT" });
      return error.message;
    }
  };

  test("come back as the instant that was written", () => {
    const forms = fc.constantFrom(
      "yyyy-MM-dd'T'HH:mm:ss.SSSZZ",
      "yyyyMMdd'T'HHmmss.SSSZZZ",
      "EEE, dd MMM yyyy HH:mm:ss.SSS ZZZ",
      "yyyy/M/d h:mm:ss.SSS a",
      "MMMM d, yyyy HH:mm:ss,SSS",
    );
    // Half-hours, so that some fall on a change of the clocks.
    const instants = fc
      .tuple(fc.nat(1_000_000), fc.nat(59_999))
      .map(([i, ms]) => 2e8 * 1800 + i * 1_800_000 + ms);
    fc.assert(
      fc.property(instants, zones, forms, (instant, zone, form) => {
        const time = DateTime.fromMillis(instant, { zone, locale: "en-US" });
        const isRepeated = !form.endsWith("Z") && time.getPossibleOffsets().length > 1;
        expect(attempt(time.toFormat(form), zone)).toEqual(
          isRepeated ? expect.stringContaining("repeated") : instant,
        );
      }),
    );
  });

  test("are a whole number or a refusal, whatever was read before", () => {
    const samples = [
      "2026-03-01T14:05:00.25Z",
      "2026-03-08 02:05:00.5",
      "1 March 2026 2:05 PM -08",
      "1772373900.5",
    ];
    const texts = mutated(samples, tokens(..."0123456789-+:./, TZ", "am", "UTC", "Sep", "24"));
    fc.assert(
      fc.property(texts, fc.constantFrom(...samples), zones, (text, before, zone) => {
        parseTime("2000-01-01T00:00:00.0Z");
        const alone = attempt(text, zone);
        attempt(before, zone);
        expect(attempt(text, zone)).toBe(alone);
        if (typeof alone === "number") expect(Number.isSafeInteger(alone)).toBe(true);
        else expect(alone).toMatch(/^The (time|value) /);
      }),
    );
  });
});

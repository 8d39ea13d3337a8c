import { describe, expect, test } from "vitest";
import { formatOf, type InputOptions } from "../src/formats/index.ts";
import { chunked, DEFAULTS, readChunks } from "./formats-reading.ts";

const T1 = "2026-03-01T14:05:00Z";
const T2 = "2026-02-28T09:00:00Z";
const TIMES = [Date.parse(T1), Date.parse(T2)];
const TIMED = { timeField: "time" };

/** Reads whole and byte by byte, and checks that both agree and lose nothing. */
async function read(input: string, options: Partial<InputOptions> = {}) {
  const whole = await readChunks(
    chunked(input, () => input.length),
    options,
  );
  expect(
    await readChunks(
      chunked(input, () => 1),
      { ...options, reuse: true },
    ),
  ).toEqual(whole);
  expect(whole.preamble + whole.data.join("")).toBe(input);
  return whole;
}

describe("CSV", () => {
  test.each([
    ["CRLF", "id,time\r\n", `1,${T1}\r\n`, `2,"${T2}"\r\n`],
    ["bare CR", "id,time\r", `1,${T1}\r`, `2,${T2}\r`],
    ["mixed endings", "id,time\r\n", `1,${T1}\n`, `2,${T2}`],
    ["a BOM", '\xef\xbb\xbf"time",id\n', `${T1},1\n`, `${T2},2\n`],
    ["quoted newlines", '"i\nd";time\n', `"a\r\n\n""b""";${T1}\n`, `"\r";"${T2}"`],
    ["stray quotes", "id,time\n", `5" pipe,${T1}\n`, `"a "b" c",${T2}\n`],
    ["semicolons", "price, net, EUR;time\n", `1,5;${T1}\n`, `2,5;${T2}\n`],
    ["tabs and a loose name", "id\t Time \n", `\t${T1}\n`, `\xff\t ${T2} \n`],
    ["a sep= line", "sep=^\r\nid^time\r\n", `1^${T1}\r\n`, `2^${T2}\r\n`],
    ["blank rows", "\nid,time\n", `\n1,${T1}\n,\n \r\n`, `2,${T2}\n"",""\n\n`],
    ["titles", "Payments;\nMade on March 2, 2026\n;\nid;x;time\n", `1;;${T1}\n`, `2;;${T2}\n`],
    ["one column", "Payments\ntime\n", `${T1}\n`, `${T2}\n`],
  ])("reads %s", async (_, preamble, ...data) => {
    expect(await read(preamble + data.join(""), TIMED)).toEqual({ preamble, data, times: TIMES });
  });

  test.each(["", "\xef\xbb\xbf", "\n\n", "id,time", "id,time\n,\n\n"])(
    "finds no record in %j",
    async (input) => {
      expect(await read(input, TIMED)).toEqual({ preamble: input, data: [], times: [] });
    },
  );

  test("finds the header below a title without a time field", async () => {
    expect((await read("Payments,\n\nwho,amount\nann,1\nbob,2\n")).preamble).toBe(
      "Payments,\n\nwho,amount\n",
    );
  });

  test.each([
    "name\nAnn\nSmith, Bob\nJones, 7\n",
    "name\nAnn\nSmith,Bob\nCy\n",
    "name,\nAnn,\nBob,x\nCy,y\n",
    "id,\n1,\nBob,x\nCy,2\n",
    "a,b\nann,x\nbob,y,z\n1,2,3\n",
  ])("keeps the data rows of %j out of the preamble", async (input) => {
    expect((await read(input)).preamble).toBe(input.slice(0, input.indexOf("\n") + 1));
  });

  test("prefers the column that is spelled exactly", async () => {
    expect((await read(`Time,time\n${T2},${T1}\n`, TIMED)).times).toEqual([TIMES[0]]);
  });
});

describe("NDJSON and lines", () => {
  test("reads nested fields, dotted keys and epoch times", async () => {
    const data = [
      `\n{"a":{"b":"${T1}"}}\r\n \n`,
      '{"a.b":1772373900,"x":NaN}\r',
      '{"A":{" B":"1772373900000"},"x":"\xff"}',
    ];
    expect(await read(`\xef\xbb\xbf${data.join("")}`, { format: "ndjson", timeField: "a.b" })).toEqual({
      preamble: "\xef\xbb\xbf",
      data,
      times: data.map(() => TIMES[0]),
    });
  });

  test("floors a number of nanoseconds that a double would round up", async () => {
    const lines = '{"time":1772373899999999999}\n{"time":1772373900000000000}\n';
    expect((await read(lines, { ...TIMED, format: "ndjson" })).times).toEqual([TIMES[0] - 1, TIMES[0]]);
  });

  test("makes a record of every plain line", async () => {
    const data = ["\n", '"a\r\n', "\r", "\xff\n", "\n", "b"];
    expect((await read(data.join(""), { format: "lines" })).data).toEqual(data);
  });

  test("tells the format from the extension", () => {
    const names = ["a.CSV", "a.b.tsv", "a.Jsonl", "a.ndjson", "a.log", "a.csv.gz", "csv"];
    expect(names.map(formatOf)).toEqual(["csv", "csv", "ndjson", "ndjson", "lines", undefined, undefined]);
  });
});

describe("refusals", () => {
  const json = { ...TIMED, format: "ndjson" } as const;

  test.each<[string, Partial<InputOptions>, RegExp]>([
    ["id,when\n1,secret\n", TIMED, /^Line 1: .*no column "time".*"id", "when".*--time-field/],
    ["1,secret\n2,secret\n", TIMED, /^Line 1: .*no column/],
    [`id,kind\n1,secret\n2,time\n3,${T1}\n`, TIMED, /^Line 1: .*no column/],
    ["word\nsecret\ntime\nsecret\n", TIMED, /^Line 1: .*no column/],
    ["time,time\n", TIMED, /^Line 1: More than one field/],
    [`id,time\n"a\nb",${T1}\n\nsecret,\n`, TIMED, /^Line 5: The row has no "time"/],
    ["id,time\r\n1,secret\r\n", TIMED, /^Line 2: The value is not a time/],
    ["id,time\n1,2026-03-01 14:05\n", TIMED, /^Line 2: .*"2026-03-01 14:05".*--tz/],
    [`id,made,time\n1,secret,${T2},${T1}\n`, TIMED, /^Line 2: The row has 4 fields/],
    ['a,b\n"1\n2","secret\n3,4\n', {}, /^Line 3: a quoted field opens here/],
    ['a,b\n1,"secret\n2,"x"\n3,4\n', {}, /^Line 2: a quoted field opens here/],
    ['a,"secret\n1,2\n', {}, /^Line 1: a quoted field opens here/],
    ["\xff\xfea\0\n\0", {}, /UTF-16.*UTF-8/],
    ["\x1f\x8b\x08secret,a\n", {}, /compressed.*gzip -dc/],
    ["PK\x03\x04secret\n", json, /ZIP archive or a workbook/],
    ["a,b\n", { zone: "Nowhere" }, /--tz/],
    [`{"time":"${T1}"}\n{secret}\n`, json, /^Line 2: This is not one JSON value/],
    ['\n{"secret":1}\n', json, /^Line 2: The record has no "time"/],
    ['{"time":["secret"]}\n', json, /^Line 1: "time" is neither/],
    ["secret\n", { ...TIMED, format: "lines" }, /--time-field/],
  ])("explains what is wrong with %j and quotes no record", async (input, options, message) => {
    for (const size of [1, input.length]) {
      const error = await readChunks(
        chunked(input, () => size),
        options,
      ).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: "INVALID_INPUT", message: expect.stringMatching(message) });
      expect(error.message).not.toContain("secret");
    }
  });

  test("accepts a record of exactly the limit and no more", async () => {
    expect((await read("a,b\n1,234\n1,2345", { maxRecordBytes: 6 })).data).toHaveLength(2);
    await expect(read("a,b\n1,2345\n", { maxRecordBytes: 6 })).rejects.toMatchObject({
      code: "LIMIT_EXCEEDED",
    });
  });

  test.each<[InputOptions["format"], string, string, RegExp]>([
    ["lines", "a\n", "x", /^Line 2: the record/],
    ["ndjson", "{}\n", "\n", /^Line 1: .*blank lines/],
    ["csv", "", "x", /^Line 1: the row/],
    ["csv", "", "\n", /blank lines/],
    ["csv", 'a,b\n1,"', "x\n", /^Line 2: .*quote that opens on line 2/],
  ])(
    "stops an endless %s record at the limit and closes the source",
    async (format, start, filler, message) => {
      let sent = 0;
      let closed = false;
      async function* endless() {
        try {
          yield Buffer.from(start);
          for (; ; sent += filler.length) yield Buffer.from(filler);
        } finally {
          closed = true;
        }
      }
      await expect(readChunks(endless(), { format })).rejects.toMatchObject({
        code: "LIMIT_EXCEEDED",
        message: expect.stringMatching(message),
      });
      expect(sent).toBeLessThanOrEqual(DEFAULTS.maxRecordBytes);
      expect(closed).toBe(true);
    },
  );
});

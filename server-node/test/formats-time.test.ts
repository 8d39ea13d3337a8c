import { describe, expect, test } from "vitest";
import { parseTime } from "../src/formats/time.ts";

const iso = (text: string, zone?: string) => new Date(parseTime(text, zone)).toISOString();
const refusal = (part: string) =>
  expect.objectContaining({ code: "INVALID_INPUT", message: expect.stringContaining(part) });

describe("parseTime", () => {
  test.each([
    "2026-03-01T14:05:00Z",
    " 2026-03-01t14:05z ",
    "2026-03-01 14:05:00 UTC",
    "2026-03-01T14:05:00.000999999Z",
    "2026-03-01T19:35:00+05:30",
    "2026-03-01 06:05:00 -0800",
    "2026-03-01 16:05:00+02",
    "2026-03-01T13:35:00-00:30",
    "2026-03-01 14:05:00 +0000 UTC",
    "2026-03-01T15:05:00+01:00[Europe/Paris]",
    "20260301T140500Z",
    "2026/3/1 2:05 PM GMT",
    "Sun, 01 Mar 2026 14:05:00 GMT",
    "March 1, 2026 14:05 UTC",
    "01/Mar/2026:14:05:00 +0000",
    "1772373900",
    "1772373900000",
    "1772373900000999",
    "1772373900000999999",
  ])("reads %j, whatever the zone option", (text) => {
    expect(iso(text)).toBe("2026-03-01T14:05:00.000Z");
    expect(iso(text, "Asia/Tokyo")).toBe("2026-03-01T14:05:00.000Z");
  });

  test.each([
    ["1772373900.001", undefined, "2026-03-01T14:05:00.001Z"],
    ["2026-03-01T14:05:00,5Z", undefined, "2026-03-01T14:05:00.500Z"],
    ["1969-12-31T23:59:59.9999Z", undefined, "1969-12-31T23:59:59.999Z"],
    ["2024-02-29T24:00Z", undefined, "2024-03-01T00:00:00.000Z"],
    ["2026-03-01 12:30 am", "UTC", "2026-03-01T00:30:00.000Z"],
    ["2026/03/01 14:05", "+05:30", "2026-03-01T08:35:00.000Z"],
    ["2026-07-01", "Europe/Paris", "2026-06-30T22:00:00.000Z"],
    ["2026-03-08 01:59:59.999", "America/New_York", "2026-03-08T06:59:59.999Z"],
    ["2026-03-08 03:00", "America/New_York", "2026-03-08T07:00:00.000Z"],
    ["2026-11-01 00:59:59.999", "America/New_York", "2026-11-01T04:59:59.999Z"],
    ["2026-11-01 02:00", "America/New_York", "2026-11-01T07:00:00.000Z"],
  ])("reads %j in zone %s", (text, zone, expected) => {
    expect(iso(text, zone)).toBe(expected);
  });

  test.each([
    ["", "UTC", "missing"],
    ["2026-03-01 14:05", undefined, "--tz"],
    ["01/02/2024", "UTC", "order of day and month"],
    ["2026-02-30T00:00Z", undefined, "does not exist"],
    ["2026-03-01T24:01Z", undefined, "does not exist"],
    ["2026-03-01T14:60Z", undefined, "does not exist"],
    ["2026-03-01 14:05 CST", "UTC", "unclear zone"],
    ["2026-03-01T14:05+25:00", undefined, "unclear zone"],
    ["20260301", "UTC", "could be a date"],
    ["202603011405", "UTC", "could be a date"],
    ["46082.5868", "UTC", "unit is unclear"],
    ["17723739000", "UTC", "unit is unclear"],
    ["1.77237E+12", "UTC", "unit is unclear"],
    ["2026-03-08 02:00", "America/New_York", "skipped"],
    ["2026-11-01 01:00", "America/New_York", "repeated"],
    ["2026-04-05 01:45", "Australia/Lord_Howe", "repeated"],
    ["2011-12-30 12:00", "Pacific/Apia", "skipped"],
    ["2026-03-01 14:05", "BST", "does not name one time zone"],
    ["2026-03-01 14:05", "Mars/Olympus", "does not name one time zone"],
  ])("refuses %j in zone %s", (text, zone, reason) => {
    expect(() => parseTime(text, zone)).toThrow(refusal(reason));
  });
});

test("a time does not depend on the one that was read before it", () => {
  const second = "2026-03-01T14:05:00.";
  for (const [rest, zone, expected] of [
    ["999Z", undefined, "14:05:00.999"],
    ["5Z", undefined, "14:05:00.500"],
    ["0129999Z", undefined, "14:05:00.012"],
    ["25+01:00", undefined, "13:05:00.250"],
    ["25+02:00", undefined, "12:05:00.250"],
    ["25", "UTC", "14:05:00.250"],
    ["25", "+03:00", "11:05:00.250"],
    ["25Z", "+03:00", "14:05:00.250"],
  ])
    expect(parseTime(second + rest, zone)).toBe(Date.parse(`2026-03-01T${expected}Z`));
  expect(() => parseTime(`${second}2xZ`, "+03:00")).toThrow();
  expect(parseTime("2026-03-01T24:00:00.0Z")).toBe(Date.parse("2026-03-02T00:00Z"));
  expect(() => parseTime("2026-03-01T24:00:00.5Z")).toThrow("does not exist");
});

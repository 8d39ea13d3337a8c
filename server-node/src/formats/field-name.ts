import { invalid } from "./errors.ts";

/** Whether two names differ at most in letter case, surrounding spaces and Unicode composition. */
export function sameName(a: string, b: string): boolean {
  return a.trim().normalize().toLowerCase() === b.trim().normalize().toLowerCase();
}

/** The position of the one name that `wanted` means, or -1. An exact match wins over a loose one. */
export function indexOfName(names: string[], wanted: string): number {
  const exact = names.filter((name) => name === wanted);
  const [match, rival] = exact.length > 0 ? exact : names.filter((name) => sameName(name, wanted));
  if (rival !== undefined) {
    throw invalid(`More than one field is named "${wanted}". Rename one, or spell --time-field exactly.`);
  }
  return match === undefined ? -1 : names.indexOf(match);
}

import { fileURLToPath } from "node:url";

/** A frozen sample of the stored formats. Its keys are public test keys. */
export function samplePath(path: string) {
  return fileURLToPath(new URL(`../samples/v1/${path}`, import.meta.url));
}

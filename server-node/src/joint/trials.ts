import { KeymootError } from "@keymoot/sdk";
import type { KeyEpoch } from "../store/database.ts";

/** Which peers have failed a check that leaks a little of a key's long-lived secrets. */
export class Trials {
  readonly #barred = new Set<string>();

  /** Throws if this server will not sit with these members. */
  async admit(key: KeyEpoch, members: number[]): Promise<void> {
    const barred = members.find((member) => this.#barred.has(nameOf(key, member)));
    if (barred !== undefined)
      throw new KeymootError("ABORTED", `server ${barred} is barred from key ${key.name}`);
  }

  begin(key: KeyEpoch, peer: number): Promise<void> {
    return this.admit(key, [peer]);
  }

  async end(key: KeyEpoch, peer: number, passed: boolean): Promise<void> {
    if (!passed) this.#barred.add(nameOf(key, peer));
  }
}

function nameOf({ name, version, epoch }: KeyEpoch, peer: number): string {
  return `${name} ${version} ${epoch} ${peer}`;
}

// The two readings of a ciphertext. Its tag covers all of it, so it is hashed before the servers are asked.

import type { GladiusDecryptor } from "../../wasm/joint-client.js";
import { loadJointModule } from "../joint/module.ts";
import { openSource, type Source } from "../records/source.ts";
import { piecesOf } from "./pieces.ts";

const RANGE_BYTES = 4 << 20;

/** Gives a ciphertext from its start, each time that it is called. */
export type Reader = () => AsyncIterable<Uint8Array>;

export async function readerOf(source: Source, signal?: AbortSignal): Promise<Reader> {
  const { size, read } = await openSource(source, signal);
  return async function* () {
    for (let offset = 0; offset < size; offset += RANGE_BYTES)
      yield* piecesOf(await read(offset, Math.min(RANGE_BYTES, size - offset)), signal);
  };
}

/** All that the servers need to know of a ciphertext. */
export async function survey(read: Reader, associated: Uint8Array): Promise<Uint8Array> {
  const surveyor = new (await loadJointModule()).GladiusSurveyor(associated);
  try {
    for await (const piece of read()) surveyor.push(piece);
  } catch (error) {
    surveyor.free();
    throw error;
  }
  return surveyor.finish();
}

/** Uses up the decryptor, and so wipes its key, however the reading ends. */
export async function* plaintextOf(read: Reader, decryptor: GladiusDecryptor): AsyncGenerator<Uint8Array> {
  let isRead = false;
  try {
    for await (const piece of read()) {
      const plaintext = decryptor.push(piece);
      if (plaintext.length > 0) yield plaintext;
    }
    isRead = true;
  } finally {
    if (!isRead) decryptor.free();
  }
  yield decryptor.finish();
}

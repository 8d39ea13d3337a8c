import { concatUint8Arrays } from "uint8array-extras";
import type { Client, Epoch } from "../client.ts";
import { KeymootError } from "../errors.ts";
import type { Link } from "../net/link.ts";
import { ATTACHMENT_PAGE } from "../net/protocol.ts";

const MAX_ATTACHMENT = 32 << 20;

/**
 * The public data that is too large for a key's certificate, from any one server. `open` must check it
 * against the certified public key, and throw if it does not fit: another server is then asked.
 */
export function fetchAttachment<T>(
  client: Client,
  { certificate, signal }: { certificate: Uint8Array; signal?: AbortSignal },
  open: (attachment: Uint8Array) => T,
): Promise<T> {
  return client.inCurrentEpoch({ certificate, signal }, async (epoch) => {
    const opened: T[] = [];
    await client.quorum.gather({
      ask: (link, signal) => download(link, epoch, signal),
      judge(server, attachment) {
        try {
          return { faults: [], missing: 1 - opened.push(open(attachment)) };
        } catch {
          return {
            faults: [{ server, reason: "sent a public key that is not the certified one" }],
            missing: 1,
          };
        }
      },
      costMs: 200,
      needed: 1,
      signal,
    });
    return opened[0] as T;
  });
}

async function download(link: Link, { certificate, call }: Epoch, signal: AbortSignal): Promise<Uint8Array> {
  const pages: Uint8Array[] = [];
  for (let offset = 0; offset <= MAX_ATTACHMENT; offset += ATTACHMENT_PAGE) {
    const { page, more } = await call(
      link,
      "attachment",
      { certificate, offset },
      { signal, timeoutMs: 60_000 },
    );
    pages.push(page);
    if (!more) return concatUint8Arrays(pages);
  }
  throw new KeymootError("PEER_MISBEHAVED", "sent a public key without an end");
}

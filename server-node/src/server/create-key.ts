import { KeymootError, type Order } from "@keymoot/sdk";
import type { Services } from "./services.ts";

/** Takes this server's part in generating a key, and returns its certificate. */
export async function createKey(
  { core, keys, audit, post, crypto, generating }: Services,
  unchecked: Order,
): Promise<Uint8Array> {
  const { order, digest, signers } = core.authorizeOrder(unchecked);
  if (!("createKey" in order.action))
    throw new KeymootError("INVALID_INPUT", "this order does not create a key");
  const { name, kind, version } = order.action.createKey;
  await keys.beginAttempt(order.action.createKey);

  const stop = new AbortController();
  generating.get(name)?.abort(new KeymootError("CONFLICT", "a later order for this key took over"));
  generating.set(name, stop);
  try {
    const certificate = await post.during(digest, stop, () =>
      crypto.run((worker) => worker.generateKey(digest, order)),
    );
    const note = `${kind} key, signed by ${signers.join(", ")}`;
    await audit.record({
      principal: signers.join("+"),
      key: name,
      keyVersion: version,
      operation: "create-key",
      outcome: "done",
      access: digest,
      note,
    });
    await keys.certify(certificate);
    return certificate;
  } finally {
    if (generating.get(name) === stop) generating.delete(name);
  }
}

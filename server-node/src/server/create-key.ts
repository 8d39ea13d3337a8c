import { KeymootError } from "@keymoot/sdk";
import type { Params } from "@keymoot/sdk/internal";
import type { Services } from "./services.ts";

/** Takes this server's part in generating or importing a key, and returns its certificate. */
export async function createKey(
  { core, keys, audit, post, crypto, generating }: Services,
  { order: unchecked, dealing = new Uint8Array() }: Params<"createKey">,
): Promise<Uint8Array> {
  const { order, digest, signers } = core.authorizeOrder(unchecked);
  if (!("createKey" in order.action))
    throw new KeymootError("INVALID_INPUT", "this order does not create a key");
  const { name, kind, version, imported } = order.action.createKey;
  // One exponent under two names would let the rights to one be used on the other.
  const twin =
    imported &&
    keys
      .list()
      .certificates.map((certificate) => core.verifyCertificate(certificate))
      .find(({ publicKey }) => publicKey === imported);
  if (twin) throw new KeymootError("CONFLICT", `this key is here already, as ${twin.name}`);
  await keys.beginAttempt(order.action.createKey);

  const stop = new AbortController();
  generating.get(name)?.abort(new KeymootError("CONFLICT", "a later order for this key took over"));
  generating.set(name, stop);
  try {
    const certificate = await post.during(digest, stop, () =>
      crypto.run((worker) => worker.createKey(digest, order, dealing)),
    );
    const note = `${kind} key, ${imported ? "imported, " : ""}signed by ${signers.join(", ")}`;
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
    dealing.fill(0);
    if (generating.get(name) === stop) generating.delete(name);
  }
}

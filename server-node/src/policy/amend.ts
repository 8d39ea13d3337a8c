import { createHash } from "node:crypto";
import { type ClusterDescription, KeymootError } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import { isCollection, isSeq } from "yaml";
import { Policy, parseYaml } from "./policy.ts";
import { NAME } from "./schema.ts";

/**
 * The policy with one more rule, and its comments and order kept. `who` is a principal, a group, or a
 * public part, which is added under `name` if the policy does not know it.
 */
export function addRule(
  text: string,
  cluster: ClusterDescription,
  { who, name: wanted }: { who: string; name?: string },
  fields: Record<string, unknown>,
): { text: string; name: string } {
  const [policy, yaml] = [new Policy(text, cluster), parseYaml(text)];
  const refuse = (message: string): KeymootError => new KeymootError("INVALID_INPUT", message);
  const section = (title: string, empty: object): void => {
    if (!isCollection(yaml.get(title))) yaml.set(title, yaml.createNode(empty));
  };

  let name = who.startsWith("km1-") && !policy.isPrincipal(who) ? policy.nameOf(wasm.channelKeyOf(who)) : who;
  if (name === undefined) {
    name = wanted ?? `id-${createHash("sha256").update(who).digest("hex").slice(0, 12)}`;
    if (!NAME.test(name)) throw refuse("a name has up to 64 letters, digits and . _ @ + -");
    if (policy.isPrincipal(name) || policy.isGroup(name)) throw refuse(`the name ${name} is taken`);
    section("principals", {});
    yaml.setIn(["principals", name], who);
  } else if (!policy.isPrincipal(name) && !policy.isGroup(name)) {
    throw refuse(
      "the policy has no principal or group of that name: give the public part that `keymoot identity new` printed",
    );
  } else if (wanted !== undefined && wanted !== name) {
    throw refuse(`the policy knows this identity as ${name} already`);
  }

  const rule = yaml.createNode({ [policy.isGroup(name) ? "group" : "principal"]: name, ...fields });
  const operations = rule.get("operations");
  if (isSeq(operations)) operations.flow = true;
  section("rules", []);
  yaml.addIn(["rules"], rule);
  return { text: yaml.toString({ lineWidth: 0, flowCollectionPadding: false }), name };
}

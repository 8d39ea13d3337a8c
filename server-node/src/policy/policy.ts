import { type ClusterDescription, KeymootError } from "@keymoot/sdk";
import { printable, wasm } from "@keymoot/sdk/internal";
import * as v from "valibot";
import { type Document, isMap, isNode, LineCounter, parseDocument, visit } from "yaml";
import { RuleSet } from "./rule-set.ts";
import { DOCUMENT, type Issuer, type PolicyDocument, type RuleFields } from "./schema.ts";

const MAX_POLICY_LENGTH = 4 << 20;

export const EMPTY_POLICY = "version: 1\n";

/** The operations that each of these fields can limit. A rule with the field allows no other. */
const LIMITED_BY = {
  domain: ["derive-left", "derive-right", "derive-whole"],
  left: ["derive-left", "derive-whole"],
  right: ["derive-right", "derive-whole"],
  recipients: ["identity-write"],
  owners: ["unwrap"],
};

type Path = (string | number)[];

/** Every value is read as text, so that a dataset named `2024` or `no` is just that. */
export function parseYaml(text: string, lineCounter?: LineCounter): Document {
  return parseDocument(text, { schema: "failsafe", stringKeys: true, lineCounter, prettyErrors: false });
}

/** A checked policy document, indexed for deciding. It needs the core to be loaded. */
export class Policy {
  readonly #document: PolicyDocument;
  /** Principals by channel key, the administrators among them. */
  readonly #names = new Map<string, string>();
  readonly #principalRules = new Map<string, RuleSet>();
  readonly #issuerRules = new Map<string, RuleSet>();
  readonly #administrators: string[];
  readonly #locate: (path: Path) => number;

  constructor(text: string, cluster: ClusterDescription) {
    if (text.length > MAX_POLICY_LENGTH) {
      throw new KeymootError(
        "LIMIT_EXCEEDED",
        `the policy is over the limit of ${MAX_POLICY_LENGTH} characters`,
      );
    }
    const lines = new LineCounter();
    const yaml = parseYaml(text, lines);
    this.#locate = (path) => lines.linePos(offsetOf(yaml, path)).line;
    const [syntax] = [...yaml.errors, ...yaml.warnings];
    if (syntax) {
      const hint = syntax.code === "BAD_ALIAS" ? ': write "*" in quotes' : "";
      const message = syntax.code === "NON_STRING_KEY" ? "a name must be plain text" : syntax.message;
      throw invalid(lines.linePos(syntax.pos[0]).line, message + hint);
    }

    // What an administrator signs should be what it reads, with nothing filled in from elsewhere.
    visit(yaml, {
      Alias(_, { range }) {
        throw invalid(
          lines.linePos(range?.[0] ?? 0).line,
          "a value that starts with * must be in quotes: aliases are not allowed",
        );
      },
    });
    const result = v.safeParse(DOCUMENT, yaml.toJS(), { abortEarly: true });
    if (!result.success) {
      const [{ path = [], message }] = result.issues;
      throw this.#invalid(
        path.map(({ key }) => key as string | number),
        message,
      );
    }
    this.#document = result.output;
    this.#administrators = cluster.administrators.members.map(({ name }) => name);
    this.#indexPrincipals(cluster);
    for (const [i, rule] of this.#document.rules.entries()) this.#indexRule(rule, ["rules", i]);
  }

  nameOf(channelKey: string): string | undefined {
    return this.#names.get(channelKey);
  }

  isPrincipal(name: string): boolean {
    return this.#principalRules.has(name);
  }

  isAdministrator(name: string): boolean {
    return this.#administrators.includes(name);
  }

  isGroup(name: string): boolean {
    return this.#document.groups.has(name);
  }

  issuer(name: string): Issuer | undefined {
    return this.#document.issuers.get(name);
  }

  /** The rules for a principal, or for `issuer:subject`, the holder of a grant. */
  rulesFor(principal: string): RuleSet {
    const colon = principal.indexOf(":");
    return (
      (colon < 0 ? this.#principalRules.get(principal) : this.#issuerRules.get(principal.slice(0, colon))) ??
      new RuleSet()
    );
  }

  allowsOrigin(origin: string): boolean {
    const anyPort = `${origin.replace(/:\d+$/, "")}:*`;
    return this.#document.origins.some((listed) => listed === origin || listed === anyPort);
  }

  #indexPrincipals({ administrators, servers }: ClusterDescription): void {
    const add = (name: string, channelKey: string): void => {
      this.#names.set(channelKey, name);
      this.#principalRules.set(name, new RuleSet());
    };
    for (const { name, identity } of administrators.members) add(name, wasm.channelKeyOf(identity));
    const serverKeys = servers.map(({ identity }) => wasm.channelKeyOf(identity));

    for (const [name, { channelKey }] of this.#document.principals) {
      const [path, other] = [["principals", name], this.#names.get(channelKey)];
      if (serverKeys.includes(channelKey)) throw this.#invalid(path, "has the identity of a key server");
      if (other !== undefined && other !== name)
        throw this.#invalid(path, `has the same identity as ${other}`);
      if (other === undefined && this.isPrincipal(name))
        throw this.#invalid(path, "is the name of an administrator");
      add(name, channelKey);
    }
    for (const [group, members] of this.#document.groups) {
      if (this.isPrincipal(group)) throw this.#invalid(["groups", group], "is also the name of a principal");
      const unknown = members.findIndex((member) => !this.isPrincipal(member));
      if (unknown >= 0) throw this.#invalid(["groups", group, unknown], "is not listed under principals");
    }
    for (const issuer of this.#document.issuers.keys()) this.#issuerRules.set(issuer, new RuleSet());
  }

  #indexRule(fields: RuleFields, path: Path): void {
    const { principal, group, issuer, key, operations, from, to } = fields;
    const refuse = (field: string, message: string): never => {
      throw this.#invalid([...path, field], message);
    };
    if ([principal, group, issuer].filter((who) => who !== undefined).length !== 1) {
      throw this.#invalid(path, "must name exactly one principal, group or issuer");
    }
    if (from !== undefined && to !== undefined && from >= to) refuse("to", "must be later than from");
    const isLimited = ["from", "to", "dataset", "labels", "quota", ...Object.keys(LIMITED_BY)].some(
      (field) => field in fields,
    );
    if (operations.includes("audit") && (key !== "*" || isLimited)) {
      refuse(
        "operations",
        'holds audit, which covers whole logs: give it a rule with key "*" and no other limit but expiry',
      );
    }
    for (const [field, limited] of Object.entries(LIMITED_BY)) {
      const stray = operations.find((operation) => operation !== "*" && !limited.includes(operation));
      if (stray && field in fields)
        refuse(field, `limits only ${limited.join(", ")}, so this rule would never allow ${stray}`);
    }

    const lists: RuleSet[] = [];
    const members =
      group === undefined
        ? []
        : (this.#document.groups.get(group) ?? refuse("group", "is not listed under groups"));
    for (const name of new Set(principal === undefined ? members : [principal])) {
      lists.push(this.#principalRules.get(name) ?? refuse("principal", "is not listed under principals"));
    }
    if (issuer !== undefined)
      lists.push(this.#issuerRules.get(issuer) ?? refuse("issuer", "is not listed under issuers"));
    const rule = { ...fields, line: this.#locate(path) };
    for (const rules of lists) rules.add(rule);
  }

  #invalid(path: Path, message: string): KeymootError {
    const where = path
      .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
      .join("")
      .slice(1);
    return invalid(this.#locate(path), `${where || "the document"} ${message}`);
  }
}

function invalid(line: number, message: string): KeymootError {
  return new KeymootError("INVALID_INPUT", printable(`policy line ${line}: ${message}`));
}

/** Where the entry at `path` starts, or else the nearest one that holds it. */
function offsetOf(yaml: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = yaml.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => String(key) === path.at(-1))?.key
    : yaml.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(yaml, path.slice(0, -1));
}

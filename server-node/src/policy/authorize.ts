// From a decision to what a server does with it: a refusal in words, or the quotas to charge.

import { createHash } from "node:crypto";
import { KeymootError } from "@keymoot/sdk";
import { formatSpan } from "@keymoot/sdk/internal";
import { decide, intersect, mismatch, type Question, type Scope } from "./decide.ts";
import type { Policy } from "./policy.ts";
import type { Rule } from "./rule-set.ts";

/** Someone whom the policy knows, by name or through a grant. */
export interface Principal {
  name: string;
  /** A grant's own limits. They can only narrow what the issuer's rules allow. */
  scopes?: Scope[];
}

/** One quota, and the counter that a principal's use of it goes to. */
export interface Meter {
  counter: string;
  limit: number;
  periodMs: number;
}

/** Returns the sets of rules that allow the request, of which one must be within its quotas, or throws. */
export function authorize(policy: Policy, principal: Principal, asked: Question, now: number): Rule[][] {
  const question = { ...asked, principal: principal.name };
  const rules = policy.rulesFor(principal.name).about(question.key, question.file?.dataset);
  const byRules = decide(rules, question, now);
  const byGrant = principal.scopes ? decide(principal.scopes, question, now) : byRules;
  if (byRules.ways.length > 0 && byGrant.ways.length > 0) return byRules.ways;

  const { operation, key, file, inputs, address } = question;
  const what = operation === "audit" ? "read the audit log or the policy" : `${operation} with key ${key}`;
  const where = file
    ? ` in dataset ${JSON.stringify(file.dataset)}`
    : inputs
      ? ` in domain ${JSON.stringify(inputs.domain)}`
      : address?.owner === undefined
        ? ""
        : ` for owner ${JSON.stringify(address.owner)}`;
  const allowed = intersect(byRules.windows, byGrant.windows);
  if (allowed.length > 0) {
    const windows =
      allowed.slice(0, 10).map(formatSpan).join(" and ") + (allowed.length > 10 ? " and more" : "");
    throw new KeymootError("DENIED", `${principal.name} may ${what}${where} only for ${windows}`, {
      allowed,
    });
  }
  // The caller hears of a rule of its own that would have applied but for its expiry, its window or its lists.
  const nearMiss = rules.find(
    ({ key, operations, dataset, labels, domain }) =>
      !mismatch({ key, operations, dataset, labels, domain }, question, now),
  );
  const why = nearMiss && mismatch(nearMiss, question, now);
  const cause =
    byRules.ways.length > 0 ? ": the grant does not allow it" : why ? `: there is a rule, but ${why()}` : "";
  throw new KeymootError("DENIED", `${principal.name} may not ${what}${where}${cause}`);
}

/**
 * The quotas of each way. A counter is named by what its rule covers, not by its place or its limit,
 * so that editing the policy elsewhere, or raising the limit, does not reset it.
 */
export function metersOf(ways: Rule[][], principal: Principal): Meter[][] {
  const meter = ({ quota, ...rule }: Rule): Meter[] => {
    if (!quota) return [];
    const who = quota.shared ? [rule.principal, rule.group, rule.issuer] : principal.name;
    const what = [
      rule.key,
      rule.operations.toSorted(),
      rule.dataset,
      [...(rule.labels ?? [])].sort(),
      rule.from,
      rule.to,
      ...digestOfLists(rule),
    ];
    return [{ counter: JSON.stringify([who, what, quota.per]), limit: quota.elements, periodMs: quota.per }];
  };
  return ways.map((rules) => rules.flatMap(meter)).sort((a, b) => a.length - b.length);
}

/** The lists may be too long for a store's index, and their order means nothing. */
function digestOfLists({ domain, left, right, recipients, owners }: Scope): string[] {
  if ((domain ?? left ?? right ?? recipients ?? owners) === undefined) return [];
  const lists = [left, right, recipients, ...(owners ? [owners] : [])].map((list) => list?.toSorted());
  return [
    createHash("sha256")
      .update(JSON.stringify([domain, lists]))
      .digest("hex"),
  ];
}

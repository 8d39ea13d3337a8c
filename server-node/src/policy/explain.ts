import { KeymootError } from "@keymoot/sdk";
import { counted, END_OF_TIME, formatSpan } from "@keymoot/sdk/internal";
import { formatDuration } from "../duration.ts";
import { authorize } from "./authorize.ts";
import { mismatch, type Question, windowOf } from "./decide.ts";
import type { Policy } from "./policy.ts";
import type { Rule } from "./rule-set.ts";
import type { Right } from "./schema.ts";

/** A request as a person would put it. With neither time, it is for all times. */
export interface Supposition {
  operation: Right;
  key: string;
  dataset: string;
  labels: Record<string, string>;
  from?: number;
  to?: number;
  domain?: string;
  left?: string[];
  right?: string[];
  recipient?: string;
  owner?: string;
}

export interface Explanation {
  allowed: boolean;
  summary: string;
  /** Each of the principal's rules. */
  rules: { line: number; verdict: string }[];
}

/** What a server would decide, by the server's own code, and what each rule has to do with it. */
export function explain(policy: Policy, principal: string, request: Supposition, now: number): Explanation {
  const { operation, key, dataset, labels, from = -END_OF_TIME, to = END_OF_TIME } = request;
  const isAboutFile = operation === "encrypt" || operation === "decrypt";
  const file = { dataset, labels, timed: true, parts: [{ count: 1, span: { from, to } }] };
  const question: Question = {
    operation,
    key,
    file: isAboutFile ? file : undefined,
    inputs: inputsOf(request),
    recipient: operation === "identity-write" ? request.recipient : undefined,
    address: operation === "unwrap" ? { owner: request.owner, labels } : undefined,
    principal,
  };

  const [issuer = "", subject] = principal.split(":");
  if (subject === undefined ? !policy.isPrincipal(principal) : !policy.issuer(issuer)) {
    return {
      allowed: false,
      summary: `the policy does not know ${subject === undefined ? principal : `the issuer ${issuer}`}`,
      rules: [],
    };
  }

  if (operation === "audit" && policy.isAdministrator(principal))
    return {
      allowed: true,
      summary: `${principal} is an administrator, and needs no rule for this`,
      rules: [],
    };

  let [used, summary] = [
    [] as Rule[],
    `${principal} may do this${subject === undefined ? "" : ", if the grant allows it too"}`,
  ];
  try {
    used = authorize(policy, { name: principal }, question, now).flat();
  } catch (error) {
    if (!(error instanceof KeymootError)) throw error;
    summary = error.message;
  }
  const verdict = (rule: Rule): string => {
    const { quota } = rule;
    if (!used.includes(rule))
      return `does not apply: ${mismatch(rule, question, now)?.() ?? `it is for ${formatSpan(windowOf(rule))} only`}`;
    return quota
      ? `allows it, up to ${counted(quota.elements, "element")} in ${formatDuration(quota.per)}`
      : "allows it";
  };
  return {
    allowed: used.length > 0,
    summary,
    rules: policy.rulesFor(principal).all.map((rule) => ({ line: rule.line, verdict: verdict(rule) })),
  };
}

/** For whole keys, every left input is paired with every right one. */
function inputsOf({ operation, domain = "", left = [], right = [] }: Supposition): Question["inputs"] {
  if (operation === "derive-left") return { domain, left, right: [] };
  if (operation === "derive-right") return { domain, left: [], right };
  if (operation !== "derive-whole") return undefined;
  if (left.length === 0 || right.length === 0) return { domain, left, right };
  return { domain, left: left.flatMap((input) => right.map(() => input)), right: left.flatMap(() => right) };
}

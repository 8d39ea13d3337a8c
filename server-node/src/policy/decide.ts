// Whether some rules allow a request. Every kind of key, and `policy check`, comes through here.

import type { Span } from "@keymoot/sdk";
import { contains, END_OF_TIME, formatSpan, formatTime } from "@keymoot/sdk/internal";
import type { Right, RuleFields } from "./schema.ts";

/** What a rule and a grant's scope have in common. */
export type Scope = Omit<RuleFields, "principal" | "group" | "issuer" | "quota">;

export interface Question {
  operation: Right;
  key: string;
  file?: {
    dataset: string;
    labels: Record<string, string>;
    timed: boolean;
    parts: { count: number; span?: Span }[];
  };
  /** Of a key derivation, a key at each index. A side that is empty stands for every input of that side. */
  inputs?: { domain: string; left: string[]; right: string[] };
  recipient?: string;
  /** Of Gladius ciphertexts. */
  address?: { owner?: string; labels: Record<string, string> };
  /** Who asks. */
  principal?: string;
}

/** Stands, in a list of owners, for whoever asks. */
const SELF = "$self";

export interface Decision<S> {
  /** Each is a set of scopes that together allow the request. With none, it is denied. */
  ways: S[][];
  /** The times that the scopes do allow, apart from which they fit the request. */
  windows: Span[];
}

export function decide<S extends Scope>(scopes: readonly S[], question: Question, now: number): Decision<S> {
  const fitting = scopes.filter((scope) => mismatch(scope, question, now) === undefined);
  if (fitting.length === 0 && question.inputs)
    return { ways: keyByKey(scopes, question, question.inputs, now), windows: [] };
  const windows = union(fitting.map(windowOf));
  // A part without records holds only a preamble, which belongs to every window.
  const parts = question.file?.parts.filter(({ count }) => count > 0) ?? [];
  const within = (allowed: Span[]): boolean =>
    parts.every(({ span }) => span !== undefined && allowed.some((window) => contains(window, span)));

  const alone = fitting.filter((scope) => !hasWindow(scope) || within([windowOf(scope)]));
  if (alone.length > 0) return { ways: alone.map((scope) => [scope]), windows };
  if (fitting.length === 0 || !within(windows)) return { ways: [], windows };
  const isUsed = (scope: S): boolean =>
    parts.some(({ span }) => span && intersect([windowOf(scope)], [span]).length > 0);
  return { ways: [fitting.filter(isUsed)], windows };
}

/** Keys that no one scope lists may still each be listed by some scope. */
function keyByKey<S extends Scope>(
  scopes: readonly S[],
  question: Question,
  { left, right }: { left: string[]; right: string[] },
  now: number,
): S[][] {
  const lists = scopes
    .filter((scope) => !mismatch({ ...scope, left: undefined, right: undefined }, question, now))
    .map((scope) => ({ scope, lefts: listing(scope.left), rights: listing(scope.right) }));
  const used = new Set<S>();
  for (let i = 0; i < Math.max(left.length, right.length, 1); i++) {
    const found = lists.find(({ lefts, rights }) => lefts(left[i]) && rights(right[i]));
    if (!found) return [];
    used.add(found.scope);
  }
  return [[...used]];
}

/** Whether an input is within a list. No input stands for them all, and no list allows them all. */
function listing(list: string[] | undefined): (input: string | undefined) => boolean {
  const listed = list && new Set<string | undefined>(list);
  return (input) => listed?.has(input) ?? true;
}

/** Why a scope does not apply to a request, whatever its times. */
export function mismatch(
  scope: Scope,
  { operation, key, file, inputs, recipient, address, principal }: Question,
  now: number,
): (() => string) | undefined {
  const { dataset, labels, expires, domain, recipients, owners } = scope;
  if (scope.key !== "*" && scope.key !== key) return () => `it is for key ${scope.key}`;
  if (!scope.operations.includes(operation) && (operation === "audit" || !scope.operations.includes("*"))) {
    return () => `it allows only ${scope.operations.join(", ")}`;
  }
  if (expires !== undefined && now >= expires) return () => `it expired at ${formatTime(expires)}`;
  if (dataset !== undefined && dataset !== file?.dataset)
    return () => `it is for dataset ${JSON.stringify(dataset)}`;
  for (const [name, value] of labels ?? []) {
    if ((file ?? address)?.labels[name] !== value)
      return () => `it needs the label ${name}=${JSON.stringify(value)}`;
  }
  if (domain !== undefined && domain !== inputs?.domain)
    return () => `it is for domain ${JSON.stringify(domain)}`;
  for (const side of ["left", "right"] as const) {
    const asked = inputs?.[side].length ? inputs[side] : [undefined];
    if (!asked.every(listing(scope[side]))) return () => `it is only for the ${side} inputs that it lists`;
  }
  if (recipients && !recipients.some((name) => name === recipient))
    return () => "it is only for the recipients that it lists";
  const isOwner = (name: string): boolean => (name === SELF ? principal : name) === address?.owner;
  if (owners && (address?.owner === undefined || !owners.some(isOwner)))
    return () => "it is only for the owners that it lists";
  if (hasWindow(scope) && !file?.timed)
    return () => `it is for ${formatSpan(windowOf(scope))}, and this has no times`;
  return undefined;
}

function hasWindow({ from, to }: Scope): boolean {
  return from !== undefined || to !== undefined;
}

export function windowOf({ from = -END_OF_TIME, to = END_OF_TIME }: Scope): Span {
  return { from, to };
}

export function intersect(these: Span[], those: Span[]): Span[] {
  const pairs = these.flatMap((a) =>
    those.map((b) => ({ from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) })),
  );
  return pairs.filter(({ from, to }) => from < to);
}

function union(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && span.from <= last.to) last.to = Math.max(last.to, span.to);
    else merged.push({ ...span });
  }
  return merged;
}

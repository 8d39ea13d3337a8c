import type { RuleFields } from "./schema.ts";

export interface Rule extends RuleFields {
  /** Where it stands in the document. */
  line: number;
}

/** One principal's or issuer's rules, filed by key and dataset so that a request looks at few of them. */
export class RuleSet {
  readonly all: Rule[] = [];
  readonly #filed = new Map<string, Rule[]>();

  add(rule: Rule): void {
    this.all.push(rule);
    const place = placeOf(rule.key, rule.dataset);
    if (!this.#filed.get(place)?.push(rule)) this.#filed.set(place, [rule]);
  }

  /** The rules that are not for another key or dataset, in the document's order. */
  about(key: string, dataset: string | undefined): Rule[] {
    const places = new Set([key, "*"].flatMap((name) => [placeOf(name, dataset), placeOf(name, undefined)]));
    return [...places].flatMap((place) => this.#filed.get(place) ?? []).sort((a, b) => a.line - b.line);
  }
}

/** A key's name has no space, and a dataset's is never empty. */
function placeOf(key: string, dataset = ""): string {
  return `${key} ${dataset}`;
}

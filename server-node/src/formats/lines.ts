import type { Syntax } from "./records.ts";

/** Every line is a record, blank ones too. */
export const plainLines: Syntax<string> = {
  split(text, visit) {
    for (let start = 0; start < text.length; ) {
      const end = text.indexOf("\n", start) + 1;
      visit(text.slice(start, end), end);
      start = end;
    }
    return undefined;
  },
};

import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "./run.mjs";

/**
 * Gives an ES module a CommonJS entry, with types. The entry only requires the module, so both kinds of
 * caller share one copy of each class. Paths are relative to the root of the clone, with no extension.
 *
 * @param {string} module
 * @param {string} types
 */
export function allowRequire(module, types) {
  writeFileSync(join(root, `${module}.cjs`), `module.exports = require("./${basename(module)}.js");\n`);
  writeFileSync(join(root, `${types}.d.cts`), `export * from "./${basename(types)}.js";\n`);
}

// What each page's examples take for granted. e2e/docs.test.ts runs every example that is not excused here.

export const KEYS = { default: "records", payments: "records", hr: "atse", bids: "elgamal" } as const;

/** Runs before each script. What it and a page's `script` put in `globalThis`, the example can use. */
export const PRELUDE = `
import { readFileSync } from "node:fs";
import * as sdk from "@keymoot/sdk";
const [cluster, identity] = ["cluster.json", "admin.identity"].map((name) => readFileSync(".keymoot/" + name, "utf8"));
const kms = await sdk.connect({ cluster, identity });
const given = (names) => Object.assign(globalThis, names);
given({ ...sdk, cluster, identity, kms, from: "2026-03-01T14:00Z", to: "2026-03-01T15:00Z" });`;

/** A line of shell that writes 300 rows, one every ten seconds from `start`. */
function csv(file: string, start = "2026-03-01T14:00Z") {
  const rows = Array.from(
    { length: 300 },
    (_, i) => `${i},${new Date(Date.parse(start) + i * 10_000).toISOString()}`,
  );
  return `printf '%s\\n' id,time ${rows.join(" ")} > ${file}`;
}

interface Page {
  /** Runs once, before the page's examples. */
  shell?: string;
  script?: string;
  /** What a reader would put in place of each blank. */
  fill?: Record<string, string>;
  /** Examples that hold these words are not run here, and why. */
  notRun?: Record<string, string>;
}

export const PAGES: Record<string, Page> = {
  "README.md": { shell: csv("events.csv"), notRun: { "npm test": "it is what runs this" } },
  "docs/access.md": {
    shell: `${csv("day.csv")}; keymoot encrypt day.csv --time-field time -o day.km
      for name in payroll intake; do keymoot allow "$(keymoot identity new -o $name)" --name $name --key hr --op encrypt; done
      ln -s .keymoot/admin.identity second.identity`,
    fill: {
      "--left 7": "--left 7 || test $? = 3",
      "-o analyst.identity": "-o analyst.identity > public",
      "allow km1-...": 'allow "$(cat public)"',
    },
    notRun: { "issueGrant(": "its halves run in two programs, as in examples/browser" },
  },
  "docs/atse.md": {
    shell: `${csv("day.csv")}; echo token > token.txt`,
    script: `const [file, rows] = [readFileSync("day.km"), []];
      given({ file, rows, store: (row) => rows.push(row), ids: ["7", "8"], salaries: ["100", "200"] });
      given({ writer: kms, payroll: kms, messages: ["hello"], token: "token", userId: "user-7" });`,
    fill: { "--time-field time": "--time-field time --dataset cards" },
  },
  "docs/audit.md": { notRun: { "[--principal NAME]": "a synopsis" } },
  "docs/browser.md": { notRun: { getGrant: "they need a page, as in e2e/browser" } },
  "docs/circuits.md": { shell: "echo 00112233 > secret.hex; echo {} > body.json" },
  "docs/command.md": { shell: csv("payments.csv"), notRun: { "[--dir .keymoot]": "a synopsis" } },
  "docs/files.md": {
    notRun: {
      "tail -f": "it never ends; see files-stream.test.ts",
      "s3://": "see files-many and files-s3.test.ts",
    },
  },
  "docs/gladius.md": {
    shell: "echo a report > report.pdf; keymoot key create tips --kind gladius",
    script: 'given({ file: new Blob(["a file"]), use() {} });',
  },
  "docs/install.md": {
    notRun: { "npm ": "see packaging/install.test.ts", "keymoot dev": "it never ends; see dev.test.ts" },
  },
  "docs/keys.md": { notRun: { "cluster replace": "it needs new servers; see members.test.ts" } },
  "docs/oblivious.md": {
    shell: `for file in inputs messages bid; do echo one > $file.txt; done
      keymoot key create signing --kind bls; keymoot key create hardening --kind oprf`,
    script: `given({ inputs: ["a"], messages: ["a", "b"], bidsPublicKey: (await kms.key("bids")).publicKey });`,
    fill: {
      'oprf("passwords")': 'oprf("hardening")',
      '"tokens"': '"signing"',
      "--key tokens": "--key signing",
      "messages.txt --public-key HEX": `messages.txt --public-key ${publicKeyOf("signing")}`,
      "bid.txt --public-key HEX": `bid.txt --public-key ${publicKeyOf("bids")}`,
      // Each import needs a name and a key that the cluster does not have yet.
      "keymoot key import passwords":
        "printf '%060d0100' $RANDOM > key.hex; keymoot key import imported-$RANDOM",
    },
  },
  "docs/operations.md": {
    notRun: {
      "server init": "see deploy.test.ts",
      "export KEYMOOT_CLUSTER": "it needs the new cluster; orders are run in access.md",
      "server backup": "see restore.test.ts",
      useradd: "it needs root and systemd",
      "docker build": "it needs Docker",
    },
  },
  "docs/performance.md": { notRun: { "npm run bench": "timings are not tests" } },
  "docs/sdk.md": {
    script: `const rows = ["a", "b"];
      given({ rows, times: [from, to], source: ReadableStream.from(rows), sink: new WritableStream(), use() {} });`,
  },
};

function publicKeyOf(key: string) {
  return `"$(keymoot key show ${key} --json | node -p 'JSON.parse(fs.readFileSync(0)).publicKey')"`;
}

#!/usr/bin/env node
// What Cargo calls in place of rustc for `npm run fuzz`. cargo-fuzz gives its flags to every crate, and
// counting the branches of other people's curves and ciphers would take most of the time. So this leaves
// coverage and debug checks to our own crates, and to the generic code that they instantiate.

import { spawnSync } from "node:child_process";

const SLOW = /^-C(passes=sancov|llvm-args=-sanitizer-coverage|debug-assertions)/;

const [rustc = "rustc", ...args] = process.argv.slice(2);
const isOurs = /^(keymoot|libfuzzer)/.test(process.env.CARGO_PKG_NAME ?? "");
const kept = args.filter((arg) => isOurs || !SLOW.test(arg));
// The descriptors of Cargo's job server do not survive Node, and rustc would warn of that.
const env = { ...process.env, CARGO_MAKEFLAGS: undefined };
process.exit(spawnSync(rustc, kept, { stdio: "inherit", env }).status ?? 1);

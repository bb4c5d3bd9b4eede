// Run by `cargo xtask test packages`, in a folder that holds the installed package and the example.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { argumentDigest, Policy } from "elitea-policy";

const run = (commandLine, input) => execSync(commandLine, { encoding: "utf8", input });

assert.equal(createRequire(import.meta.url)("elitea-policy").Policy, Policy);
assert.equal(
  new Policy().decide("slack", "send_message", { tier: "high" }).effect,
  "require_approval",
);
assert.equal(argumentDigest({ id: 2n ** 64n }), argumentDigest('{"id":18446744073709551616}'));
assert.equal(run("node tool.mjs mask", "pwd=FAKE-0000"), "pwd=[REDACTED:password-assignment]");
assert.equal(JSON.parse(run("npx --no elitea-policy check agents --format json")).files, 1);

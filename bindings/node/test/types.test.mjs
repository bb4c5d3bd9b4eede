import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support.mjs";

test("a strict program compiles against the published types, and its mistakes do not", () => {
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const flags = "--noEmit --strict --exactOptionalPropertyTypes --module nodenext --types node";
  const args = [tsc, ...flags.split(" "), "bindings/node/test/consumer.mts"];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: "utf8" });
  assert.equal(status, 0, stdout);
});

test("the published types hold no `any`", () => {
  const dist = join(ROOT, "bindings/node/dist");
  for (const name of readdirSync(dist).filter((name) => name.endsWith(".d.ts"))) {
    const code = readFileSync(join(dist, name), "utf8").replace(/\/\*\*.*?\*\//gs, "");
    assert.doesNotMatch(code, /\bany\b/, name);
  }
});

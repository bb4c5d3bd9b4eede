// The package as a process meets it: modules, threads, panics and the command.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import * as imported from "elitea-policy";
import { emptyFolder, KEY, MASKED, ROOT } from "./support.mjs";

const require = createRequire(import.meta.url);
const DIST = join(ROOT, "bindings/node/dist");
const node = (args, options) => spawnSync(process.execPath, args, { encoding: "utf8", ...options });

test("`import` and `require` give the same classes", () => {
  for (const [name, value] of Object.entries(require("elitea-policy"))) {
    assert.equal(Reflect.get(imported, name), value, name);
  }
});

test("the package has the engine's version", () => {
  const { version } = require("elitea-policy/package.json");
  assert.equal(node([join(DIST, "command.js"), "--version"]).stdout, `elitea-policy ${version}\n`);
});

test("worker threads load the addon, each for itself", async () => {
  const source = `
    const { parentPort, workerData } = require("node:worker_threads");
    const { Policy } = require(${JSON.stringify(DIST)});
    parentPort.postMessage(Policy.fromYaml(workerData).decide("slack", "send_message", { tier: "high" }));`;
  const policy = new imported.Policy();
  const workers = [1, 2, 3].map(
    () => new Worker(source, { eval: true, workerData: policy.source }),
  );
  for (const [decision] of await Promise.all(workers.map((worker) => once(worker, "message")))) {
    assert.deepEqual(decision, policy.decide("slack", "send_message", { tier: "high" }));
  }
});

test("a panic becomes an error, and its message is not shown", () => {
  const source = `
    const { addon, guarded } = require("./native.js");
    require("node:assert").ok(addon.panicWith, "this test needs the debug build: run npm test");
    try { guarded(() => addon.panicWith("private")); } catch (error) { console.log(error); }`;
  const { status, stdout, stderr } = node(["--eval", source], { cwd: DIST });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /code: 'INTERNAL_ERROR'/);
  assert.doesNotMatch(stdout + stderr, /private/);
});

test("every function of the addon catches panics", () => {
  for (const name of ["lib", "contract", "guardrail", "policy", "run"]) {
    const source = readFileSync(join(ROOT, `bindings/node/native/${name}.rs`), "utf8");
    assert.doesNotMatch(source, /#\[napi(?!\(catch_unwind)/, name);
  }
});

test("the command has the three exit statuses, and passes a long stream whole", (t) => {
  const cwd = emptyFolder(t);
  const command = (args, input) => node([join(DIST, "command.js"), ...args], { cwd, input });
  assert.equal(command(["check", "missing.yaml"]).status, 2);
  assert.equal(command(["init"]).status, 0);
  const pipeline = "entry_point: a\nnodes: [{id: a, type: toolkit, tool: send_message}]";
  writeFileSync(join(cwd, "notify.yaml"), pipeline);
  const { status, stdout } = command(["check", "--format", "json"]);
  assert.deepEqual([status, JSON.parse(stdout).files], [1, 1]);
  const prose = "plain text\n".repeat(50_000);
  assert.equal(command(["scan"], prose + KEY).stdout, prose + MASKED);
});

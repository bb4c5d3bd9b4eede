// The manual's page and the example tool, run as they are written.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as elitea from "elitea-policy";
import { KEY, MASKED, ROOT } from "./support.mjs";

const page = readFileSync(join(ROOT, "docs/node.md"), "utf8");
const node = (args, options) => spawnSync(process.execPath, args, { encoding: "utf8", ...options });

const HOST = `
  import { deepStrictEqual } from "node:assert";
  const call = { id: "c1", name: "send_message", arguments: { message: "It is out." } };
  const replies = [{ toolCalls: [call] }, { text: "Done." }];
  const callModel = async () => replies.shift();
  const askAPerson = async () => "approve";
  const execute = async () => ({ ok: true });
`;

for (const [index, [, code]] of [...page.matchAll(/^```js\n(.*?)^```/gms)].entries()) {
  test(`example ${index + 1} of docs/node.md`, () => {
    const asserting = code.replace(/^(.*); \/\/ => (.*)$/gm, "deepStrictEqual($1, $2);");
    assert.notEqual(asserting, code);
    const { status, stderr } = node(["--input-type=module"], {
      cwd: ROOT,
      input: HOST + asserting,
    });
    assert.equal(status, 0, stderr);
  });
}

test("docs/node.md names every function, and every method of a policy", () => {
  const functions = Object.keys(elitea).filter((name) => /^[a-z]/.test(name));
  for (const name of [...functions, ...Object.getOwnPropertyNames(elitea.Policy.prototype)]) {
    const isPlumbing = ["constructor", "default", "module.exports"].includes(name);
    assert.ok(isPlumbing || page.includes(`\`${name}\``), name);
  }
});

test("the example tool lints and masks", () => {
  const cwd = join(ROOT, "examples/node-tool");
  assert.equal(node(["tool.mjs", "lint", "agents"], { cwd }).stdout, "checked: 1, findings: 0\n");
  assert.equal(node(["tool.mjs", "lint", "missing"], { cwd }).status, 2);
  assert.equal(node(["tool.mjs", "mask"], { cwd, input: `🦊 ${KEY}` }).stdout, `🦊 ${MASKED}`);
});

// The messages and replies of testdata/conversations.yaml, and those that only JavaScript has.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { KEY, MASKED, policyOf, ROOT, refusal, secrets } from "./support.mjs";

const CASES = parse(readFileSync(join(ROOT, "testdata/conversations.yaml"), "utf8"));
const policy = policyOf({ guardrails: [secrets("input"), secrets("output")] });
const start = () => policy.startRun({ tier: "low", runId: "r1" });
const filled = (value, secret) =>
  JSON.parse(JSON.stringify(value).replaceAll("SECRET", secret).replaceAll("KEPT", KEY));

function each(section, check) {
  for (const [name, value] of Object.entries(CASES[section])) {
    test(`${section}: ${name}`, () => check(value));
  }
}

function replied(reply) {
  const run = start();
  return run.afterModel(run.beforeModel("m", "", []), reply);
}

each("messages", (messages) => {
  const given = filled(messages, KEY);
  assert.deepEqual(start().beforeModel("m", "", given).messages, filled(messages, MASKED));
  assert.deepEqual(given, filled(messages, KEY));
});

each("tool results", (messages) => {
  const detectors = [{ type: "secrets", action: "mask", content: "tool_results" }];
  const guardrails = [{ name: "results", guardrail: { stage: "input", detectors } }];
  const run = policyOf({ guardrails }).startRun({ tier: "low", runId: "r1" });
  const turn = run.beforeModel("m", "", filled(messages, KEY));
  assert.deepEqual(turn.messages, filled(messages, MASKED));
});

each("unreadable messages", (given) => {
  const work = () => start().beforeModel("m", "", [filled(given, KEY)]);
  const { message } = refusal("INPUT_INVALID", work);
  assert.ok(message.startsWith("messages[0]: ") && !message.includes(KEY), message);
});

each("replies", ([given, ...expected]) => {
  const reply = replied(filled(given, KEY));
  const args = reply.toolCalls.map((call) => call.arguments);
  assert.deepEqual([reply.text, args], filled(expected, MASKED));
  assert.ok(!JSON.stringify(reply).includes(KEY));
});

each("unreadable replies", (given) => {
  assert.ok(!refusal("INPUT_INVALID", () => replied(filled(given, KEY))).message.includes(KEY));
});

test("values keep their types, and the rest is the caller's own", () => {
  const call = (env) => ({
    id: "c1",
    name: "f",
    arguments: { n: 2n ** 70n, at: new Date(0), env },
  });
  const conversation = (secret) => [
    { role: "user", content: "half \ud83d" },
    { role: "user", content: [{ type: "image", image: Uint8Array.of(1) }, secret] },
    { role: "assistant", toolCalls: [call(secret)] },
  ];
  const messages = conversation(KEY);
  const turn = start().beforeModel("m", `Use ${KEY}`, messages);
  assert.deepEqual(turn.messages, conversation(MASKED));
  assert.equal(turn.messages[0], messages[0]);
  assert.ok(turn.system.endsWith(`Use ${MASKED}`));

  const { message } = replied({ text: KEY, toolCalls: [call(KEY)] });
  assert.deepEqual(message, { role: "assistant", content: MASKED, toolCalls: [call(MASKED)] });
});

test("a value that could hide text is refused", () => {
  for (const hidden of [{ notes: new Set([KEY]) }, { "\ud83d": KEY }]) {
    const messages = [{ role: "user", ...hidden }];
    refusal("INPUT_INVALID", () => start().beforeModel("m", "", messages));
  }
});

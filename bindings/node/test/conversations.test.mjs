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

each("turns with a result", (messages) => {
  const tiers = { medium: { read_then_act: true } };
  const run = policyOf({ tiers }).startRun({ tier: "medium", runId: "r1" });
  run.beforeModel("m", "", [{ role: "user", content: "Look it up" }, ...messages]);
  assert.equal(run.beforeTool("c", "slack", "send_message", {}).kind, "pause");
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
  class Block {
    type = "text";
    get text() {
      return KEY;
    }
  }
  const blocks = [new Block(), Buffer.from(KEY)].map((block) => ({ content: [block] }));
  for (const hidden of [{ notes: new Set([KEY]) }, { "\ud83d": KEY }, ...blocks]) {
    const messages = [{ role: "user", ...hidden }];
    refusal("INPUT_INVALID", () => start().beforeModel("m", "", messages));
  }
});

test("a mask leaves alone the arguments that JSON cannot hold", () => {
  const args = (key) => ({ amount: Infinity, file: Buffer.of(1), key });
  const reply = replied({ toolCalls: [{ id: "c", name: "f", arguments: args(KEY) }] });
  assert.deepEqual(reply.toolCalls[0].arguments, args(MASKED));
});

test("a reply can be any object", () => {
  class Answer {
    headers = new Map();
    get toolCalls() {
      return [{ id: "c", name: "f", arguments: { key: KEY } }];
    }
  }
  assert.deepEqual(replied(new Answer()).toolCalls[0].arguments, { key: MASKED });
});

test("the list of messages has 128 levels", () => {
  const nested = (levels) => (levels === 0 ? "a" : [nested(levels - 1)]);
  const read = (levels) => start().beforeModel("m", "", [{ role: "user", a: nested(levels - 2) }]);
  assert.equal(read(128).messages.length, 1);
  refusal("INPUT_INVALID", () => read(129));
});

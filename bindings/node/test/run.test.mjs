import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { OutputContract, Policy, PolicyError, verifyRecords } from "elitea-policy";
import { KEY, MASKED, policyOf, ROOT, refusal, secrets } from "./support.mjs";

const guarded = policyOf({ guardrails: [secrets("input"), secrets("output")] });
const start = (options, policy = guarded) =>
  policy.startRun({ tier: "high", runId: "r1", ...options });
const HELLO = Object.freeze({ message: "Hello", channel: 2n ** 70n });
const pause = (agent, args = HELLO) => agent.beforeTool("c1", "slack", "send_message", args);

test("tools are any values, and a suspended one is left out", () => {
  const tools = [{ toolkit: "slack", name: "a" }, { toolkit: "jira", name: "a", run() {} }, "own"];
  const run = start({ suspendedToolkitTypes: ["slack"] });
  const offered = run.beforeModel("m", "", [], tools).tools;
  assert.ok(offered.length === 2 && offered[0] === tools[1] && offered[1] === tools[2]);
  assert.equal(pause(run).error.code, "execution_suspended");
  run.setSuspendedToolkitTypes([]);
  assert.equal(pause(run).kind, "pause");
});

test("an approval outlives a restart, holds for one call and is used once", () => {
  const first = start();
  const { pauseId } = pause(first);
  const run = guarded.restoreRun(JSON.stringify(first));
  assert.deepEqual(
    run.pending.map((pause) => pause.pauseId),
    [pauseId],
  );
  const other = { ...HELLO, channel: HELLO.channel + 1n };
  refusal("ARGUMENT_DIGEST_MISMATCH", () => run.resume(pauseId, "approve", other));

  const step = run.resume(pauseId, "approve", HELLO);
  assert.deepEqual(step.arguments, { ...HELLO, message: "Hello\n\nGenerated with Elitea AI" });
  refusal("PAUSE_ALREADY_DECIDED", () => run.resume(pauseId, "approve", HELLO));
  assert.match(run.afterTool(step, { ok: true }, { cost: 0.1 }), /\{"ok":true\}/);
  assert.deepEqual([run.id, run.tier, run.used.spend], ["r1", "high", 0.1]);
  const records = JSON.parse(JSON.stringify(run.takeRecords()));
  assert.deepEqual([records.at(-1).hash, run.records], [run.chainHead, []]);
  verifyRecords("r1", records);
  assert.throws(() => verifyRecords("r1", records.slice(1)), PolicyError);
});

test("a person can edit or reject, and sees no secret", () => {
  const run = start();
  const text = `{"message": "${KEY}", "n": 1.50}`;
  const paused = pause(run, text);
  assert.equal(JSON.parse(paused.arguments).message, MASKED);
  const edited = run.resume(paused.pauseId, { action: "edit", patch: { message: "Hi" } }, text);
  assert.match(edited.arguments, /^\{"message":"Hi.*"n":1\.50\}$/);

  const rejected = run.resume(pause(run).pauseId, { action: "reject", text: "\\ud83d \ud83d" });
  assert.ok(rejected.message.endsWith("\\ud83d \ufffd"), rejected.message);
  assert.ok(rejected.kind === "refuse" && rejected.error instanceof PolicyError);
  refusal("INPUT_INVALID", () => run.afterTool(rejected, "sent"));
  refusal("INPUT_INVALID", () => run.resume(pause(run).pauseId, true, HELLO));
});

test("of two copies of a saved run, only the one with the claim goes on", async () => {
  const run = start();
  const { pauseId, argumentDigest } = pause(run);
  const claimed = new Set();
  const claim = async (wanted) => {
    assert.deepEqual(wanted, { runId: "r1", pauseId, argumentDigest, editedDigest: null });
    return !claimed.has(pauseId) && claimed.add(pauseId).has(pauseId);
  };
  const copies = [1, 2].map(() => guarded.restoreRun(run.toJson()));
  const resume = (copy) => copy.resumeClaiming(pauseId, "approve", HELLO, claim);
  const [won, lost] = await Promise.allSettled(copies.map(resume));
  assert.deepEqual([won.value.kind, lost.reason.code], ["proceed", "PAUSE_ALREADY_DECIDED"]);
  const unclear = copies[1].resumeClaiming(pauseId, "approve", HELLO, () => null);
  await assert.rejects(unclear, { code: "INPUT_INVALID" });
  assert.deepEqual(
    copies.map(({ pending }) => pending.length),
    [0, 1],
  );
});

test("a model's bad arguments are refused, and a result that is not JSON still arrives", () => {
  for (const args of [JSON.parse('{"n": 1e999}'), { s: "\ud83e" }, "{"]) {
    assert.equal(pause(start(), args).error.code, "ARGUMENTS_INVALID");
  }
  const run = start();
  const step = run.beforeTool("c1", "github", "get_issue", {});
  refusal("INPUT_INVALID", () => run.afterTool(step, Promise.resolve("late")));
  const result = run.afterTool(step, new Map([["ids", new Set([1, Number.NaN])]]));
  assert.ok(result.includes('{"ids":[1,"NaN"]}'), result);
});

test("a nested agent has the same methods, the root's tier and its own contract", () => {
  const outputContract = new OutputContract({ type: "format", format: "json" });
  const run = start({ name: "triage" });
  const child = run.delegate("notifier", { outputContract });
  assert.deepEqual(pause(child).callers, ["triage", "notifier"]);
  const restored = guarded.restoreRun(run.toJson()).agent(child.index);
  assert.deepEqual(
    restored.finish("no").retryMessages.map(({ role }) => role),
    ["assistant", "user"],
  );
  assert.equal(restored.finish("{}").kind, "done");
  assert.equal(child.guardrail("output", "m").check(KEY).text, MASKED);
});

test("a bad charge changes nothing, and an Error is a failed result", () => {
  const run = start({ runCaps: { maxToolCalls: 1 } });
  const read = () => run.beforeTool("c1", "github", "get_issue", {});
  const step = read();
  for (const cost of [-1, Number.NaN, Number.POSITIVE_INFINITY]) {
    refusal("INPUT_INVALID", () => run.afterTool(step, "", { cost }));
  }
  // Test runners and sandboxes make errors that are no instance of our `Error`.
  assert.match(run.afterTool(step, runInNewContext('Error("no such issue")')), /no such issue/);
  assert.deepEqual([run.used.spend, run.failureStreak.failures], [0, 1]);
  assert.deepEqual([read().error.code, run.stopped.code], ["CAP_REACHED", "CAP_REACHED"]);
});

test("the host can report a failed call, a spend total and a stop", () => {
  const run = start();
  const turn = run.beforeModel("m", "", []);
  run.modelFailed(turn);
  refusal("RUN_INVALID", () => run.afterModel(turn, "late"));
  run.observeSpend("0.25");
  assert.equal(run.used.spend, 0.25);
  run.stop(new PolicyError("execution_suspended", "stopped", { details: { scope: "agent" } }));
  assert.equal(refusal("execution_suspended", () => run.finish("")).details.scope, "agent");
});

test("a run that Rust saved in version 1 goes on here", (t) => {
  const saved = readFileSync(
    join(ROOT, "crates/elitea-policy/tests/engine/run/saved-v1.json"),
    "utf8",
  );
  t.mock.method(Date, "now", () => Date.parse(JSON.parse(saved).meter.started_at));
  const run = new Policy().restoreRun(saved);
  const step = run.resume(run.pending[0].pauseId, "approve", { to: "a@example.test", n: 1 });
  run.afterTool(step, "sent");
  assert.equal(run.used.tool_calls, 3);
  verifyRecords(run.id, run.records);
});

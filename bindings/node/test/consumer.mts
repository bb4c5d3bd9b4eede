// Compiled by types.test.mjs, never run.

import { Guardrail, OutputContract, Policy, PolicyError, type Tier } from "elitea-policy";

const policy = Policy.load(new URL("elitea-policy.yaml", import.meta.url));
const { effect, approvalRule } = policy.decide("slack", "send_message", { tier: "high" });
effect satisfies "allow" | "require_approval" | "deny";
if (approvalRule?.source === "policy") approvalRule.risk_tier satisfies Tier;
// @ts-expect-error The tier is always explicit.
policy.decide("slack", "send_message", {});
// @ts-expect-error There is no such tier.
policy.decide("slack", "send_message", { tier: "severe" });

const guardrail = new Guardrail({
  guardrail: { stage: "output", detectors: [{ type: "secrets", action: "mask" }] },
});
new ReadableStream<string>().pipeThrough(guardrail.transformStream());
// @ts-expect-error An `http` detector needs its `url`.
new Guardrail({ guardrail: { stage: "input", detectors: [{ type: "http", action: "flag" }] } });

const validation = new OutputContract({ type: "format", format: "json" }).validate("{}");
if (!validation.valid) validation.keyword satisfies string;

const run = policy.startRun({ tier: "high", runId: "r1" });
const turn = run.beforeModel("m", "", [{ role: "user", content: "Hi" }], [{ name: "a", cost: 1 }]);
turn.tools[0]?.cost satisfies number | undefined;
const reply = run.afterModel(turn, { toolCalls: [{ id: "c1", name: "a", arguments: "{}" }] });
reply.toolCalls[0]?.arguments satisfies string | undefined;

const args = { amount: 5n };
let step = run.delegate("child").beforeTool("c1", "billing", "refund", args);
// @ts-expect-error Only a step that proceeds has a result.
run.afterTool(step, "done");
if (step.kind === "pause") step = run.resume(step.pauseId, "approve", args);
if (step.kind === "proceed") step.arguments.amount satisfies bigint;
if (step.kind === "refuse") step.error satisfies PolicyError;

run.stop(new PolicyError("cancelled", "a person stopped the run"));

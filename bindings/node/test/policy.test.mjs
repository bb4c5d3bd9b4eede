import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import * as elitea from "elitea-policy";
import { emptyFolder, policyOf, refusal, seeded } from "./support.mjs";

const { Policy, PolicyError, OutputContract } = elitea;

const BILLING = policyOf({
  toolkits: { billing: { type: "mcp", tools: { refund: "payment" } } },
  rules: [
    {
      name: "large-refunds",
      match: { toolkit: "billing", tool: "refund" },
      effect: "require_approval",
      unless: { required: ["amount"], properties: { amount: { type: "number", maximum: 500 } } },
    },
  ],
});

const NOTIFY = `entry_point: post
nodes:
  - {id: post, type: toolkit, toolkit_name: ops-chat, tool: send_message}
`;

test("a decision names its rule, and cannot be changed for the next caller", () => {
  const decision = new Policy().decide("slack", "send_message", { tier: "high" });
  assert.deepEqual(decision, {
    effect: "require_approval",
    category: "external_send",
    approvalRule: { source: "policy", risk_tier: "high", category: "external_send" },
    observed: [],
  });
  assert.throws(() => Object.assign(decision, { effect: "allow" }), TypeError);
  assert.throws(() => Object.assign(decision.approvalRule, { source: "rule" }), TypeError);
});

test("remembered decisions are the engine's, also once the memory has overflowed", () => {
  const [policy, pick, tools] = [new Policy(), seeded(1), elitea.builtinTools().slice(0, 60)];
  for (let invented = 0; invented < 4090; invented++) {
    policy.decide("github", `invented_${invented}`, { tier: "low" });
  }
  for (let round = 0; round < 2000; round++) {
    const { toolkitType, name } = tools[pick(tools.length)];
    const options = {
      tier: ["low", "medium", "high", "critical"][pick(4)],
      afterRead: pick(2) === 0,
      hostRequiresApproval: pick(4) === 0,
      direct: pick(4) === 0,
    };
    const { decision } = policy.explain(toolkitType, name, options);
    assert.deepEqual(policy.decide(toolkitType, name, options), decision);
  }
});

test("only readable arguments satisfy an `unless`", () => {
  const effect = (args) =>
    BILLING.decide("billing", "refund", { tier: "low", arguments: args }).effect;
  for (const args of [{ amount: 5 }, { amount: 5n }, '{"amount": 5}']) {
    assert.equal(effect(args), "allow");
  }
  const unreadable = [{ amount: 5, x: Number.NaN }, '{"amount": 5, "x": "\ud83d"}', "{", undefined];
  for (const args of [{ amount: 10n ** 30n }, ...unreadable]) {
    assert.equal(effect(args), "require_approval");
  }
});

test("a call of the wrong shape is an error, never a default", () => {
  const policy = new Policy();
  for (const options of [undefined, null, {}, "high", { tier: "HIGH" }]) {
    refusal("TIER_INVALID", () => policy.decide("slack", "send_message", options));
  }
  for (const work of [
    () => policy.decide("slack", "send_message", { tier: "low", after_read: true }),
    () => policy.decide("slack", undefined, { tier: "low" }),
    () => policy.decide("slack", "x", { tier: "low", toolkitName: 7 }),
    () => policy.decide("slack", "x", { tier: "low", pinned: "harmless" }),
    () => policy.guardrail(),
    () => policy.guardrail("output", { projectId: Number.NaN }),
    () => policy.diff(),
    () => policy.startRun({ tier: "low" }),
    () => policy.startRun({ tier: "low", runId: "r1" }).agent(Number.NaN),
    () => elitea.grounding("a", { sources: -1 }),
    () => elitea.grounding("a", 4),
    () => policy.lint(new Map([["notify.yaml", NOTIFY]])),
    () => policy.guardrail("output").check("", { toolResult: true }),
    () => new Policy("elitea-policy.yaml"),
    () => Policy.fromYaml(Buffer.from("version: 1")),
  ]) {
    refusal("INPUT_INVALID", work);
  }
  const typo = refusal("INPUT_INVALID", () => policy.guardrail("output", { projectID: 7 }));
  assert.match(typo.message, /did you mean `projectId`/);
});

test("a policy loads from a path or a URL, and a fault has its place", (t) => {
  const file = join(emptyFolder(t), "elitea-policy.yaml");
  refusal("FILE_UNREADABLE", () => Policy.load(file));
  writeFileSync(file, "\ufeff# mine\r\nversion: 1\r\n");
  assert.equal(Policy.load(pathToFileURL(file)).digest, new Policy().digest);
  assert.equal(Policy.load(file).settings.version, 1);
  assert.match(inspect(Policy.load(file)), /^Policy \{ digest: 'sha256:/);

  writeFileSync(file, "version: 1\ntier: {}\n");
  const error = refusal("POLICY_INVALID", () => Policy.load(file));
  assert.deepEqual(error.details, { file, line: 2, column: 1 });
  assert.match(error.stack, /^PolicyError: .*did you mean `tiers`/);
  assert.deepEqual(PolicyError.fromJSON(JSON.parse(JSON.stringify(error))), error);
});

test("pipelines are linted, checked and drawn", (t) => {
  const policy = policyOf({
    tiers: { high: { require_hitl: true } },
    agents: [{ files: "risky/**", tier: "high" }],
  });
  assert.deepEqual(
    [policy.requiresHitl("high"), policy.tierOfFile("risky/a.yaml")],
    [true, "high"],
  );
  const files = { "risky/notify.yaml": NOTIFY };
  const [finding] = policy.lint(files).findings;
  assert.deepEqual(
    [finding.code, finding.line, finding.path],
    ["PIPELINE_HITL_REQUIRED", 3, ["post"]],
  );
  assert.ok(elitea.lintRules().some(({ code }) => code === finding.code));
  assert.match(policy.graph(files, "risky/notify.yaml")[0].mermaid, /flowchart/);
  assert.equal(policy.checkPipeline({ yaml: NOTIFY, tier: "low" })[0].severity, "warning");
  refusal(finding.code, () => policy.admitPipeline({ yaml: NOTIFY, tier: "high" }));

  const folder = emptyFolder(t);
  writeFileSync(join(folder, "elitea-policy.yaml"), policy.source);
  writeFileSync(join(folder, "notify.yaml"), NOTIFY);
  const report = elitea.checkPaths(folder, { tier: "high" });
  assert.equal(report.files, 1);
  assert.ok(report.findings.some(({ code }) => code === finding.code));
});

test("the other questions to a policy", () => {
  const policy = policyOf({
    preamble: "Answer in English.",
    prices: { models: { m: { input_per_million: 2, output_per_million: 10 } } },
    rate_limits: [{ name: "all", rate_limit: { requests_per_min: 1 } }],
  });
  assert.equal(policy.modelCost("m", { inputTokens: 1e6, outputTokens: 1e5 }), 3);
  assert.equal(policy.modelCost("other", {}), null);
  assert.equal(policy.runCaps("high", { max_tool_calls: 3 }).max_tool_calls, 3);
  refusal("RUN_CAP_ABOVE_TIER", () => policy.runCaps("high", { max_tool_calls: 500 }));
  assert.match(policy.systemPrompt("Be brief."), /Answer in English\.\s+Be brief\.$/);
  assert.equal(BILLING.tool("billing", "refund").categorySource, "policy");
  assert.equal(BILLING.diff(new Policy()).loosens, true);
  assert.equal(elitea.policySchema().type, "object");
  assert.equal(policy.ceilings({ projectId: 7 }).ordered[0].limit, 1);

  const throttle = policy.throttle();
  throttle.giveBack(throttle.admit({ projectId: 7 }));
  assert.equal(throttle.admit({ projectId: 7 }).ceilings.length, 1);
});

test("the rules of the services that no case in testdata reaches", () => {
  const first = elitea.revisePreamble(null, "Be kind.");
  assert.equal(elitea.revisePreamble(first, "Be kind."), null);
  assert.equal(elitea.verifyPreamble(first, first), "Be kind.");
  assert.equal(elitea.classifyAddress("10.0.0.1"), "private");
  assert.equal(
    elitea.may({ user_id: 1, role: "worker", project_id: 7 }, "approvals.decide", 7),
    false,
  );
  const stopped = [{ id: 1, scope: "toolkit_type", toolkit_type: "slack" }];
  assert.deepEqual(elitea.suspendedToolkitTypes(stopped), ["slack"]);
  const failure = { tool: "search", failed: true };
  assert.equal(elitea.longestStreak("r1", [failure, failure]).failures, 2);
  const trip = new Policy().judgeBreaker("low", { latest_runs_failed: Array(20).fill(true) });
  assert.deepEqual(
    [1, 50].map((agents) => new Policy().isStorm(Array(agents).fill(trip))),
    [false, true],
  );
  const unattended = { origin: "schedule", onApprovalRequired: "skip", hasOwner: true };
  assert.equal(elitea.handlePause(unattended), "skip");
});

test("a contract says what is wrong, and how to ask a provider", () => {
  const schema = {
    type: "object",
    properties: { score: { type: "integer" } },
    required: ["score"],
    additionalProperties: false,
  };
  const contract = new OutputContract({ type: "json_schema", schema });
  assert.equal(contract.validate('{"score": 7}').valid, true);
  const violation = contract.validate('{"score": "high"}');
  assert.deepEqual([violation.keyword, violation.path], ["type", "/score"]);
  assert.match(contract.retryMessage('{"score": "high"}'), /\/score/);
  assert.equal(contract.strict, true);
  assert.equal(contract.responseFormat("openai").type, "json_schema");
  refusal("INPUT_INVALID", () => contract.validate({ score: 7 }));
  refusal("OUTPUT_CONTRACT_INVALID", () => new OutputContract({ type: "regex", pattern: "(?=a)" }));
});

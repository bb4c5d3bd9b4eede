// The approval decision, beside Cedar with a preparsed policy and only the two entities it needs.
// needs: node-package

import { readFileSync } from "node:fs";
import cedar from "@cedar-policy/cedar-wasm/nodejs";
import { bestNs, INPUTS, OURS, report } from "./_harness.mjs";

const { Policy } = await import(process.env.BENCH_NODE_PACKAGE);

const read = (name) => readFileSync(new URL(name, INPUTS), "utf8");
const workload = JSON.parse(read("decisions.json"));
const requests = workload.requests.map(([index, tier]) => ({ ...workload.tools[index], tier }));

function measure(inputs, needsApproval) {
  const count = () => inputs.reduce((sum, input) => sum + needsApproval(input), 0);
  return { ns: bestNs(count) / inputs.length, answer: inputs.map(needsApproval) };
}

cedar.preparsePolicySet("approvals", { staticPolicies: read("decisions.cedar") });
const cedarCalls = requests.map(({ toolkit, name, category, sensitive, tier }) => {
  const principal = { type: "Tier", id: tier };
  const resource = { type: "Tool", id: `${toolkit}/${name}` };
  const entities = [
    { uid: principal, attrs: workload.policy.tiers[tier], parents: [] },
    { uid: resource, attrs: { category, sensitive }, parents: [] },
  ];
  const action = { type: "Action", id: "call" };
  return { principal, action, resource, entities, context: {}, preparsedPolicySetId: "approvals" };
});
const peer = measure(
  cedarCalls,
  (call) => cedar.statefulIsAuthorized(call).response.decision === "deny",
);

const policy = Policy.fromYaml(JSON.stringify(workload.policy));
// The package remembers a decision on names alone. One with arguments always reaches the engine.
for (const [row, args] of [
  ["Approval decision, Node", undefined],
  ["Approval decision with arguments, Node", '{"id": 7}'],
]) {
  const { ns, answer } = measure(
    requests,
    ({ toolkit, name, tier }) =>
      policy.decide(toolkit, name, { tier, arguments: args }).effect === "require_approval",
  );
  report(row, OURS, ns, { answer });
  report(row, "cedar-wasm", peer.ns, { answer: peer.answer, target: "20x" });
}

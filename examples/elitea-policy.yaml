# yaml-language-server: $schema=../contracts/policy-v1.schema.json
# The policy of a web shop's support desk.
version: 1

agents:
  - {files: "support-desk/**", tier: high}
  - {files: "support-desk/pipelines/payments/**", tier: critical}

tiers:
  high:
    require_hitl: true
    run_caps: {max_tool_calls: 80, max_spend: 2}
  critical:
    approval: [delete, external_send, payment, code_execution]
    require_hitl: true
    run_caps: {max_tool_calls: 20, max_spend: 0.5}

toolkits:
  tickets: {type: jira}
  handbook: {type: confluence}
  ops-chat: {type: slack}
  customer-mail: {type: yagmail}
  billing: {type: mcp, tools: {get_invoice: read, refund: payment}}

sensitive_tools:
  tickets: [set_issue_status]

rules:
  # A person can approve a refund of up to 500. A larger one goes to the finance team by hand.
  - name: large-refunds
    match: {toolkit: billing, tool: refund}
    effect: deny
    unless: {required: [amount], properties: {amount: {type: number, maximum: 500}}}

guardrails:
  - name: secrets-in
    guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}
  - name: secrets-out
    guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}

ignore:
  - files: support-desk/pipelines/payments/refund.pipeline.md
    code: SEND_AFTER_REJECTION
    reason: it tells the support team, in a fixed text, that a refund was declined
  - files: "*/elitea-policy.yaml"
    code: POLICY_NOT_APPLIED
    reason: the other examples are programs that load a policy of their own

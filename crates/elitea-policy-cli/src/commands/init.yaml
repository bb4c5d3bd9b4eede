# What the AI agents in this folder may do. Try it:
#   elitea-policy check
#   elitea-policy decide slack send_message --tier high
version: 1

# No agent file holds its risk tier, so it is set here. Globs start from this folder, and the
# highest match wins: to put a folder at a lower tier, narrow the first entry.
agents:
  - {files: "**", tier: high}
  # - {files: "agents/payments/**", tier: critical}

tiers:
  high:
    # Tool categories that wait for a person.
    approval: [delete, external_send, payment]
    # A pipeline needs an approval on every path to a send or a payment.
    require_hitl: true
    # run_caps: {max_tool_calls: 80, max_spend: 5}
  # Tiers do not inherit: repeat here whatever you add above.
  critical:
    approval: [delete, external_send, payment, code_execution]
    require_hitl: true

# Keys, tokens and passwords are masked on the way to a model and on the way back.
guardrails:
  - name: secrets-in
    guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}
  - name: secrets-out
    guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}

# What your toolkit names mean. A tool that is not built in and not listed counts as `write`.
# toolkits:
#   ops-chat: {type: slack}
#   billing: {type: mcp, tools: {refund: payment, get_invoice: read}}

# Rules only ever tighten. `unless` is a JSON Schema over the call's arguments.
# rules:
#   - name: large-refunds
#     match: {toolkit: billing, tool: refund}
#     effect: deny
#     unless: {required: [amount], properties: {amount: {type: number, maximum: 500}}}

# Findings that you accept. Nothing in an agent's own file can silence one.
# ignore:
#   - {files: "agents/drafts/**", code: UNREACHABLE_NODE, reason: work in progress}

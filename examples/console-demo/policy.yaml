version: 1
max_wall_seconds: 3600
tiers:
  low:
    run_caps: {max_tool_calls: 8}
  high:
    run_caps: {max_tool_calls: 40, max_spend: 2}
toolkits:
  billing: {type: mcp, tools: {refund: payment, get_invoice: read}}
guardrails:
  - {name: no-secrets, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}
prices:
  models: {scripted: {input_per_million: 2.5, output_per_million: 10}}

version: 1

tiers:
  high:
    run_caps: {max_tool_calls: 10}

toolkits:
  billing: {type: mcp, tools: {get_invoice: read, refund: payment}}

guardrails:
  - {name: secrets-in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: secrets-out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}

version: 1
tiers:
  high: {require_hitl: true}
agents:
  - {files: "agents/**", tier: high}
guardrails:
  - name: no-secrets
    guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}

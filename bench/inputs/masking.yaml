version: 1
guardrails:
  - {name: in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}

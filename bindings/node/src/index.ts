// One CommonJS build serves `import` and `require`, so both see the same classes.

export type * from "./agent.js";
export { Agent } from "./agent.js";
export type * from "./arguments.js";
export { argumentDigest, canonicalArguments } from "./arguments.js";
export type * from "./audit.js";
export { appendAudit, verifyAudit } from "./audit.js";
export type * from "./breaker.js";
export { longestStreak } from "./breaker.js";
export type * from "./classifier.js";
export type * from "./contract.js";
export { OutputContract } from "./contract.js";
export type * from "./conversation.js";
export type * from "./decision.js";
export type * from "./detectors.js";
export type * from "./errors.js";
export { PolicyError } from "./errors.js";
export type * from "./files.js";
export { builtinTools, checkPaths, lintRules, policySchema } from "./files.js";
export type * from "./guardrail.js";
export { Guardrail, maskSecrets } from "./guardrail.js";
export type * from "./json.js";
export { Policy } from "./policy.js";
export type * from "./run.js";
export { handlePause, Run, verifyRecords } from "./run.js";
export type * from "./step.js";
export { GuardrailStream } from "./stream.js";
export type * from "./suspension.js";
export {
  authorizeSuspension,
  may,
  resumeStep,
  suspendedToolkitTypes,
} from "./suspension.js";
export type * from "./terms.js";
export type * from "./text.js";
export {
  checkPattern,
  envelope,
  grounding,
  revisePreamble,
  verifyPreamble,
} from "./text.js";
export type * from "./traffic.js";
export { classifyAddress, Throttle } from "./traffic.js";

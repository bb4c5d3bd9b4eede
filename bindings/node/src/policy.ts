import { type Arguments, argumentText, type SameKind, sameKind } from "./arguments.js";
import type { Activity, BreakerLimits, BreakerOverrides, Trip } from "./breaker.js";
import {
  type DecideOptions,
  Decider,
  type Decision,
  type Explanation,
  readableArguments,
  type Tool,
  type ToolOptions,
} from "./decision.js";
import type { Stage } from "./detectors.js";
import { invalidInput, requireText } from "./errors.js";
import {
  type Chart,
  type Diff,
  type PipelineFinding,
  type PipelineSpec,
  pathText,
  type Report,
  sourceList,
  type TestReport,
} from "./files.js";
import { Guardrail, Selected } from "./guardrail.js";
import type { JsonObject } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";
import { Run, type RunOptions } from "./run.js";
import type { Suspension } from "./suspension.js";
import type {
  AuthorCaps,
  Caller,
  Citations,
  DisclosureSettings,
  RunCaps,
  Tier,
  Usage,
} from "./terms.js";
import { type Ceiling, type EgressOptions, Throttle } from "./traffic.js";
import { call, DEFAULT_POLICY, fromWire, now, submit, toWire, withOptions } from "./wire.js";

/** A loaded policy. It never changes, so load it once and share it. */
export class Policy {
  #handle = DEFAULT_POLICY;
  #decider = new Decider(DEFAULT_POLICY);

  /** The built-in defaults. */
  constructor(...nothing: never[]) {
    // Taking a path for the defaults would leave the caller with no policy and no warning.
    if (nothing.length > 0) {
      throw invalidInput("`new Policy()` takes nothing; use `Policy.load` or `Policy.fromYaml`");
    }
  }

  /** @throws `FILE_UNREADABLE`, or `POLICY_INVALID` with `line` and `column` in its `details`. */
  static load(path: string | URL): Policy {
    const file = pathText(path);
    requireText("path", file);
    return Policy.#of(guarded(() => addon.loadPolicy(file)));
  }

  /** Loads a policy from YAML or JSON text, whole or not at all. */
  static fromYaml(text: string): Policy {
    requireText("text", text);
    return Policy.#of(guarded(() => addon.policyFromYaml(text)));
  }

  static #of(handle: Handle<"policy">): Policy {
    const policy = new Policy();
    policy.#handle = handle;
    policy.#decider = new Decider(handle);
    return policy;
  }

  /** The digest of its content. Comments, layout and key order do not change it. */
  get digest(): string {
    return this.#call("digest");
  }

  /** The text that it was loaded from. Send this to a worker thread. */
  get source(): string {
    return this.#call("source");
  }

  /** Every section of the file, with the defaults filled in. */
  get settings(): JsonObject {
    return this.#call("settings");
  }

  /** Decides a tool call. `toolkit` is a name under the policy's `toolkits`, or a built-in type. */
  decide(toolkit: string, tool: string, options: DecideOptions): Decision {
    return this.#decider.decide(toolkit, tool, options);
  }

  /**
   * Starts a run, which applies every control in the right order.
   *
   * @throws `RUN_CAP_ABOVE_TIER`, `OUTPUT_CONTRACT_INVALID` or `RUN_INVALID`.
   */
  startRun(options: RunOptions): Run {
    return Run.start(this.#handle, options);
  }

  /** Continues, under this policy, a run that `toJson` saved in any language. */
  restoreRun(saved: string): Run {
    return Run.restore(this.#handle, saved);
  }

  /** Decides a tool call, and lists every rule that bears on it. */
  explain(toolkit: string, tool: string, options: DecideOptions): Explanation {
    const request = { ...options, toolkit, tool, arguments: readableArguments(options?.arguments) };
    const explanation = fromWire<Explanation>(this.#call("explain", request));
    return { ...explanation, decision: fromWire(explanation.decision) };
  }

  /** What this policy knows about a tool. */
  tool(toolkit: string, tool: string, options: ToolOptions = {}): Tool {
    return fromWire(this.#call("tool", { ...options, toolkit, tool }));
  }

  /** The arguments, with the disclosure marker in the text that the tool sends outside. */
  disclose<A extends Arguments>(
    toolkit: string,
    tool: string,
    args: A,
    options: { runId: string; toolkitName?: string; project?: DisclosureSettings },
  ): SameKind<A> {
    const sent = argumentText(args);
    const { runId, ...rest } = options ?? {};
    requireText("toolkit", toolkit);
    requireText("tool", tool);
    requireText("runId", runId);
    const marked = withOptions(rest, (more) =>
      addon.disclose(this.#handle, toolkit, tool, sent, runId, more),
    );
    return sameKind(marked, sent, args);
  }

  /** The `guardrails` entries of one stage that select this caller. Keep it for many texts. */
  guardrail(stage: Stage | "embeddings", caller: Caller = {}): Guardrail {
    requireText("stage", stage);
    const select = (text: string) => addon.policyGuardrail(this.#handle, stage, text);
    return new Guardrail(new Selected(submit(caller, select)));
  }

  /** The author's instructions after the preambles, as a run would send them. */
  systemPrompt(instructions: string, options: { citations?: Citations } = {}): string {
    return this.#call("system_prompt", { ...options, instructions });
  }

  /**
   * The caps of a run at this tier, lowered by the author's own.
   *
   * @throws `RUN_CAP_ABOVE_TIER` or `RUN_CAP_INVALID`.
   */
  runCaps(tier: Tier, author: AuthorCaps = {}): RunCaps {
    return this.#call("run_caps", { tier, runCaps: toWire(author) });
  }

  /** The dollars that a model call costs, or `null` if the model has no price. */
  modelCost(model: string, usage: Usage): number | null {
    return this.#call("model_cost", { model, usage: toWire(usage) });
  }

  /** Fresh counters for this policy's `rate_limits`. */
  throttle(): Throttle {
    return new Throttle(this.#handle);
  }

  /** The rate limits of a caller in the order of checking, for counters that you keep yourself. */
  ceilings(caller: Caller = {}): { ordered: Ceiling[]; agent_unresolved: boolean } {
    return this.#call("ceilings", { caller: toWire(caller) });
  }

  /** Throws unless `egress_allowlist` admits the connection. Nothing is resolved or called. */
  admitEgress(host: string, options: EgressOptions = {}): void {
    this.#call("admit_egress", { ...options, host });
  }

  /** Whether a pipeline at this tier needs an approval on every path to a send or a payment. */
  requiresHitl(tier: Tier): boolean {
    return this.#call("requires_hitl", { tier });
  }

  /** The tier that `agents` gives to a path from the policy's folder. */
  tierOfFile(path: string): Tier | null {
    return this.#call("tier_of_file", { path });
  }

  /** Checks agent and pipeline files together. `files` maps each name to its text. */
  lint(files: Readonly<Record<string, string>>, options: { tier?: Tier } = {}): Report {
    return this.#call("lint", { ...options, files: sourceList(files) });
  }

  /** Draws each pipeline in the file `name`. The other `files` supply its children. */
  graph(
    files: Readonly<Record<string, string>>,
    name: string,
    options: { tier?: Tier } = {},
  ): Chart[] {
    return this.#call("graph", { ...options, name, files: sourceList(files) });
  }

  /** Every problem of one pipeline, such as a send that no approval guards. */
  checkPipeline(pipeline: PipelineSpec): PipelineFinding[] {
    return this.#call("check_pipeline", { pipeline });
  }

  /** Throws the first error of {@link checkPipeline}, such as `PIPELINE_HITL_REQUIRED`. */
  admitPipeline(pipeline: PipelineSpec): void {
    this.#call("admit_pipeline", { pipeline });
  }

  /** What changes if `next` replaces this policy. */
  diff(next: Policy): Diff {
    if (!(next instanceof Policy)) throw invalidInput("`diff` takes another `Policy`");
    return this.#call("diff", { new: next.source });
  }

  /** Runs the cases of a policy test file, given as YAML or JSON text. */
  test(text: string): TestReport {
    return this.#call("test", { text });
  }

  /** Throws if an active suspension covers the work, and names the widest one. */
  admitWork(
    suspensions: readonly Suspension[],
    work: { projectId?: number; agentId?: number; toolkitType?: string },
  ): void {
    this.#call("admit_work", { suspensions, work: toWire(work) });
  }

  /** The breaker's limits for an agent at this tier, tightened by the agent's own. */
  breakerLimits(tier: Tier, overrides?: BreakerOverrides): BreakerLimits {
    return this.#call("breaker_limits", { tier, overrides });
  }

  /** Throws if an agent's own limits are out of range, or looser than its tier's. */
  checkBreakerOverride(tier: Tier, overrides: BreakerOverrides): void {
    this.#call("check_breaker_override", { tier, overrides });
  }

  /** The first breaker rule that an agent's activity trips. `null` too if the breaker is off. */
  judgeBreaker(tier: Tier, activity: Activity, overrides?: BreakerOverrides): Trip | null {
    return this.#call("judge_breaker", { tier, activity, overrides });
  }

  /** The suspension that stops an agent whose breaker has tripped. */
  tripSuspension(trip: Trip, agent: { projectId: number; agentId: number }): Required<Suspension> {
    return this.#call("trip_suspension", { ...agent, trip, at: now() });
  }

  /** Whether so many agents fail at once that the cause is shared, and failures stop none. */
  isStorm(trips: readonly Trip[]): boolean {
    return this.#call("is_storm", { trips });
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Policy { digest: '${this.digest}' }`;
  }

  #call<T>(operation: string, request?: object): T {
    return call(operation, request, this.#handle);
  }
}

import { Agent, type AgentOptions, callRun } from "./agent.js";
import { PolicyError, requireText, type WireError } from "./errors.js";
import type { JsonObject } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";
import type { Pause, PauseKind } from "./step.js";
import type { AuthorCaps, Citations, DisclosureSettings, Dollars, RunCaps, Tier } from "./terms.js";
import { call, fromWire, toWire, withOptions } from "./wire.js";

/** What started a run. Nobody attends one that a schedule or a webhook started. */
export type Origin = "manual" | "schedule" | "webhook";

/** What an unattended run does when a step needs approval. */
export type OnApprovalRequired = "fail" | "skip" | "notify_and_wait";

/** How a run starts. */
export interface RunOptions extends AgentOptions {
  /** The root agent's risk tier. It holds for every agent that the root calls. */
  tier: Tier;
  /** An id that no other run has. Pause ids derive from it. */
  runId: string;
  /** The root agent's name, first in every path of callers. */
  name?: string;
  /** The author's caps, which can only lower the tier's. */
  runCaps?: AuthorCaps;
  /** The one cap that an override has doubled for this run. */
  doubledCap?: keyof RunCaps;
  /** The caps that a control service froze, in place of the two options above. */
  admittedCaps?: RunCaps;
  citations?: Citations;
  origin?: Origin;
  onApprovalRequired?: OnApprovalRequired;
  /** Whether an unattended run has an owner to notify. */
  hasOwner?: boolean;
  /** Whether the host can pause at all. If not, a gated call is refused. */
  canPause?: boolean;
  suspendedToolkitTypes?: readonly string[];
  /** The project's own disclosure settings. */
  disclosure?: DisclosureSettings;
  /** For the scopes of guardrails, as is `agentId`. */
  projectId?: number;
  agentId?: number;
}

/** What a run has used. `spend` is in dollars. */
export interface Used {
  tool_calls: number;
  model_turns: number;
  records_read: number;
  spend: number;
}

/** One step of a run. It holds digests, never content. */
export interface StepRecord {
  seq: number;
  at: string;
  kind: "model" | "tool" | "approval" | "credential" | "output" | "error";
  name: string;
  status: "ok" | "failed" | "refused" | "paused";
  callers: string[];
  toolkit: string | null;
  call_id: string | null;
  input_digest: string | null;
  output_digest: string | null;
  summary: JsonObject;
  prev_hash: string;
  hash: string;
}

/** Failures of one tool, with no success of that tool between them. */
export interface FailureStreak {
  toolkit: string;
  tool: string;
  failures: number;
}

interface Status {
  id: string;
  tier: Tier;
  caps: RunCaps;
  used: Used;
  stopped: WireError | null;
  chain_head: string;
  failure_streak: FailureStreak | null;
}

const ROOT = 0;

/** One run, which is also its root {@link Agent}. Get one from `policy.startRun`. */
export class Run extends Agent {
  readonly #handle: Handle<"run">;

  private constructor(handle: Handle<"run">) {
    super(handle, ROOT);
    this.#handle = handle;
  }

  /** @internal */
  static start(policy: Handle<"policy">, options: RunOptions): Run {
    const { tier, runId, ...rest } = options ?? {};
    requireText("tier", tier);
    requireText("runId", runId);
    if (rest.runCaps) rest.runCaps = toWire(rest.runCaps);
    return new Run(
      withOptions(rest, (more) => addon.startRun(policy, tier, runId, more, Date.now())),
    );
  }

  /** @internal */
  static restore(policy: Handle<"policy">, saved: string): Run {
    requireText("saved", saved);
    // `JSON.stringify(run)` gives the saved text once more in quotes.
    const text = saved.startsWith('"') ? guarded(() => JSON.parse(saved)) : saved;
    return new Run(guarded(() => addon.restoreRun(policy, text)));
  }

  /** Its `runId`. */
  get id(): string {
    return this.#status.id;
  }

  /** The root agent's tier. */
  get tier(): Tier {
    return this.#status.tier;
  }

  /** The caps that it started with. */
  get caps(): RunCaps {
    return this.#status.caps;
  }

  /** What it has used so far. */
  get used(): Used {
    return this.#status.used;
  }

  /** The error that ended the run, if one has. The end of an unattended wait is one. */
  get stopped(): PolicyError | null {
    const { stopped } = this.#status;
    return stopped && PolicyError.fromJSON(stopped);
  }

  /** The pauses that wait for a person, oldest first, without their arguments. */
  get pending(): Pause<never>[] {
    const pauses = callRun<object[]>(this.#handle, "pending");
    return pauses.map((pause) => fromWire({ kind: "pause", ...pause }));
  }

  /** The step records that have not been taken. They are saved with the run. */
  get records(): StepRecord[] {
    return callRun(this.#handle, "records");
  }

  /** The hash of the newest record. */
  get chainHead(): string {
    return this.#status.chain_head;
  }

  /** The longest streak that any one tool has had, for the circuit breaker. */
  get failureStreak(): FailureStreak | null {
    return this.#status.failure_streak;
  }

  /** The agent with this `index`, which `delegate` gave before the run was saved. */
  agent(index: number): Agent {
    return new Agent(this.#handle, index);
  }

  /** Hands over the records written since the last call. */
  takeRecords(): StepRecord[] {
    return callRun(this.#handle, "take_records");
  }

  /** Ends the run, as for a suspension. Pauses are cancelled, and later steps throw `reason`. */
  stop(reason: PolicyError): void {
    callRun(this.#handle, "stop", { reason });
  }

  /** Takes a spend total that is kept elsewhere, such as a gateway's, if it is the higher one. */
  observeSpend(total: Dollars): void {
    callRun(this.#handle, "observe_spend", { total });
  }

  /** Replaces the toolkit types whose calls are refused. */
  setSuspendedToolkitTypes(toolkitTypes: readonly string[]): void {
    callRun(this.#handle, "set_suspended_toolkit_types", { toolkitTypes });
  }

  /** The run as text for `policy.restoreRun`, in any language. It holds no message or argument. */
  toJson(): string {
    return callRun(this.#handle, "to_json");
  }

  /** The same text, so that a run inside a larger value survives `JSON.stringify`. */
  toJSON(): string {
    return this.toJson();
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Run { id: ${JSON.stringify(this.id)}, tier: "${this.tier}" }`;
  }

  get #status(): Status {
    return callRun(this.#handle, "status");
  }
}

/**
 * Checks a run's records from its first on. To see that none is missing at the end, compare the
 * last `hash` with `run.chainHead`.
 */
export function verifyRecords(runId: string, records: readonly StepRecord[]): void {
  call("verify_records", { runId, records });
}

/** What becomes of a pause, for a host that keeps its own runs. */
export function handlePause(circumstances: {
  origin: Origin;
  onApprovalRequired: OnApprovalRequired;
  hasOwner: boolean;
  kind?: PauseKind;
  awaitsCredential?: boolean;
}): "wait" | "notify_and_wait" | "skip" | "fail" {
  return call("handle_pause", { circumstances: toWire(circumstances) });
}

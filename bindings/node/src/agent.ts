import { type Arguments, modelArgumentText, type SameKind } from "./arguments.js";
import type { ContractSpec, OutputContract } from "./contract.js";
import {
  at,
  type CheckedReply,
  conversationText,
  type Edits,
  edited,
  type Message,
  type ProviderReply,
  type Reply,
  replyFields,
  type Turn,
  toolToWire,
} from "./conversation.js";
import type { ToolOptions } from "./decision.js";
import type { Stage } from "./detectors.js";
import { invalidInput, PolicyError, requireCount, requireText } from "./errors.js";
import { Guardrail, Selected } from "./guardrail.js";
import { addon, type Handle } from "./native.js";
import {
  type Claim,
  type Continue,
  type End,
  type Pause,
  type Proceed,
  type Refuse,
  type Resolution,
  resolutionToWire,
  type Step,
  stepFromWire,
} from "./step.js";
import type { Dollars } from "./terms.js";
import { resultText } from "./text.js";
import { encode, exchange, fromWire, submit, toWire, withOptions } from "./wire.js";

/** What an agent is, and the limits of its own. */
export interface AgentOptions {
  kind?: "agent" | "pipeline" | "llm_node";
  /** The most model calls in its loop. */
  stepLimit?: number;
  outputContract?: ContractSpec | OutputContract;
}

/** More about a model call. */
export interface ModelOptions {
  /** For guardrail scopes and the response format. */
  provider?: string;
  /** A summary or a compaction costs money, but is not a turn. */
  purpose?: "turn" | "summary" | "compaction";
  /** Dollars to set aside until the call is settled. */
  estimate?: Dollars;
}

/** More about a tool call. */
export interface ToolCallOptions extends ToolOptions {
  /** Only `toolkit` calls count toward the caps. */
  kind?: "toolkit" | "planner" | "attachment" | "agent";
  hostRequiresApproval?: boolean;
  /** Whether the call also waits for someone to sign in. */
  awaitsCredential?: boolean;
  /** Dollars to set aside until the call is settled. */
  estimate?: Dollars;
  /** For a tool node, the pipeline's step number. */
  pipelineStep?: number;
}

/** More about a tool's result. */
export interface ResultOptions {
  /** True, if the result is an `Error`. */
  failed?: boolean;
  /** How many records it holds. Those of the built-in search tools are counted for you. */
  records?: number;
  /** What the call cost, if not its price in the policy. */
  cost?: Dollars;
}

type CheckedCall = { id: string; name: string; path: (string | number)[]; masked: Edits };

/** @internal */
export function callRun<T>(run: Handle<"run">, operation: string, request: object = {}): T {
  return exchange(request, (text) => addon.callRun(run, operation, text, Date.now()));
}

/** One agent, pipeline or LLM node of a run. All share the root's tier, caps and pauses. */
export class Agent {
  readonly #run: Handle<"run">;
  /** Gives this agent back, through `run.agent(index)`, once the run is restored. */
  readonly index: number;

  /** @internal */
  constructor(run: Handle<"run">, index: number) {
    requireCount("index", index);
    this.#run = run;
    this.index = index;
  }

  /**
   * Checks the caps, applies the input guardrails and builds the request. A tool can be any value;
   * it is left out when its `toolkit` property names a suspended type.
   */
  beforeModel<T = object, M extends object = Message>(
    model: string,
    instructions: string,
    messages: readonly M[],
    tools: readonly T[] = [],
    options?: ModelOptions,
  ): Turn<T, M> {
    requireText("model", model);
    requireText("instructions", instructions);
    if (!Array.isArray(tools)) throw invalidInput("`tools` must be a list");
    const history = conversationText(messages);
    const names = tools.length > 0 ? encode(tools.map(toolToWire)) : undefined;
    const turn = JSON.parse(
      withOptions(options, (more) =>
        addon.beforeModel(
          this.#run,
          this.index,
          model,
          instructions,
          history,
          names,
          more,
          Date.now(),
        ),
      ),
    );
    return {
      ticket: turn.ticket,
      system: turn.system,
      messages: edited([...messages], turn.edits),
      tools: tools.filter((_, index) => turn.offered[index]),
      responseFormat: turn.response_format,
      mayStream: turn.may_stream,
      verdicts: turn.verdicts,
    };
  }

  /** Records what a model call cost, and applies the output guardrails to its reply. */
  afterModel<A extends Arguments = Arguments>(
    turn: Pick<Turn, "ticket">,
    reply: Reply<A> | ProviderReply | string,
  ): CheckedReply<A> {
    requireCount("turn.ticket", turn?.ticket);
    const { usage, cost, truncated } = Object(reply) as Reply;
    const facts =
      (usage ?? cost ?? truncated ?? null) === null ? undefined : { usage, cost, truncated };
    const options = facts && { usage: usage && toWire(usage), cost, truncated: truncated ?? false };
    const fields = replyFields(reply);
    const sent = conversationText(fields);
    const [text, calls]: [string, CheckedCall[]] = JSON.parse(
      withOptions(options, (more) =>
        addon.afterModel(this.#run, turn.ticket, sent, more, Date.now()),
      ),
    );
    const toolCalls = calls.map(({ id, name, path, masked }) => ({
      id,
      name,
      arguments: edited(at(fields, path) as A, masked),
    }));
    const message: Message = { role: "assistant", content: text };
    if (toolCalls.length > 0) message.toolCalls = toolCalls;
    return { ...facts, text, toolCalls, message };
  }

  /** Reports a model call that gave no reply, and frees the money set aside for it. */
  modelFailed(turn: Pick<Turn, "ticket">): void {
    callRun(this.#run, "model_failed", { ticket: turn?.ticket });
  }

  /** The guardrail of this run's calls of a model. Stream an answer through the `output` one. */
  guardrail(stage: Stage, model: string, options: { provider?: string } = {}): Guardrail {
    const select = (request: string) => addon.runGuardrail(this.#run, request);
    return new Guardrail(new Selected(submit({ ...options, stage, model }, select)));
  }

  /** Decides a tool call: suspended toolkit types, then caps, then approvals. */
  beforeTool<A extends Arguments>(
    id: string,
    toolkit: string,
    tool: string,
    args: A,
    options?: ToolCallOptions,
  ): Step<SameKind<A>> {
    requireText("id", id);
    requireText("toolkit", toolkit);
    requireText("tool", tool);
    const sent = modelArgumentText(args);
    const step = withOptions(options, (more) =>
      addon.beforeTool(this.#run, this.index, id, toolkit, tool, sent, more, Date.now()),
    );
    return stepFromWire(JSON.parse(step), sent, args);
  }

  /** Counts a tool's result, and gives it in the envelope, for the tool message. */
  afterTool(step: Proceed<unknown>, result: unknown, options?: ResultOptions): string {
    if (step?.kind !== "proceed")
      throw invalidInput("only a step of the kind `proceed` has a result");
    requireCount("step.ticket", step.ticket);
    const failed = Error.isError(result) || result instanceof Error;
    const text = failed ? result.message : resultText(result);
    return withOptions(failed ? { failed, ...options } : options, (more) =>
      addon.afterTool(this.#run, step.ticket, text, more, Date.now()),
    );
  }

  /** Pauses at a step that is no tool call. `id` names the node, question or toolkit. */
  wait(id: string, kind: "hitl_node" | "static_pause" | "question" | "credential"): Pause | Refuse {
    return stepFromWire(this.#step("wait", { id, kind }), "", "") as Pause | Refuse;
  }

  /**
   * Applies a person's decision to a pause, once. `args` are the call's original arguments. The
   * call is decided again, so the step can still be a refusal or a further pause.
   *
   * @throws `PAUSE_ALREADY_DECIDED`, `ARGUMENT_DIGEST_MISMATCH`, `ACTION_NOT_OFFERED` and others.
   */
  resume<A extends Arguments>(pauseId: string, resolution: Resolution, args: A): Step<SameKind<A>>;
  /** The same for a rejection, or for a pause that holds no tool call. */
  resume(pauseId: string, resolution: Resolution): Continue | Refuse;
  resume(pauseId: string, resolution: Resolution, args?: Arguments): Step | Continue {
    const request = resumeRequest(pauseId, resolution, args);
    const step = callRun<object>(this.#run, "resume", { ...request, claimed: true });
    return stepFromWire(step, request.arguments, args as Arguments);
  }

  /**
   * {@link resume} for a saved run that may have several live copies. `claim` is awaited before an
   * approval is used, and must throw or give `false` for all but the first use of a pause. The
   * pause then stays open.
   */
  async resumeClaiming<A extends Arguments = string>(
    pauseId: string,
    resolution: Resolution,
    args: A | undefined,
    claim: (claim: Claim) => unknown,
  ): Promise<Step<SameKind<A>> | Continue> {
    const request = resumeRequest(pauseId, resolution, args);
    let step = callRun<{ claim?: object }>(this.#run, "resume", { ...request, claimed: false });
    if (step.claim) {
      requireClaimed(await claim(fromWire(step.claim)));
      step = callRun(this.#run, "resume", { ...request, claimed: true });
    }
    return stepFromWire(step, request.arguments, args as A);
  }

  /**
   * Checks a final answer: its contract, then its grounding.
   *
   * @throws `OUTPUT_CONTRACT_VIOLATION`, once the one retry is used.
   */
  finish(answer: string): End {
    requireText("answer", answer);
    return fromWire(this.#step("finish", { answer }));
  }

  /** Adds an agent, pipeline or LLM node that this one calls. */
  delegate(name: string, options: AgentOptions = {}): Agent {
    return new Agent(this.#run, this.#step("delegate", { options: toWire({ ...options, name }) }));
  }

  #step<T>(operation: string, request: object): T {
    return callRun(this.#run, operation, { ...request, agent: this.index });
  }
}

function resumeRequest(pauseId: string, resolution: Resolution, args: Arguments | undefined) {
  return { pauseId, resolution: resolutionToWire(resolution), arguments: modelArgumentText(args) };
}

/** A store that answers `null` or a count of 0 has claimed nothing. */
function requireClaimed(outcome: unknown): void {
  if (outcome === false) {
    throw new PolicyError("PAUSE_ALREADY_DECIDED", "another copy of this run has this approval");
  }
  if (outcome !== undefined && outcome !== true) {
    throw invalidInput("`claim` must return `true`, `false` or nothing");
  }
}

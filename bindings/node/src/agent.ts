import { type Arguments, argumentText, type SameKind } from "./arguments.js";
import type { ContractSpec, OutputContract } from "./contract.js";
import {
  type CheckedReply,
  keptTools,
  type Message,
  messageFromWire,
  messageToWire,
  type Reply,
  requireList,
  type Turn,
  throughEngine,
  toolToWire,
  type WireMessage,
  type WireTool,
} from "./conversation.js";
import type { ToolOptions } from "./decision.js";
import type { Stage } from "./detectors.js";
import { invalidInput, PolicyError } from "./errors.js";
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
import { fromEngine, toEngine } from "./surrogates.js";
import type { Dollars } from "./terms.js";
import { resultText } from "./text.js";
import { exchange, fromWire, submit, toWire } from "./wire.js";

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
    this.#run = run;
    this.index = index;
  }

  /**
   * Checks the caps, applies the input guardrails and builds the request. A tool can be any value;
   * it is left out when its `toolkit` property names a suspended type.
   */
  beforeModel<T = object>(
    model: string,
    instructions: string,
    messages: readonly Message[],
    tools: readonly T[] = [],
    options: ModelOptions = {},
  ): Turn<T> {
    requireList("messages", messages);
    requireList("tools", tools);
    const sent = { messages: messages.map(messageToWire), tools: tools.map(toolToWire) };
    const turn = this.#step<{ system: string; messages: WireMessage[]; tools: WireTool[] }>(
      "before_model",
      { ...options, ...sent, model, instructions: toEngine("instructions", instructions) },
    );
    return {
      ...fromWire<Turn<T>>(turn),
      system: fromEngine(turn.system, instructions),
      messages: turn.messages.map((got, index) =>
        messageFromWire(got, sent.messages[index] as WireMessage, messages[index] as Message),
      ),
      tools: keptTools(turn.tools, sent.tools, tools),
    };
  }

  /** Records what a model call cost, and applies the output guardrails to its reply. */
  afterModel<A extends Arguments = Arguments>(
    turn: Pick<Turn, "ticket">,
    reply: Reply<A> | string,
  ): CheckedReply<A> {
    return throughEngine(typeof reply === "string" ? { text: reply } : reply, (sent) =>
      callRun(this.#run, "after_model", { ticket: turn?.ticket, reply: sent }),
    );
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
    options: ToolCallOptions = {},
  ): Step<SameKind<A>> {
    const sent = argumentText(args ?? "");
    const request = { ...options, id, toolkit, tool, arguments: sent };
    return stepFromWire(this.#step("before_tool", request), sent, args);
  }

  /** Counts a tool's result, and gives it in the envelope, for the tool message. */
  afterTool(step: Proceed<unknown>, result: unknown, options: ResultOptions = {}): string {
    if (step?.kind !== "proceed") throw invalidInput("`afterTool` takes a step of kind `proceed`");
    const failed = result instanceof Error;
    const text = failed ? result.message : resultText(result);
    const request = { failed, ...options, ticket: step.ticket, content: toEngine("result", text) };
    return fromEngine(callRun(this.#run, "after_tool", request), text);
  }

  /** Pauses at a step that is no tool call. `id` names the node, question or toolkit. */
  wait(id: string, on: "hitl_node" | "static_pause" | "question" | "credential"): Pause | Refuse {
    return stepFromWire(this.#step("wait", { id, wait: on }), "", "") as Pause | Refuse;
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
    return stepFromWire(callRun(this.#run, "resume", request), request.arguments, args ?? "");
  }

  /**
   * {@link resume} for a saved run that may have several live copies. `claim` is awaited before an
   * approval is used, and must succeed once per pause across all copies. If it throws or gives
   * `false`, the pause stays open.
   */
  async resumeClaiming<A extends Arguments = string>(
    pauseId: string,
    resolution: Resolution,
    args: A | undefined,
    claim: (claim: Claim) => unknown,
  ): Promise<Step<SameKind<A>> | Continue> {
    const request = resumeRequest(pauseId, resolution, args);
    const wanted = callRun<object | null>(this.#run, "claim_for", request);
    if (wanted !== null && (await claim(fromWire(wanted))) === false) {
      throw new PolicyError("PAUSE_ALREADY_DECIDED", "another copy of this run has this approval");
    }
    return stepFromWire(
      callRun(this.#run, "resume", request),
      request.arguments,
      args ?? ("" as A),
    );
  }

  /**
   * Checks a final answer: its contract, then its grounding.
   *
   * @throws `OUTPUT_CONTRACT_VIOLATION`, once the one retry is used.
   */
  finish(answer: string): End {
    const end = fromWire<End>(this.#step("finish", { answer: toEngine("answer", answer) }));
    if (end.kind === "done") return { ...end, text: fromEngine(end.text, answer) };
    const retryMessages = end.retryMessages.map(({ role, content }) => ({
      role,
      content: fromEngine(content ?? "", answer),
    }));
    return { kind: "retry", retryMessages };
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
  return { pauseId, resolution: resolutionToWire(resolution), arguments: argumentText(args ?? "") };
}

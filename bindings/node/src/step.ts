// What a run answers about a tool call, a pause and a final answer.

import { type Arguments, type SameKind, sameKind } from "./arguments.js";
import type { Message } from "./conversation.js";
import type { ApprovalRule, Observation } from "./decision.js";
import { invalidInput, PolicyError, type WireError } from "./errors.js";
import { stringify } from "./json.js";
import type { Category } from "./terms.js";
import type { Grounding } from "./text.js";
import { fromWire, toWire } from "./wire.js";

/** What a person can do about a pause. */
export type Action =
  | "approve"
  | "continue"
  | "authorize"
  | "edit"
  | "answer"
  | "reject"
  | "block_with_comment"
  | "skip"
  | "other";

/** Why a run pauses. */
export type PauseKind =
  "sensitive_tool" | "pipeline_tool" | "hitl_node" | "static_pause" | "question";

/** Call the tool once, with these `arguments`, and report to `afterTool`. */
export interface Proceed<A = Arguments> {
  kind: "proceed";
  ticket: number;
  callId: string;
  /** After any edit, and with the disclosure marker. */
  arguments: A;
  category: Category;
  observed: Observation[];
}

/** Do not call the tool. Give `message` to the model as its result. */
export interface Refuse {
  kind: "refuse";
  error: PolicyError;
  message: string;
}

/** Ask a person, then `resume`. The fields about a tool are `null` if the pause holds no call. */
export interface Pause<A = Arguments> {
  kind: "pause";
  pauseId: string;
  pauseKind: PauseKind;
  /** False for a wait on a credential. */
  isApproval: boolean;
  actions: Action[];
  callId: string;
  /** The agents that led here, from the root down. */
  callers: string[];
  /** When an unattended wait times out, in RFC 3339. */
  expiresAt: string | null;
  toolkit: string | null;
  toolkitName: string | null;
  tool: string | null;
  category: Category | null;
  approvalRule: ApprovalRule | null;
  argumentDigest: string | null;
  /** The arguments to show, with secrets masked. Resume with the original ones. */
  arguments: A | null;
  /** Set when an edit needs a further approval: the arguments to resume this pause with. */
  editedArguments: A | null;
}

/** A person has passed a pause that holds no tool call. */
export interface Continue {
  kind: "continue";
  action: Action;
  text: string | null;
}

/** What to do about a tool call. */
export type Step<A = Arguments> = Proceed<A> | Refuse | Pause<A>;

/** What a person decided: one of the pause's `actions`, alone or with more to say. */
export type Resolution =
  | Action
  | {
      action: Action;
      /** For an `edit`: a JSON merge patch to the original arguments. */
      patch?: Arguments;
      /** A comment on a rejection, the answer to a question, or a review node's edit. */
      text?: string;
      /** The tool that the person believes they decide on. Any other is refused. */
      tool?: string;
      /** Who decided, for the step record. */
      actor?: string;
    };

/** An approval that is about to be used. */
export interface Claim {
  runId: string;
  pauseId: string;
  argumentDigest: string | null;
  editedDigest: string | null;
}

/** What becomes of a final answer: show it, or add the messages and call the model again. */
export type End =
  | { kind: "done"; text: string; grounding: Grounding | null }
  | { kind: "retry"; retryMessages: Message[] };

/** @internal */
export function resolutionToWire(resolution: Resolution): object {
  if (typeof resolution === "string") return { action: resolution };
  if (typeof resolution !== "object") {
    throw invalidInput('an answer is an action such as "approve", or an object with an `action`');
  }
  const wire = toWire(resolution);
  const isValue = typeof wire.patch === "object" && wire.patch !== null;
  return isValue ? { ...wire, patch: stringify(wire.patch) } : wire;
}

/** @internal Reads a step about the arguments `given`, which were `sent` as text. */
export function stepFromWire<A extends Arguments>(
  wire: object,
  sent: string,
  given: A,
): Step<SameKind<A>> {
  const step = fromWire<Record<string, unknown>>(wire);
  for (const key of ["arguments", "editedArguments"]) {
    const text = step[key];
    if (typeof text === "string") step[key] = sameKind(text, sent, given ?? {});
  }
  if (step.kind === "refuse") step.error = PolicyError.fromJSON(step.error as WireError);
  return step as unknown as Step<SameKind<A>>;
}

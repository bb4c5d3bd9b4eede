// Messages, replies and tools, to the engine and back. What it leaves unchanged is handed back as
// the caller's own object.

import type { Arguments } from "./arguments.js";
import type { Verdict } from "./detectors.js";
import { invalidInput } from "./errors.js";
import { asSent, type JsonObject, parseLike, stringify } from "./json.js";
import type { Dollars, Usage } from "./terms.js";

/** A tool call that a model asks for. */
export interface RequestedCall<A extends Arguments = Arguments> {
  id: string;
  name: string;
  arguments: A;
}

/** One message, in no provider's format. One in OpenAI's or Anthropic's does as well. */
export interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content?: string | null;
  /** The calls that an assistant message asks for. */
  toolCalls?: readonly RequestedCall[];
  /** The call that a tool message answers. */
  toolCallId?: string;
}

/** What a model answered. */
export interface Reply<A extends Arguments = Arguments> {
  text?: string | null;
  toolCalls?: readonly RequestedCall<A>[];
  /** Without them, the token counts are estimated from the text. */
  usage?: Usage | null;
  /** What the call cost, if you know better than the policy's prices. */
  cost?: Dollars | null;
  /** Whether the provider stopped at the output token limit. */
  truncated?: boolean;
}

/** A reply in OpenAI's shape. Only its text and its calls go on. */
export interface ProviderReply extends Pick<Reply, "usage" | "cost" | "truncated"> {
  content: string | null;
  tool_calls?: readonly object[] | null;
}

/** A reply as the output guardrails left it. */
export interface CheckedReply<A extends Arguments = Arguments> extends Reply<A> {
  text: string;
  toolCalls: RequestedCall<A>[];
  /** The assistant message to add to the conversation. */
  message: Message;
}

/** What to send to the model. */
export interface Turn<T = object, M = Message> {
  /** Names this call to `afterModel`. */
  ticket: number;
  /** The system prompt, with the preambles and the citation rule. */
  system: string;
  /** The same messages, as the input guardrails left them. */
  messages: M[];
  /** Your own tools, less those whose `toolkit` is suspended. */
  tools: T[];
  /** The response format to send, where the provider can follow the output contract. */
  responseFormat: JsonObject | null;
  /** Whether the answer may be shown as it arrives, through the output guardrail's stream. */
  mayStream: boolean;
  /** What the input guardrails found. */
  verdicts: Verdict[];
}

/** @internal New texts for parts of a value: a tree of keys and indexes. */
export type Edits = string | { [key: string]: Edits } | null;

/** @internal A message or a reply as JSON. Binary data holds no text, and neither does NaN. */
export function conversationText(value: unknown): string {
  const notFinite = (part: unknown) => (typeof part === "number" ? "0" : undefined);
  return stringify(value ?? null, "INPUT_INVALID", notFinite, readable);
}

function readable(given: unknown): unknown {
  if (given instanceof ArrayBuffer || ArrayBuffer.isView(given)) return 0;
  const value = asSent(given);
  if (typeof value === "object" && value !== null && inheritsGetter(value)) {
    const problem = `a message holds a \`${value.constructor?.name}\`, which no guardrail can read`;
    throw invalidInput(problem);
  }
  return value;
}

function inheritsGetter(value: object): boolean {
  const parent = Object.getPrototypeOf(value);
  if (parent === null || Object.getPrototypeOf(parent) === null || Array.isArray(value)) {
    return false;
  }
  const properties = Object.values(Object.getOwnPropertyDescriptors(parent));
  return properties.some((property) => property.get) || inheritsGetter(parent);
}

/** @internal The fields of a reply that the engine reads, whatever kind of object holds them. */
export function replyFields(reply: unknown): unknown {
  if (typeof reply !== "object" || reply === null) return reply;
  const { text, content, refusal, toolCalls, tool_calls, function_call } = reply as JsonObject;
  return { text, content, refusal, toolCalls, tool_calls, function_call };
}

/** @internal A copy with new texts in the places that `edits` names. */
export function edited<T>(own: T, edits: Edits): T {
  if (edits === null) return own;
  const value = asSent(own) as Record<string, unknown>;
  if (typeof edits === "string") {
    return (typeof value === "string" ? edits : parseLike(edits, value, conversationText)) as T;
  }
  const changed = Object.entries(edits).map(([key, inner]) => {
    if (!Object.hasOwn(value, key)) throw invalidInput("a key holds half of a surrogate pair");
    return [key, edited(value[key], inner)];
  });
  const members = Object.fromEntries(changed);
  return Array.isArray(value) ? Object.assign([...value], members) : { ...value, ...members };
}

/** @internal What these keys and indexes lead to. */
export function at(value: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce((outer, key) => Reflect.get(asSent(outer) as object, key), value);
}

/** @internal A tool that names no toolkit is always offered; `beforeTool` still decides its calls. */
export function toolToWire(tool: unknown): object {
  const { toolkit, toolkitName, name } = Object(tool) as Record<string, unknown>;
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  return { toolkit: text(toolkit) ?? "", toolkit_name: text(toolkitName), name: text(name) ?? "" };
}

// Messages, replies and tools, to the engine and back. What it leaves unchanged is handed back as
// the caller's own object.

import { type Arguments, sameKind } from "./arguments.js";
import type { Verdict } from "./detectors.js";
import { invalidInput } from "./errors.js";
import { type JsonObject, stringify } from "./json.js";
import { fromEngine, toEngine } from "./surrogates.js";
import type { Dollars, Usage } from "./terms.js";
import { fromWire, toWire } from "./wire.js";

/** A tool call that a model asks for. */
export interface RequestedCall<A extends Arguments = Arguments> {
  id: string;
  name: string;
  arguments: A;
}

/** One message, in no provider's format. Any other key is an error: no guardrail would read it. */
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

/** A reply as the output guardrails left it. */
export interface CheckedReply<A extends Arguments = Arguments> extends Reply<A> {
  text: string;
  toolCalls: RequestedCall<A>[];
  /** The assistant message to add to the conversation. */
  message: Message;
}

/** What to send to the model. */
export interface Turn<T = object> {
  /** Names this call to `afterModel`. */
  ticket: number;
  /** The system prompt, with the preambles and the citation rule. */
  system: string;
  /** The same messages, as the input guardrails left them. */
  messages: Message[];
  /** Your own tools, less those whose `toolkit` is suspended. */
  tools: T[];
  /** The response format to send, where the provider can follow the output contract. */
  responseFormat: JsonObject | null;
  /** Whether the answer may be shown as it arrives, through the output guardrail's stream. */
  mayStream: boolean;
  /** What the input guardrails found. */
  verdicts: Verdict[];
}

/** @internal */
export type WireCall = RequestedCall<string>;
/** @internal */
export type WireMessage = { content: string; tool_calls?: WireCall[] };
/** @internal */
export type WireTool = { toolkit: string; toolkit_name?: string; name: string };

/** @internal */
export function requireList(name: string, list: unknown): void {
  if (!Array.isArray(list)) throw invalidInput(`\`${name}\` must be an array`);
}

const asText = (args: Arguments) => (typeof args === "string" ? args : stringify(args));

function callsToWire(calls: unknown): WireCall[] {
  requireList("toolCalls", calls ?? []);
  return ((calls ?? []) as RequestedCall[]).map((call) => ({
    ...call,
    arguments: toEngine("arguments", asText(call?.arguments ?? "")),
  }));
}

/** `own` itself, if the guardrails changed no arguments. */
function callsFromWire<A extends Arguments>(
  got: readonly WireCall[],
  sent: readonly WireCall[],
  own: readonly RequestedCall<A>[],
): readonly RequestedCall<A>[] {
  const calls = own.map((call, index) => {
    const masked = got[index]?.arguments ?? "";
    if (masked === sent[index]?.arguments) return call;
    const text = asText(call.arguments);
    return { ...call, arguments: sameKind(fromEngine(masked, text), text, call.arguments) as A };
  });
  return calls.every((call, index) => call === own[index]) ? own : calls;
}

/** @internal */
export function messageToWire(message: Message): WireMessage {
  const wire = toWire(message);
  const content = toEngine("content", message.content ?? "");
  return { ...wire, content, tool_calls: callsToWire(wire.tool_calls) };
}

/** @internal */
export function messageFromWire(got: WireMessage, sent: WireMessage, own: Message): Message {
  const ownCalls = (toWire(own).tool_calls ?? []) as RequestedCall[];
  const calls = callsFromWire(got.tool_calls ?? [], sent.tool_calls ?? [], ownCalls);
  if (got.content === sent.content && calls === ownCalls) return own;
  const message: Message & { tool_calls?: unknown } = { ...own };
  if (got.content !== sent.content) message.content = fromEngine(got.content, own.content ?? "");
  // Under whichever spelling they came, the unmasked calls must not stay.
  if (calls !== ownCalls) message[message.toolCalls ? "toolCalls" : "tool_calls"] = calls;
  return message;
}

/** @internal Has `check` take the reply, and reads what it gives. */
export function throughEngine<A extends Arguments>(
  reply: Reply<A>,
  check: (sent: object) => { text: string; tool_calls: WireCall[] },
): CheckedReply<A> {
  const wire = toWire(reply);
  const own = fromWire<Reply<A>>(wire);
  const sentCalls = callsToWire(own.toolCalls);
  const got = check({
    ...wire,
    text: toEngine("text", own.text ?? ""),
    tool_calls: sentCalls,
    usage: own.usage && toWire(own.usage),
  });
  const text = fromEngine(got.text, own.text ?? "");
  const toolCalls = [...callsFromWire(got.tool_calls, sentCalls, own.toolCalls ?? [])];
  const calls = toolCalls.length > 0 && { toolCalls };
  return { ...own, text, toolCalls, message: { role: "assistant", content: text, ...calls } };
}

/** @internal A tool that names no toolkit is always offered; `beforeTool` still decides its calls. */
export function toolToWire(tool: unknown): WireTool {
  const { toolkit, toolkitName, name } = Object(tool) as Record<string, unknown>;
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  return { toolkit: text(toolkit) ?? "", toolkit_name: text(toolkitName), name: text(name) ?? "" };
}

/** @internal The engine keeps the order, and treats tools with the same names alike. */
export function keptTools<T>(kept: WireTool[], sent: WireTool[], own: readonly T[]): T[] {
  const key = (tool?: WireTool) => JSON.stringify([tool?.toolkit, tool?.toolkit_name, tool?.name]);
  if (kept.length === own.length) return [...own];
  const keys = new Set(kept.map(key));
  return own.filter((_, index) => keys.has(key(sent[index])));
}

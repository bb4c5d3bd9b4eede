// Prompts, tool results, answers and patterns.

import { invalidInput, requireCount, requireText } from "./errors.js";
import { stringify } from "./json.js";
import { addon, guarded } from "./native.js";
import { fromEngine, toEngine } from "./surrogates.js";
import { call } from "./wire.js";

/** How well an answer is tied to its sources. */
export interface Grounding {
  version: number;
  sources_available: number;
  sources_cited: number;
  claim_spans: number;
  uncited_spans: number;
  /** Statements without a citation. `answer.slice(start, end)` gives each. */
  uncited: { start: number; end: number }[];
  invalid_markers: number;
}

/** Counts the citations of an answer that had `sources` numbered sources. `null` without any. */
export function grounding(answer: string, options: { sources: number }): Grounding | null {
  requireText("answer", answer);
  const sources = onlyCount("sources", options);
  requireCount("sources", sources);
  return JSON.parse(guarded(() => addon.grounding(answer, sources)));
}

/** @internal Text as it is, anything else as compact JSON. */
export function resultText(content: unknown): string {
  return typeof content === "string"
    ? content
    : stringify(content ?? null, "INPUT_INVALID", readable);
}

/** The tool has run, so its result must reach the model even if it is not JSON. */
function readable(value: unknown): string {
  if (value instanceof Promise) throw invalidInput("the result is a promise: await it first");
  if (value instanceof Map) return resultText(Object.fromEntries(value));
  if (value instanceof Set) return resultText([...value]);
  return value === undefined ? "null" : JSON.stringify(String(value));
}

/** Wraps the result of the tool `source` as data. With a `number`, the model may cite it. */
export function envelope(source: string, content: unknown, options?: { number?: number }): string {
  requireText("source", source);
  const [text, number] = [resultText(content), onlyCount("number", options)];
  const enveloped = guarded(() => addon.envelope(source, toEngine("content", text), number));
  return fromEngine(enveloped, text);
}

/** The one option of a function, if it is given. */
function onlyCount(name: string, options: object = {}): number | undefined {
  if (typeof options !== "object" || Object.keys(options ?? {}).some((key) => key !== name)) {
    throw invalidInput(`the options are \`{ ${name} }\``);
  }
  const count = (options as Record<string, unknown> | null)?.[name];
  if (count !== undefined) requireCount(name, count);
  return count;
}

/**
 * Checks that a pattern means the same in RE2 and here. Returns its estimated compiled size.
 *
 * @throws With `start`, `end` (UTF-8 offsets) and `fix` in its `details`.
 */
export function checkPattern(pattern: string): number {
  return call("check_pattern", { pattern });
}

/** One revision of the platform's preamble. */
export interface Preamble {
  revision: number;
  sha256: string;
  text: string;
}

/** The revision that follows `current`, or `null` if the text is the same. */
export function revisePreamble(current: Preamble | null, text: string): Preamble | null {
  return call("revise_preamble", { current, text });
}

/** The text of `preamble`, if it is the revision that a run was admitted with. */
export function verifyPreamble(preamble: Preamble, admitted: Omit<Preamble, "text">): string {
  return call("verify_preamble", {
    preamble,
    revision: admitted?.revision,
    sha256: admitted?.sha256,
  });
}

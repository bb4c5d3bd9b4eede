// Prompts, tool results, answers and patterns.

import { requireText } from "./errors.js";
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
  return call("grounding", { ...options, answer: answer.toWellFormed() });
}

/** @internal Text as it is, anything else as compact JSON. */
export function resultText(content: unknown): string {
  return typeof content === "string" ? content : stringify(content ?? null, "INPUT_INVALID");
}

/** Wraps the result of the tool `source`, so that the model takes it as data. */
export function envelope(source: string, content: unknown): string {
  requireText("source", source);
  const text = resultText(content);
  const enveloped = guarded(() => addon.envelope(source, toEngine("content", text)));
  return fromEngine(enveloped, text);
}

/** The text with every secret that the built-in rules know replaced by a marker. */
export function maskSecrets(text: string): string {
  return fromEngine(call("mask_secrets", { text: toEngine("text", text) }), text);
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
    revision: admitted.revision,
    sha256: admitted.sha256,
  });
}

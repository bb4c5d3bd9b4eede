// A JavaScript string can hold half of an emoji, and the engine's text cannot. Each half crosses as
// one of the last 2,048 private-use characters, and comes back as it was.

import { requireText } from "./errors.js";

const SHIFT = 0x10f800 - 0xd800;
const STAND_INS = /[\u{10f800}-\u{10ffff}]/gu;
// A real character of that range crosses as its two halves, which rejoin on the way back.
const HALVES_AND_STAND_INS = /[\p{Surrogate}\u{10f800}-\u{10ffff}]/gu;

/** Whole emoji count too. For most strings, V8 knows the answer without reading them. */
export function hasSurrogates(text: string): boolean {
  return /[\ud800-\udfff]/.test(text);
}

export function hideHalves(text: string): string {
  const standIn = (half: string) => String.fromCodePoint(half.charCodeAt(0) + SHIFT);
  return text.replace(HALVES_AND_STAND_INS, (found) => found.split("").map(standIn).join(""));
}

export function revealHalves(text: string): string {
  const half = (standIn: string) => String.fromCharCode((standIn.codePointAt(0) ?? 0) - SHIFT);
  return text.replace(STAND_INS, half);
}

/** The argument `name`, as the engine can take it. */
export function toEngine(name: string, text: string): string {
  requireText(name, text);
  return text.isWellFormed() ? text : hideHalves(text);
}

/** What the engine made of `original`, with its halves back in place. */
export function fromEngine(result: string, original: string): string {
  return original.isWellFormed() ? result : revealHalves(result);
}

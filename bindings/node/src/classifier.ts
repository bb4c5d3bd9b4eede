// The calls to remote detectors, which the engine plans and the host makes.

import type { Stage } from "./detectors.js";
import { fromWire } from "./wire.js";

/** One request to a remote detector. */
export interface ClassifierCall {
  /** The detector's name in its entry. */
  detector: string;
  stage: Stage;
  text: string;
  /** Whether the text comes from tools. */
  toolResults: boolean;
  /** Aborts when the entry's `timeout_ms` is used up. */
  signal: AbortSignal;
}

/** Something that a remote detector found. To be masked, it needs its place in the call's text. */
export interface ClassifierFinding {
  label: string;
  /** From 0 to 1. */
  score: number;
  span?:
    | { bytes: { start: number; end: number } }
    | { code_points: { start: number; end: number } };
}

/** Asks a remote detector. An exception, a timeout or anything but an array is a failure. */
export type Classify = (call: ClassifierCall) => Promise<ClassifierFinding[]> | ClassifierFinding[];

/** @internal */
export interface Batch {
  calls: object[];
  timeout_ms: number;
}

const CALLS_AT_A_TIME = 4;

/** @internal Makes the calls of one batch under one deadline. */
export async function answerBatch(batch: Batch, classify: Classify): Promise<object> {
  const started = performance.now();
  const controller = new AbortController();
  const { signal } = controller;
  const timer = setTimeout(() => controller.abort(), batch.timeout_ms);
  const answers: unknown[] = batch.calls.map(() => "failed");
  const waiting = batch.calls.entries();
  const work = async () => {
    for (const [index, call] of waiting) {
      if (signal.aborted) return;
      try {
        const findings = await classify({ ...fromWire<ClassifierCall>(call), signal });
        if (!signal.aborted) answers[index] = { complete: findings.map(wellFormed) };
      } catch {
        // The answer stays `failed`, and the entry's fail mode decides.
      }
    }
  };
  await Promise.race([
    Promise.all(Array.from({ length: CALLS_AT_A_TIME }, work)),
    new Promise((resolve) => signal.addEventListener("abort", resolve)),
  ]);
  clearTimeout(timer);
  return { answers, elapsed_ms: Math.round(performance.now() - started) };
}

function wellFormed({ label, score, span }: ClassifierFinding): ClassifierFinding {
  if (typeof label !== "string" || !Number.isFinite(score)) throw new TypeError("not a finding");
  return JSON.parse(JSON.stringify({ label: label.toWellFormed(), score, span }));
}

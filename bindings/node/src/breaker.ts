// The circuit breaker's facts. Its verbs that need a policy are methods of `Policy`.

import type { ResumeRule } from "./suspension.js";
import type { Dollars, Tier } from "./terms.js";
import { call } from "./wire.js";

/** The limits that trip an agent's breaker. 0 turns a rule off. */
export interface BreakerLimits {
  tier: Tier;
  error_rate_percent: number;
  error_rate_window_runs: number;
  tool_failure_streak: number;
  spend_per_hour_usd: number;
  runs_per_hour: number;
  resume_requires: ResumeRule;
}

/** An agent's own limits, which can only tighten its tier's. */
export type BreakerOverrides = Partial<Omit<BreakerLimits, "tier" | "resume_requires">>;

/** Failures of one tool in one run, with no success of that tool between them. */
export interface Streak {
  execution_id: string;
  tool_name: string;
  failures: number;
}

/** What an agent has done since it was last resumed. */
export interface Activity {
  spend_last_hour?: Dollars;
  runs_last_hour?: number;
  streak?: Streak | null;
  /** For each finished run, newest first, whether it failed. */
  latest_runs_failed?: readonly boolean[];
}

/** Why a breaker trips. */
export interface Trip {
  rule: "spend_per_hour" | "runs_per_hour" | "tool_failure_streak" | "error_rate";
  observed: number;
  threshold: number;
  unit: "percent" | "usd" | "consecutive_failures" | "runs";
  tier: Tier;
  window_runs?: number;
  failed_runs?: number;
  window_seconds?: number;
  tool_name?: string;
  execution_id?: string;
}

/** The longest streak among the tool calls of one run, given in order. */
export function longestStreak(
  executionId: string,
  calls: readonly { toolkit?: string; tool: string; failed: boolean }[],
): Streak | null {
  return call("longest_streak", { executionId, calls });
}

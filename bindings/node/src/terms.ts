// Values that several parts of the package share.

/** How much harm an agent can do. */
export type Tier = "low" | "medium" | "high" | "critical";

/** What a tool does. */
export type Category = "read" | "write" | "delete" | "external_send" | "payment" | "code_execution";

/** Dollars, as a number or as decimal text. The engine counts in whole billionths. */
export type Dollars = number | `${number}`;

/** A moment, as a `Date` or as RFC 3339 text. */
export type Moment = Date | string;

/** The limits of one run. 0 is no limit. */
export interface RunCaps {
  max_wall_seconds: number;
  max_tool_calls: number;
  max_model_turns: number;
  max_spend: number;
  max_records_read: number;
}

/** The caps that an agent's author can lower. */
export type AuthorCaps = Partial<Omit<RunCaps, "max_wall_seconds">>;

/** A provider's token counts. */
export interface Usage {
  /** All input tokens, cached ones included. */
  inputTokens?: number;
  cachedInputTokens?: number;
  cacheWriteTokens?: number;
  outputTokens?: number;
}

/** Who makes a model call, for the scopes of guardrails and rate limits. */
export interface Caller {
  projectId?: number;
  agentId?: number;
  userId?: number;
  provider?: string;
  model?: string;
}

/** The calls that a policy entry selects. An empty or missing list selects all. */
export interface Scope {
  project_ids?: number[];
  providers?: string[];
  models?: string[];
  agent_ids?: number[];
  user_ids?: number[];
}

/** How text that agents send outside is marked. */
export interface DisclosureSettings {
  marker_text?: string;
  opt_out_toolkit_types?: string[];
}

/** Whether an agent must cite its sources. */
export type Citations = "off" | "required";

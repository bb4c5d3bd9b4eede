// A guardrail's settings and its evidence, under their names in the policy file and on the wire.

import type { Scope } from "./terms.js";

/** Which side of a model call is read. */
export type Stage = "input" | "output";

/** What a finding does. */
export type DetectorAction = "flag" | "mask" | "block";

/** Whether text goes on (`open`) or is refused when a detector fails. */
export type FailMode = "open" | "closed";

/** A kind of secret. */
export type SecretRule =
  | "aws-access-key-id"
  | "aws-secret-access-key"
  | "private-key"
  | "github-token"
  | "github-fine-grained-token"
  | "gitlab-token"
  | "slack-token"
  | "slack-webhook"
  | "jwt"
  | "openai-api-key"
  | "anthropic-api-key"
  | "google-api-key"
  | "stripe-api-key"
  | "connection-string-password"
  | "password-assignment";

/** One detector. A `*_secret` is a reference such as `{{secret.NAME}}`. */
export type DetectorSpec = {
  name?: string;
  action: DetectorAction;
  content?: "all" | "tool_results";
  slot?: "prompt_injection";
} & (
  | { type: "secrets"; rules?: readonly SecretRule[] }
  | { type: "regex"; patterns?: readonly string[]; terms?: readonly string[]; label?: string }
  | {
      type: "http";
      url: string;
      auth_header?: string;
      auth_secret?: string;
      labels?: readonly string[];
      min_score?: number;
    }
  | {
      type: "azure_content_safety";
      endpoint: string;
      api_key_secret: string;
      output_type?: "FourSeverityLevels" | "EightSeverityLevels";
      categories?: Partial<Record<"Hate" | "Sexual" | "Violence" | "SelfHarm", number>>;
      blocklists?: readonly string[];
      prompt_shields?: boolean;
    }
  | {
      type: "bedrock_guardrails";
      region: string;
      endpoint?: string;
      guardrail_identifier: string;
      guardrail_version?: string;
      access_key_id_secret: string;
      secret_access_key_secret: string;
      session_token_secret?: string;
    }
  | {
      type: "model_armor";
      template: string;
      endpoint?: string;
      auth_mode?: "key" | "workload_identity";
      credentials_secret?: string;
    }
  | {
      type: "llama_guard";
      url: string;
      model?: string;
      auth_secret?: string;
      categories?: readonly string[];
    }
  | {
      type: "presidio";
      url: string;
      auth_secret?: string;
      language?: string;
      entities?: readonly string[];
      min_score?: number;
    }
);

/** One entry of the policy file's `guardrails`. */
export interface GuardrailEntry {
  name?: string;
  scope?: Scope;
  guardrail: {
    stage: Stage;
    detectors: readonly DetectorSpec[];
    timeout_ms?: number;
    fail_mode?: FailMode;
    apply_to_embeddings?: boolean;
    stream_window_bytes?: number;
  };
}

/** One detector's run over one text. It holds none of that text. */
export interface Verdict {
  readonly stage: Stage;
  /** The name of the entry. */
  readonly row: string;
  readonly detector: string;
  readonly detector_type: DetectorSpec["type"] | "agent_scope";
  readonly action: DetectorAction;
  readonly outcome: "pass" | "flagged" | "masked" | "error_open" | "error_closed" | "blocked";
  readonly fail_mode: FailMode;
  readonly labels: readonly string[];
  readonly findings: number;
  readonly max_score: number;
  readonly latency_ms: number;
  readonly runs: number;
}

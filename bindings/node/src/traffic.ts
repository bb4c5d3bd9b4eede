// Rate limits and egress.

import { addon, guarded, type Handle } from "./native.js";
import type { Caller } from "./terms.js";
import { call, exchange, now, toWire } from "./wire.js";

/** One limit on one counter. */
export interface Ceiling {
  /** The name of the `rate_limits` entry. */
  rule: string;
  class: "agent" | "user" | "project";
  unit: "requests" | "tokens";
  project_id: number | null;
  agent_id: number | null;
  user_id: number | null;
  /** For one minute. */
  limit: number;
}

/** A call that was counted. */
export interface Admission {
  minute: number;
  ceilings: Ceiling[];
}

/** A policy's `rate_limits`, counted in this process. Get one from `policy.throttle()`. */
export class Throttle {
  readonly #handle: Handle<"throttle">;

  /** @internal */
  constructor(policy: Handle<"policy">) {
    this.#handle = guarded(() => addon.newThrottle(policy));
  }

  /**
   * Counts one model call.
   *
   * @throws With `retry_after_seconds` in its `details` when a ceiling is reached.
   */
  admit(caller: Caller = {}): Admission {
    return this.#call("admit", { caller: toWire(caller), at: now() });
  }

  /** Takes back a call that was never made. */
  giveBack(admission: Admission): void {
    this.#call("give_back", { admission });
  }

  /** Counts the tokens that an admitted call used. */
  recordTokens(admission: Admission, tokens: number): void {
    this.#call("record_tokens", { admission, tokens, at: now() });
  }

  #call<T>(operation: string, request: object): T {
    return exchange(request, (text) => addon.callThrottle(this.#handle, operation, text));
  }
}

/** Where a connection goes, beyond its host. */
export interface EgressOptions {
  /** 443, if not given. */
  port?: number;
  /** The address that the host resolved to. Check it, then connect to that very address. */
  address?: string;
  /** Whether the operator named this host, which admits a private address. */
  named?: boolean;
}

/** `forbidden` covers link-local and metadata addresses, which no setting admits. */
export function classifyAddress(address: string): "public" | "private" | "forbidden" {
  return call("classify_address", { address });
}

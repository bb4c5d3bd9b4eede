import { requireText } from "./errors.js";
import type { JsonObject } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";
import { encode } from "./wire.js";

/** An output contract, as an agent stores it. */
export type ContractSpec =
  | { type: "json_schema"; schema: object }
  | { type: "regex"; pattern: string }
  | { type: "format"; format: "json" | "markdown" | "csv" };

/** How an answer breaks a contract. No part of it quotes the answer. */
export interface Violation {
  readonly valid: false;
  /** The schema keyword or the rule that failed. */
  readonly keyword: string;
  /** A JSON Pointer into the answer. */
  readonly path: string;
  readonly message: string;
}

/** The result of {@link OutputContract.validate}. */
export type Validation =
  Readonly<{ valid: true; keyword: null; path: null; message: null }> | Violation;

const VALID: Validation = Object.freeze({ valid: true, keyword: null, path: null, message: null });

/** A rule that an agent's final answer must meet. Compile it once and keep it. */
export class OutputContract {
  readonly #handle: Handle<"contract">;
  readonly #stored: string;

  /** @throws `OUTPUT_CONTRACT_INVALID`, with the limit that failed as its `reason`. */
  constructor(spec: ContractSpec) {
    this.#stored = encode(spec);
    this.#handle = guarded(() => addon.newContract(this.#stored));
  }

  /** Whether a provider can be made to follow it exactly. */
  get strict(): boolean {
    return guarded(() => addon.isStrict(this.#handle));
  }

  /** Checks the text of an answer. */
  validate(answer: string): Validation {
    requireText("answer", answer);
    const violation = guarded(() => addon.validate(this.#handle, answer));
    return violation === null ? VALID : JSON.parse(violation);
  }

  /** The response format to send to a provider, or `null` if it cannot follow this contract. */
  responseFormat(provider: "openai" | "anthropic"): JsonObject | null {
    return JSON.parse(guarded(() => addon.responseFormat(this.#handle, encode(provider))));
  }

  /** The message that asks the model to answer again, or `null` if the answer is valid. */
  retryMessage(answer: string): string | null {
    requireText("answer", answer);
    return guarded(() => addon.retryMessage(this.#handle, answer));
  }

  /** The contract as an agent stores it. */
  toJSON(): ContractSpec {
    return JSON.parse(this.#stored);
  }
}

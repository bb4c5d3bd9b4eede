import type { JsonValue } from "./json.js";

/** A refusal. It never quotes inspected text. */
export class PolicyError extends Error {
  /** The stable code, such as `RUN_CAP_ABOVE_TIER`. */
  readonly code: string;
  /** Which rule failed, for codes that cover several. */
  readonly reason: string | null;
  /** Further facts under their wire names, such as `cap` or `line`. */
  readonly details: Readonly<Record<string, JsonValue>>;

  constructor(
    code: string,
    message: string,
    options: { reason?: string | null; details?: Readonly<Record<string, JsonValue>> } = {},
  ) {
    super(message);
    this.code = code;
    this.reason = options.reason ?? null;
    this.details = options.details ?? {};
  }

  /** The error as HTTP bodies and saved runs carry it. */
  toJSON(): WireError {
    const { code, message, reason, details } = this;
    return { ...details, code, message, ...(reason === null ? {} : { reason }) };
  }

  /** The opposite of {@link toJSON}. */
  static fromJSON({ code, message, reason, ...details }: WireError): PolicyError {
    return new PolicyError(code, message, { reason: reason as string | undefined, details });
  }

  static {
    PolicyError.prototype.name = "PolicyError";
  }
}

/** A {@link PolicyError} as plain data: its details stand beside `code`, `message` and `reason`. */
export type WireError = { code: string; message: string } & Record<string, JsonValue>;

/** @internal The error for a call of the wrong shape. */
export function invalidInput(message: string): PolicyError {
  return new PolicyError("INPUT_INVALID", message);
}

/** @internal */
export function requireText(name: string, value: unknown): asserts value is string {
  if (typeof value !== "string") {
    throw invalidInput(`\`${name}\` must be a string, not ${value === null ? null : typeof value}`);
  }
}

/** @internal The addon would wrap or round any other number. */
export function requireCount(name: string, value: unknown): asserts value is number {
  if (typeof value !== "number" || value >>> 0 !== value) {
    throw invalidInput(`\`${name}\` must be a whole number, 0 or more and in range`);
  }
}

/** @internal What the addon threw, as the package's one kind of error. */
export function fromNative(thrown: unknown): PolicyError {
  if (thrown instanceof PolicyError) return thrown;
  const { code, message } = thrown as { code?: string; message: string };
  if (code === "Cancelled") return PolicyError.fromJSON(JSON.parse(message));
  // Neither a panic's message nor that of a failed conversion is passed on: they can quote text.
  if (code === "GenericFailure") {
    const bug = "elitea-policy failed inside; nothing was allowed. This is a bug: please report it";
    return new PolicyError("INTERNAL_ERROR", bug);
  }
  return invalidInput("an argument has the wrong type");
}

// JSON that loses nothing. `JSON.stringify` alone writes NaN as `null` and a Map as `{}`, so two
// different calls would share a digest; `JSON.parse` alone rounds big integers.

import { PolicyError } from "./errors.js";

/** What JSON can hold. */
export type JsonValue = string | number | boolean | null | JsonValue[] | JsonObject;

/** A JSON object. */
export type JsonObject = { [key: string]: JsonValue };

/** The engine's own limit, which also ends a value that contains itself. */
const MAX_DEPTH = 128;

/** Gives the JSON text to write for a value that JSON cannot hold, or `undefined` to refuse it. */
type Substitute = (value: unknown) => string | undefined;

/** Gives the value to write in place of one that was given. */
type Convert = (given: unknown) => unknown;

/** @internal Compact JSON, with BigInts as digits. What JSON cannot hold is an error with `code`. */
export function stringify(
  value: unknown,
  code = "ARGUMENTS_INVALID",
  substitute?: Substitute,
  convert: Convert = asSent,
): string {
  if (isPlain(value, 0)) return JSON.stringify(value);
  return write(value, 0, { code, substitute, convert });
}

interface Rules {
  code: string;
  substitute: Substitute | undefined;
  convert: Convert;
}

function isPlain(value: unknown, depth: number): boolean {
  if (typeof value !== "object") {
    return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  }
  if (value === null) return true;
  if (depth === MAX_DEPTH) return false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (!isPlain(value[index], depth + 1)) return false;
    }
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (member !== undefined && !isPlain(member, depth + 1)) return false;
  }
  return true;
}

function write(given: unknown, depth: number, rules: Rules): string {
  const { code, substitute, convert } = rules;
  const refuse = (reason: string, message: string) => new PolicyError(code, message, { reason });
  // Programs often give BigInt a `toJSON` that writes a string, which would change the digest.
  if (typeof given === "bigint") return given.toString();
  const value = convert(given);
  if (isPlain(value, MAX_DEPTH)) return JSON.stringify(value);
  if (JSON.isRawJSON(value)) return JSON.stringify(value);
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (type !== "Array" && type !== "Object") {
    const text = substitute?.(value);
    if (text !== undefined) return text;
    if (typeof value === "number") throw refuse("not_finite", "a number is NaN or infinite");
    throw refuse("not_json", `JSON has no value of type \`${type}\``);
  }
  if (depth === MAX_DEPTH) {
    throw refuse("too_deep", `arrays and objects are nested more than ${MAX_DEPTH} deep`);
  }
  const inner = (item: unknown) => write(item, depth + 1, rules);
  if (Array.isArray(value)) return `[${Array.from(value, inner).join(",")}]`;
  const members = Object.entries(value as object).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${inner(member)}`).join(",")}}`;
}

/** @internal The value that stands for this one in JSON. */
export function asSent(value: unknown): unknown {
  const convertible = value as { toJSON?: unknown } | null | undefined;
  return typeof convertible?.toJSON === "function" ? convertible.toJSON() : value;
}

/** Reads valid JSON. An integer that a number cannot hold exactly becomes a BigInt. */
function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source = "" }) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value,
  );
}

/**
 * @internal Reads a changed copy of `original`, which went out as `written` writes it. What did
 * not change keeps its type.
 */
export function parseLike(
  text: string,
  original: unknown,
  written = (value: unknown) => stringify(value, "", () => "null"),
): unknown {
  return keepTypes(parse(text), original, written);
}

function keepTypes(copy: unknown, original: unknown, written: (value: unknown) => string): unknown {
  if (typeof copy !== "object" || copy === null) {
    const differs = copy !== original && original !== undefined;
    return differs && stringify(copy) === written(original) ? original : copy;
  }
  if (typeof original === "object" && original !== null) {
    const [members, originals] = [copy, original] as [Members, Members];
    for (const key of Object.keys(members)) {
      if (!Object.hasOwn(originals, key)) continue;
      members[key] = keepTypes(members[key], originals[key], written);
    }
  }
  return copy;
}

type Members = Record<string, unknown>;

/** @internal */
export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}

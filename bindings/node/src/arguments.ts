import { parseLike, stringify } from "./json.js";
import { addon, guarded } from "./native.js";
import { call } from "./wire.js";

/** A tool call's arguments: the model's JSON text, or an object or array. It may hold BigInts. */
export type Arguments = string | object;

/** Arguments handed back: text for text, else a value of the same shape. */
export type SameKind<A extends Arguments> = A extends string ? string : A;

/** Converting would turn the half into another character. This is refused for the same reason. */
const LONE_SURROGATE = '"\\ud800"';

/** @internal */
export function argumentText(args: unknown): string {
  if (typeof args !== "string") return stringify(args);
  return args.isWellFormed() ? args : LONE_SURROGATE;
}

/** @internal A model can write `1e999`. It is spelled out, so that the run refuses the call. */
export function modelArgumentText(args: unknown): string {
  if (typeof args === "string") return argumentText(args);
  const spelled = (value: unknown) => (typeof value === "number" ? String(value) : undefined);
  return stringify(args ?? {}, "ARGUMENTS_INVALID", spelled);
}

/** @internal `result`, which the engine made of `sent`, in the kind that the caller gave. */
export function sameKind<A extends Arguments>(result: string, sent: string, given: A): SameKind<A> {
  if (result === sent) return given as SameKind<A>;
  return (typeof given === "string" ? result : parseLike(result, given)) as SameKind<A>;
}

/**
 * The digest that an approval is bound to, the same in every language. Key order and spacing do
 * not change it.
 *
 * @throws `ARGUMENTS_INVALID` for a duplicate key, NaN, half an emoji or a type that JSON lacks.
 */
export function argumentDigest(args: Arguments | number | bigint | boolean | null): string {
  const text = argumentText(args);
  return guarded(() => addon.argumentDigest(text));
}

/** The text that {@link argumentDigest} hashes: compact JSON with sorted keys. */
export function canonicalArguments(args: Arguments): string {
  return call("canonical_arguments", { arguments: argumentText(args) });
}

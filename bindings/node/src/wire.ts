// Calls that go by name. Options are in camelCase here and in snake_case on the wire.

import { fromNative, invalidInput } from "./errors.js";
import { stringify } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";

const MAX_REMEMBERED_KEYS = 256;

/** A pattern costs more than the step that it renames a key for. */
function remembering(rename: (key: string) => string): (key: string) => string {
  const known = new Map<string, string>();
  return (key) => {
    const name = known.get(key) ?? rename(key);
    if (known.size < MAX_REMEMBERED_KEYS) known.set(key, name);
    return name;
  };
}

const snake = remembering((key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
const camel = remembering((key) => key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()));

function renamed(object: object, rename: (key: string) => string): Record<string, unknown> {
  const result: Record<string, unknown> = {};
  for (const key of Object.keys(object)) {
    const value = (object as Record<string, unknown>)[key];
    if (value === undefined) continue;
    const name = rename(key);
    if (Object.hasOwn(result, name) || name === "__proto__") {
      throw invalidInput(`the key \`${camel(name)}\` is given twice, or is not allowed`);
    }
    result[name] = value;
  }
  return result;
}

/** The object with its own keys in snake_case. What it holds is left alone. */
export function toWire(object: object): Record<string, unknown> {
  if (typeof object !== "object" || object === null || Array.isArray(object)) {
    throw invalidInput("expected an object with named fields");
  }
  return renamed(object, snake);
}

/** The object with its own keys in camelCase. What it holds is left alone. */
export function fromWire<T>(object: object): T {
  return renamed(object, camel) as T;
}

export function encode(request: unknown): string {
  return stringify(request, "INPUT_INVALID");
}

/** Sends `request` with its keys in snake_case, and reads the answer. */
export function exchange<T>(request: object, send: (request: string) => string): T {
  return JSON.parse(submit(request, send));
}

/** Sends the options of a frequent call, most of which have none. */
export function withOptions<T>(options: object | undefined, send: (more?: string) => T): T {
  const isEmpty = options === undefined || Object.keys(toWire(options)).length === 0;
  return isEmpty ? guarded(send) : submit(options, send);
}

/** Sends `request` with its keys in snake_case. An error names them as the caller knows them. */
export function submit<T>(request: object, send: (request: string) => T): T {
  const text = withoutHalves(encode(toWire(request)));
  try {
    return send(text);
  } catch (thrown) {
    const error = fromNative(thrown);
    const namesAnOption = /^(`\w+`: unknown key|the key `\w+` is missing)/.test(error.message);
    if (error.code !== "INPUT_INVALID" || !namesAnOption) throw error;
    throw invalidInput(error.message.replace(/`\w+`/g, camel));
  }
}

/** `JSON.stringify` escapes a surrogate only when it stands alone. The engine reads U+FFFD. */
function withoutHalves(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:(ud...)|.)/g, (escaped, half) => (half ? "\ufffd" : escaped));
}

export const DEFAULT_POLICY = addon.defaultPolicy();

/** One of the operations of the `elitea-policy-ffi` crate. */
export function call<T>(
  operation: string,
  request: object = {},
  policy: Handle<"policy"> = DEFAULT_POLICY,
): T {
  return exchange(request, (text) => addon.call(policy, operation, text));
}

/** Every time comes from `Date.now()`, so that a program's fake timers hold here too. */
export function now(): Date {
  return new Date(Date.now());
}

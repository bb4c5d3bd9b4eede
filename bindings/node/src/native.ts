// The addon. Its side is in ../native; strings named `request` or typed `Json` hold JSON text.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fromNative } from "./errors.js";

declare const kind: unique symbol;

/** State that lives in the addon until the handle is collected. */
export type Handle<Kind extends string> = { readonly [kind]: Kind };

type Json = string;

interface Addon {
  runCommand(commandLine: string[]): number;
  argumentDigest(args: Json): string;
  envelope(source: string, content: string): string;

  defaultPolicy(): Handle<"policy">;
  policyFromYaml(text: string): Handle<"policy">;
  loadPolicy(path: string): Handle<"policy">;
  call(policy: Handle<"policy">, operation: string, request: Json): Json;
  decide(
    policy: Handle<"policy">,
    toolkit: string,
    tool: string,
    tier: string,
    flags: number,
    args?: Json,
    toolkitName?: string | null,
    pinned?: string | null,
  ): Json;
  newThrottle(policy: Handle<"policy">): Handle<"throttle">;
  callThrottle(throttle: Handle<"throttle">, operation: string, request: Json): Json;

  newContract(stored: Json): Handle<"contract">;
  validate(contract: Handle<"contract">, answer: string): Json | null;
  isStrict(contract: Handle<"contract">): boolean;
  responseFormat(contract: Handle<"contract">, provider: Json): Json;
  retryMessage(contract: Handle<"contract">, failed: Json): string;

  newGuardrail(entry: Json): Handle<"guardrail">;
  policyGuardrail(policy: Handle<"policy">, stage: Json, caller: Json): Handle<"guardrail">;
  isEmpty(guardrail: Handle<"guardrail">): boolean;
  check(
    guardrail: Handle<"guardrail">,
    text: string,
    kind: number,
    knowsClean: boolean,
  ): Json | null;
  checkStep(guardrail: Handle<"guardrail">, text: string, kind: number, answered: Json): Json;
  newStream(guardrail: Handle<"guardrail">): Handle<"stream">;
  push(stream: Handle<"stream">, chunk: string): string | null;
  finish(stream: Handle<"stream">): string;
  streamVerdicts(stream: Handle<"stream">): Json;

  startRun(policy: Handle<"policy">, options: Json, now: number): Handle<"run">;
  restoreRun(policy: Handle<"policy">, saved: Json): Handle<"run">;
  callRun(run: Handle<"run">, operation: string, request: Json, now: number): Json;
  runGuardrail(run: Handle<"run">, request: Json): Handle<"guardrail">;
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `${platform}.node`);
  if (!existsSync(file)) {
    throw new Error(
      `this copy of elitea-policy was not built for ${platform}; ` +
        "install it from its git repository, which builds it with Rust",
    );
  }
  return require(file);
}

export const addon = load();

/** Calls the addon. Only a `PolicyError` comes out. */
export function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    throw fromNative(thrown);
  }
}

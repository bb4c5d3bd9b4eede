// The addon. Its side is in ../native; strings named `request` or typed `Json` hold JSON text.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fromNative } from "./errors.js";

declare const kind: unique symbol;

/** State that lives in the addon until the handle is collected. */
export type Handle<Kind extends string> = { readonly [kind]: Kind };

type Json = string;
/** The options of a call, if it has any. */
type More = Json | undefined;

interface Addon {
  runCommand(commandLine: string[]): number;
  argumentDigest(args: Json): string;
  envelope(source: string, content: string, number?: number): string;
  grounding(answer: string, sources: number): Json;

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
  disclose(
    policy: Handle<"policy">,
    toolkit: string,
    tool: string,
    args: Json,
    runId: string,
    more: More,
  ): Json;
  newThrottle(policy: Handle<"policy">): Handle<"throttle">;
  callThrottle(throttle: Handle<"throttle">, operation: string, request: Json): Json;

  newContract(stored: Json): Handle<"contract">;
  validate(contract: Handle<"contract">, answer: string): Json | null;
  isStrict(contract: Handle<"contract">): boolean;
  responseFormat(contract: Handle<"contract">, provider: Json): Json;
  retryMessage(contract: Handle<"contract">, answer: string): string | null;

  newGuardrail(entry: Json): Handle<"guardrail">;
  policyGuardrail(policy: Handle<"policy">, stage: string, caller: Json): Handle<"guardrail">;
  secretsMasker(): Handle<"guardrail">;
  isEmpty(guardrail: Handle<"guardrail">): boolean;
  enforces(guardrail: Handle<"guardrail">): boolean;
  check(
    guardrail: Handle<"guardrail">,
    text: string,
    isWide: boolean,
    kind: number,
    knowsClean: boolean,
  ): Json | null;
  checkStep(guardrail: Handle<"guardrail">, text: string, kind: number, answered: Json): Json;
  newStream(guardrail: Handle<"guardrail">): Handle<"stream">;
  push(stream: Handle<"stream">, chunk: string): string | null;
  finish(stream: Handle<"stream">): string;
  streamVerdicts(stream: Handle<"stream">): Json;

  startRun(
    policy: Handle<"policy">,
    tier: string,
    runId: string,
    more: More,
    now: number,
  ): Handle<"run">;
  restoreRun(policy: Handle<"policy">, saved: Json): Handle<"run">;
  beforeModel(
    run: Handle<"run">,
    agent: number,
    model: string,
    instructions: string,
    messages: Json,
    tools: More,
    more: More,
    now: number,
  ): Json;
  afterModel(run: Handle<"run">, ticket: number, reply: Json, more: More, now: number): Json;
  beforeTool(
    run: Handle<"run">,
    agent: number,
    id: string,
    toolkit: string,
    tool: string,
    args: Json,
    more: More,
    now: number,
  ): Json;
  afterTool(run: Handle<"run">, ticket: number, content: string, more: More, now: number): string;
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

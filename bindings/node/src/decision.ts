import { type Arguments, argumentText } from "./arguments.js";
import { invalidInput, PolicyError, requireText } from "./errors.js";
import { deepFreeze } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";
import type { Category, Tier } from "./terms.js";
import { fromWire } from "./wire.js";

/** What happens to a call. */
export type Effect = "allow" | "require_approval" | "deny";

/** The rule that stops a call. */
export type ApprovalRule = Readonly<
  | { source: "direct_call" | "platform" | "builtin" }
  | { source: "policy"; risk_tier: Tier; category: Category }
  | { source: "untrusted_read_then_act"; category: Category }
  | { source: "rule"; name: string }
>;

/** A rule in `observe` mode that matched, and what it would have done. */
export interface Observation {
  readonly name: string;
  readonly effect: Effect;
}

/** The answer to a tool call. It is frozen. */
export interface Decision {
  readonly effect: Effect;
  readonly category: Category;
  /** The first rule with this effect, or `null` when the call is allowed. */
  readonly approvalRule: ApprovalRule | null;
  readonly observed: readonly Observation[];
}

/** What else identifies a tool. */
export interface ToolOptions {
  /** The toolkit's own name, when `toolkit` is its type. */
  toolkitName?: string | null;
  /** The category that an MCP tool was pinned with. */
  pinned?: Category | null;
}

/** The circumstances of a tool call. */
export interface DecideOptions extends ToolOptions {
  /** The risk tier of the run's root agent. */
  tier: Tier;
  /** Missing or unreadable arguments satisfy no rule's `unless`. */
  arguments?: Arguments | null;
  /** Whether a tool has returned a result earlier in this turn. */
  afterRead?: boolean;
  /** Whether the host has its own reason to ask a person. */
  hostRequiresApproval?: boolean;
  /** Whether the call comes from outside any run. It may then only read. */
  direct?: boolean;
}

/** Where a tool's category comes from. `default` means that nothing declares the tool. */
export type CategorySource = "builtin" | "policy" | "pin" | "default";

/** What a policy knows about a tool. */
export interface Tool {
  category: Category;
  categorySource: CategorySource;
  toolkitType: string | null;
  /** Whether it sends any request that the model writes. */
  rawRequest: boolean;
  /** Dollars for one call. */
  price: number;
}

/** A decision with all its reasons. */
export interface Explanation extends Omit<Tool, "category" | "price"> {
  decision: Decision;
  /** Every rule that matches the call. */
  grounds: { rule: ApprovalRule; effect: Effect; standing: "applied" | "observed" | "excused" }[];
  /** The same, in a few lines for a person. */
  text: string;
}

/** @internal Arguments that JSON cannot hold count as missing. */
export function readableArguments(args: Arguments | null | undefined): string | undefined {
  try {
    return args === undefined || args === null ? undefined : argumentText(args);
  } catch (error) {
    if (error instanceof PolicyError) return undefined;
    throw error;
  }
}

const FLAG_SETS = 8;
const MAX_REMEMBERED = 4096;
const MAX_REMEMBERED_NAME = 256;

/**
 * @internal Asks the engine, and remembers its answers to calls that are only names and flags.
 * A policy never changes, and looking an answer up costs a fraction of crossing into the addon.
 */
export class Decider {
  readonly #policy: Handle<"policy">;
  readonly #byName = new Map<string, Map<string, Decision[]>>();
  readonly #byAnswer = new Map<string, Decision>();
  #tools = 0;

  constructor(policy: Handle<"policy">) {
    this.#policy = policy;
  }

  decide(toolkit: string, tool: string, options: DecideOptions): Decision {
    checkKeys(options);
    const slot = tierIndex(options?.tier) * FLAG_SETS + flagsOf(options);
    if ((options.arguments ?? options.toolkitName ?? options.pinned ?? null) !== null) {
      return this.#ask(toolkit, tool, options);
    }
    const known = this.#byName.get(toolkit)?.get(tool)?.[slot];
    return known ?? this.#remember(toolkit, tool, slot, this.#ask(toolkit, tool, options));
  }

  #ask(toolkit: string, tool: string, options: DecideOptions): Decision {
    requireText("toolkit", toolkit);
    requireText("tool", tool);
    const { tier, toolkitName, pinned } = options;
    const [flags, args] = [flagsOf(options), readableArguments(options.arguments)];
    const answer = guarded(() =>
      addon.decide(this.#policy, toolkit, tool, tier, flags, args, toolkitName, pinned),
    );
    return this.#byAnswer.get(answer) ?? this.#read(answer);
  }

  #read(answer: string): Decision {
    const decision = deepFreeze(fromWire<Decision>(JSON.parse(answer)));
    if (this.#byAnswer.size < MAX_REMEMBERED) this.#byAnswer.set(answer, decision);
    return decision;
  }

  #remember(toolkit: string, tool: string, slot: number, decision: Decision): Decision {
    // Models invent names, so the memory for them is bounded.
    if (toolkit.length + tool.length > MAX_REMEMBERED_NAME) return decision;
    if (this.#tools === MAX_REMEMBERED) {
      this.#byName.clear();
      this.#tools = 0;
    }
    const tools = this.#byName.get(toolkit) ?? new Map<string, Decision[]>();
    const slots = tools.get(tool) ?? [];
    if (slots.length === 0) this.#tools++;
    slots[slot] = decision;
    this.#byName.set(toolkit, tools.set(tool, slots));
    return decision;
  }
}

/** The bits of `../native/policy.rs`. */
function flagsOf({ afterRead, hostRequiresApproval, direct }: DecideOptions): number {
  return (afterRead ? 1 : 0) | (hostRequiresApproval ? 2 : 0) | (direct ? 4 : 0);
}

function tierIndex(tier: Tier | undefined): number {
  switch (tier) {
    case "low":
      return 0;
    case "medium":
      return 1;
    case "high":
      return 2;
    case "critical":
      return 3;
    default:
      throw new PolicyError("TIER_INVALID", "give `{ tier }` as low, medium, high or critical");
  }
}

/** A mistyped `afterRead` must not pass as "nothing was read". */
function checkKeys(options: DecideOptions): void {
  if (typeof options !== "object") return;
  for (const key in options) {
    if (key !== "tier" && !OTHER_KEYS.includes(key)) {
      throw invalidInput(`\`${key}\`: unknown key; expected tier, ${OTHER_KEYS.join(", ")}`);
    }
  }
}

const OTHER_KEYS: readonly string[] = [
  "arguments",
  "afterRead",
  "toolkitName",
  "pinned",
  "hostRequiresApproval",
  "direct",
] satisfies (keyof DecideOptions)[];

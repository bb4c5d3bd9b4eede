import { answerBatch, type Batch, type Classify } from "./classifier.js";
import type { GuardrailEntry, Verdict } from "./detectors.js";
import { invalidInput, PolicyError, requireText, type WireError } from "./errors.js";
import { deepFreeze } from "./json.js";
import { addon, guarded, type Handle } from "./native.js";
import { GuardrailStream, transformStream } from "./stream.js";
import { fromEngine, toEngine } from "./surrogates.js";
import { encode } from "./wire.js";

/** One checked text. */
export interface Checked {
  /** The text with its masks. Empty when it is blocked. */
  readonly text: string;
  readonly blocked: boolean;
  /** One for each detector that ran. */
  readonly verdicts: readonly Verdict[];
  /** Why it is blocked: `guardrail_blocked` or `guardrail_unavailable`. */
  readonly error: PolicyError | null;
}

/** What a text is. `arguments` is JSON text, which stays valid JSON when it is masked. */
export interface CheckOptions {
  kind?: "message" | "tool_result" | "arguments";
}

/** In the order of `piece_kind` in `../native/guardrail.rs`. */
const KINDS = ["message", "tool_result", "arguments"];

/** V8 answers this without reading a string that it holds at one byte a character. */
const BEYOND_LATIN_1 = /[\u0100-\uffff]/;

type Replacement = [start: number, end: number, marker: string];
type WireChecked = { text: string | null; verdicts: Verdict[]; error: WireError | null };

/** @internal Entries that a policy has compiled already. */
export class Selected {
  constructor(readonly handle: Handle<"guardrail">) {}
}

/** The detectors that read one side of a model call. */
export class Guardrail {
  readonly #handle: Handle<"guardrail">;
  /** For each kind, the verdicts that all clean texts share. */
  readonly #clean: (readonly Verdict[])[] = [];

  /**
   * A guardrail of this one entry. It reads every text that it is given, whatever its scope.
   *
   * @throws `POLICY_INVALID`, which names the setting.
   */
  constructor(entry: GuardrailEntry);
  /** @internal */
  constructor(entry: Selected);
  constructor(entry: GuardrailEntry | Selected) {
    this.#handle =
      entry instanceof Selected ? entry.handle : guarded(() => addon.newGuardrail(encode(entry)));
  }

  /** Whether no entry applies, so that every text passes. */
  get isEmpty(): boolean {
    return guarded(() => addon.isEmpty(this.#handle));
  }

  /** Whether a detector masks or blocks. */
  get enforces(): boolean {
    return guarded(() => addon.enforces(this.#handle));
  }

  /** Checks a whole text. No remote detector is called, so each follows its fail mode. */
  check(text: string, options?: CheckOptions): Checked {
    requireText("text", text);
    const [isWide, kind] = [BEYOND_LATIN_1.test(text), kindOf(options)];
    const clean = this.#clean[kind];
    const answer = guarded(() =>
      addon.check(this.#handle, text, isWide, kind, clean !== undefined),
    );
    if (answer === null) return { text, blocked: false, verdicts: clean ?? [], error: null };
    const [evidence, replacements]: [WireChecked, Replacement[]] = JSON.parse(answer);
    const checked = read(evidence, replaced(text, replacements));
    // Remote detectors are not asked about an empty text, so its verdicts are its own.
    if (text !== "" && checked.verdicts.every(({ outcome }) => outcome === "pass")) {
      this.#clean[kind] = checked.verdicts;
    }
    return checked;
  }

  /** Checks a whole text, and has `classify` ask the remote detectors. */
  async checkWith(text: string, classify: Classify, options?: CheckOptions): Promise<Checked> {
    const [sent, kind] = [toEngine("text", text), kindOf(options)];
    // It would count as a failed detector, which an open entry lets pass.
    if (typeof classify !== "function") throw invalidInput("`classify` must be a function");
    const answered: object[] = [];
    for (;;) {
      const answer = guarded(() => addon.checkStep(this.#handle, sent, kind, encode(answered)));
      const step: WireChecked | { batch: Batch } = JSON.parse(answer);
      if (!("batch" in step))
        return read(step, step.text === null ? text : fromEngine(step.text, text));
      answered.push(await answerBatch(step.batch, classify));
    }
  }

  /** Starts on one text that arrives in chunks. */
  stream(): GuardrailStream {
    return new GuardrailStream(this.#handle);
  }

  /** The same as a web stream of strings. A block errors the stream with a `PolicyError`. */
  transformStream(): TransformStream<string, string> {
    return transformStream(this.stream());
  }
}

let secretsMasker: Guardrail | undefined;

/** The text with every secret that the built-in rules know replaced by a marker. */
export function maskSecrets(text: string): string {
  secretsMasker ??= new Guardrail(new Selected(guarded(() => addon.secretsMasker())));
  return secretsMasker.check(text).text;
}

function kindOf(options: CheckOptions | undefined): number {
  if (options === undefined) return 0;
  const { kind = "message", ...unknown } = options ?? {};
  if (!KINDS.includes(kind) || Object.keys(unknown).length > 0) {
    throw invalidInput(`the one option is \`kind\`, which is one of ${KINDS.join(", ")}`);
  }
  return KINDS.indexOf(kind);
}

function replaced(text: string, replacements: Replacement[]): string {
  let [result, copied] = ["", 0];
  for (const [start, end, marker] of replacements) {
    result += text.slice(copied, start) + marker;
    copied = end;
  }
  return result + text.slice(copied);
}

function read({ verdicts, error }: WireChecked, text: string): Checked {
  return {
    text,
    blocked: error !== null,
    verdicts: deepFreeze(verdicts),
    error: error && PolicyError.fromJSON(error),
  };
}

import type { Verdict } from "./detectors.js";
import { fromNative, invalidInput, requireText } from "./errors.js";
import { addon, guarded, type Handle } from "./native.js";
import { hasSurrogates, hideHalves, revealHalves } from "./surrogates.js";

const FIRST_HALF_AT_THE_END = /[\ud800-\udbff]$/;

/**
 * Masks one text as it arrives. Its pieces add up to what `guardrail.check` gives for the whole
 * text, however that is cut. Get one from `guardrail.stream()`.
 */
export class GuardrailStream {
  readonly #handle: Handle<"stream">;
  /** The first half of an emoji, until the next chunk brings the second. */
  #half = "";
  #hidesHalves = false;
  #isFinished = false;

  /** @internal */
  constructor(guardrail: Handle<"guardrail">) {
    this.#handle = guarded(() => addon.newStream(guardrail));
  }

  /** One for each detector, over the text so far. */
  get verdicts(): Verdict[] {
    return JSON.parse(guarded(() => addon.streamVerdicts(this.#handle)));
  }

  /**
   * Takes a chunk, and gives the text that may go on now.
   *
   * @throws `guardrail_blocked` or `guardrail_unavailable`.
   */
  push(chunk: string): string {
    requireText("chunk", chunk);
    if (this.#isFinished) throw invalidInput("this stream has finished; start another");
    if (this.#half === "" && !hasSurrogates(chunk)) return this.#send(chunk);
    const text = this.#half + chunk;
    const end = FIRST_HALF_AT_THE_END.test(text.slice(-1)) ? text.length - 1 : text.length;
    this.#half = text.slice(end);
    return this.#send(this.#hide(text.slice(0, end)));
  }

  /** Ends the text, and gives the rest of it. It throws as {@link push} does. */
  finish(): string {
    this.#isFinished = true;
    const last = this.#half === "" ? "" : this.#send(this.#hide(this.#half));
    this.#half = "";
    return last + this.#reveal(guarded(() => addon.finish(this.#handle)));
  }

  #send(text: string): string {
    try {
      return this.#reveal(addon.push(this.#handle, text) ?? text);
    } catch (thrown) {
      throw fromNative(thrown);
    }
  }

  #hide(text: string): string {
    this.#hidesHalves ||= !text.isWellFormed();
    return this.#hidesHalves ? hideHalves(text) : text;
  }

  #reveal(text: string): string {
    return this.#hidesHalves ? revealHalves(text) : text;
  }
}

/** @internal */
export function transformStream(stream: GuardrailStream): TransformStream<string, string> {
  const pass = (text: string, output: TransformStreamDefaultController<string>) => {
    if (text !== "") output.enqueue(text);
  };
  return new TransformStream({
    transform: (chunk, output) => pass(stream.push(chunk), output),
    flush: (output) => pass(stream.finish(), output),
  });
}

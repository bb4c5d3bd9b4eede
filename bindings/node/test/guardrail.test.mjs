import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { text as readAll } from "node:stream/consumers";
import { test } from "node:test";
import { Guardrail, maskSecrets, Policy } from "elitea-policy";
import { KEY, MASKED, refusal, secrets, seeded } from "./support.mjs";

const masking = new Guardrail(secrets("output"));
const blocking = new Guardrail(secrets("output", "block"));

function streamed(chunks) {
  const stream = masking.stream();
  return [...chunks.map((chunk) => stream.push(chunk)), stream.finish()];
}

test("a check gives text and verdicts, whatever came before it", () => {
  for (let round = 0; round < 2; round++) {
    const { text, blocked, verdicts } = masking.check("clean");
    assert.deepEqual(
      [text, blocked, verdicts.map(({ outcome }) => outcome)],
      ["clean", false, ["pass"]],
    );
    const masked = masking.check(`id ${KEY} ok`);
    assert.deepEqual([masked.text, masked.verdicts[0].outcome], [`id ${MASKED} ok`, "masked"]);
  }
  const flagging = new Guardrail(secrets("output", "flag"));
  flagging.check("clean");
  assert.equal(flagging.check(KEY).verdicts[0].outcome, "flagged");
  assert.equal(maskSecrets(KEY), MASKED);
  assert.deepEqual([masking.isEmpty, new Policy().guardrail("output").isEmpty], [false, true]);
});

test("a blocked text is withheld", () => {
  const { text, blocked, error } = blocking.check(`id ${KEY}`);
  assert.deepEqual([text, blocked, error.code], ["", true, "guardrail_blocked"]);
  const stream = blocking.stream();
  assert.deepEqual(
    refusal(error.code, () => stream.push(`id ${KEY} `) + stream.finish()),
    error,
  );
  assert.equal(stream.verdicts[0].outcome, "blocked");
});

test("half an emoji stays, and hides no secret", () => {
  for (const half of ["\ud83d", "\udd8a", "\ud83d \u{10f83d}"]) {
    assert.equal(masking.check(`${half}${KEY}${half}`).text, `${half}${MASKED}${half}`);
  }
});

test("masks stand in the right place in text of any width", () => {
  for (const filler of ["a ", "é", "雪", "🦊"]) {
    const around = (secret) => `${filler.repeat(200)}${secret} `.repeat(3) + filler;
    assert.equal(maskSecrets(around(KEY)), around(MASKED));
  }
});

test("an emoji that is split between two chunks goes on whole", () => {
  const pieces = streamed(["a \ud83e", `\udd8a ${KEY}`]);
  assert.equal(pieces.join(""), `a 🦊 ${MASKED}`);
  assert.ok(pieces.every((piece) => piece.isWellFormed()));
});

test("a stream gives what the whole text gives, however it is cut", () => {
  const pick = seeded(3);
  for (let round = 0; round < 500; round++) {
    const odd = round % 2 === 0 ? ["\ud83e", "\udd8a"] : ["\u{10f83e}"];
    const parts = [KEY, " ", "AKIA", "é", "🦊", "pwd=", "\n", ...odd];
    const text = Array.from({ length: pick(12) }, () => parts[pick(parts.length)]).join("");
    const chunks = [];
    for (let at = 0; at < text.length; at += chunks.at(-1).length) {
      chunks.push(text.slice(at, at + pick(5)));
    }
    assert.equal(streamed(chunks).join(""), masking.check(text).text);
  }
});

test("a finished stream takes no more, and no stream takes bytes", () => {
  const stream = masking.stream();
  refusal("INPUT_INVALID", () => stream.push(Buffer.from(KEY)));
  stream.finish();
  refusal("INPUT_INVALID", () => stream.push("lost"));
});

test("the TransformStream masks bytes that arrive one by one, and errors on a block", async () => {
  const through = (guardrail) => {
    const bytes = [...Buffer.from(`ñ雪🦊 ${KEY}`)].map((byte) => Buffer.of(byte));
    const text = Readable.toWeb(Readable.from(bytes)).pipeThrough(new TextDecoderStream());
    return readAll(text.pipeThrough(guardrail.transformStream()));
  };
  assert.ok(masking.transformStream() instanceof TransformStream);
  assert.equal(await through(masking), `ñ雪🦊 ${MASKED}`);
  await assert.rejects(through(blocking), { name: "PolicyError", code: "guardrail_blocked" });
});

test("a bad entry names its setting", () => {
  const entry = { guardrail: { stage: "output", detectors: [{ type: "secret", action: "mask" }] } };
  assert.match(refusal("POLICY_INVALID", () => new Guardrail(entry)).message, /mean `secrets`/);
});

test("a remote detector is the host's to call, and is never skipped", async () => {
  const detectors = [
    { name: "pii", type: "http", url: "https://pii.example.test/", action: "mask" },
  ];
  const guardrail = new Guardrail({
    guardrail: { stage: "output", detectors, fail_mode: "closed", timeout_ms: 200 },
  });
  const found = await guardrail.checkWith("🦊 Kim", async ({ detector, text }) => {
    assert.deepEqual([detector, text], ["pii", "🦊 Kim"]);
    return [{ label: "name", score: 1, span: { code_points: { start: 2, end: 5 } } }];
  });
  assert.equal(found.text, "🦊 [REDACTED:name]");

  assert.equal(guardrail.check("Kim").error.code, "guardrail_unavailable");
  await assert.rejects(guardrail.checkWith("Kim"), { code: "INPUT_INVALID" });
  const never = () => new Promise(() => {});
  const badSpan = () => [{ label: "name", score: 1, span: [0, 3] }];
  for (const classify of [() => Promise.reject(), () => ({}), () => [{}], badSpan, never]) {
    assert.equal((await guardrail.checkWith("Kim", classify)).error.code, "guardrail_unavailable");
  }
});

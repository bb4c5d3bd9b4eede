// Masking large texts, which V8 holds at one byte a character or at two.
// needs: node-package

import assert from "node:assert/strict";
import { bestNs, OURS, prose, report } from "./_harness.mjs";

const { Guardrail } = await import(process.env.BENCH_NODE_PACKAGE);

const masking = (detector) =>
  new Guardrail({ guardrail: { stage: "output", detectors: [{ ...detector, action: "mask" }] } });
const syllable = (n) => "bcdfghklmnprstvz"[n % 16] + "aeiou"[n % 5];
const terms = Array.from({ length: 1000 }, (_, n) =>
  [n, n >> 2, n >> 4, n >> 6].map(syllable).join(""),
);
const patterns = terms.slice(0, 64).map((term) => `\\b${term.slice(0, 3).toUpperCase()}-\\d{6}\\b`);
const [secrets, names] = [
  masking({ type: "secrets" }),
  masking({ type: "regex", terms, patterns }),
];

/** A secret and a term follow every 64 KiB. */
const planted = (part, times) => `${part}\n${terms[7]} AKIA${"FAKE".repeat(4)}\n`.repeat(times);
const foreign = "Заказ отправлен клиенту после оплаты. 注文は支払い後に発送されました。 ".repeat(
  550,
);

for (const [row, guardrail, part, times] of [
  ["Mask secrets, 16 MiB of prose", secrets, prose(64 << 10), 256],
  ["Mask secrets, the same with emoji", secrets, `${prose(64 << 10)}🦊`, 256],
  ["Mask secrets, 1 MiB of non-Latin text", secrets, foreign, 16],
  ["Mask 1,000 terms and 64 patterns, 16 MiB of prose", names, prose(64 << 10), 256],
]) {
  const text = planted(part, times);
  assert.equal(guardrail.check(text).text.split("[REDACTED").length - 1, times);
  // Reading a character makes V8 join the pieces of the result, as any use of it would.
  const time = bestNs(() => guardrail.check(text).text.charCodeAt(0));
  report(`${row}, Node`, OURS, time);
}

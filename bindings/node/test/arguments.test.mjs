import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { argumentDigest, canonicalArguments, envelope, grounding, Policy } from "elitea-policy";
import { refusal, seeded } from "./support.mjs";

const sha256 = (text) => `sha256:${createHash("sha256").update(text).digest("hex")}`;

test("a BigInt keeps every digit, as an int does in Python", () => {
  const text = '{"id":1180591620717411303425,"n":5}';
  assert.equal(argumentDigest({ n: 5n, id: 2n ** 70n + 1n }), sha256(text));
  assert.equal(argumentDigest(text), sha256(text));
});

test("raw JSON counts as what it writes", () => {
  assert.equal(argumentDigest({ n: JSON.rawJSON("1.50") }), sha256('{"n":1.50}'));
});

test("a `toJSON` on BigInt does not change a digest", (t) => {
  BigInt.prototype.toJSON = function () {
    return String(this);
  };
  t.after(() => delete BigInt.prototype.toJSON);
  assert.equal(argumentDigest({ n: 5n }), sha256('{"n":5}'));
});

test("a value is digested as the JSON that would be sent for it", () => {
  class Point {
    x = 1;
  }
  const value = {
    at: new Date(0),
    gone: undefined,
    point: new Point(),
    bare: Object.assign(Object.create(null), { a: 1 }),
    foreign: runInNewContext("({ list: [1] })"),
    ...JSON.parse('{"__proto__": 1}'),
  };
  assert.equal(canonicalArguments(value), canonicalArguments(JSON.stringify(value)));
});

test("what JSON would lose is refused", () => {
  const loop = {};
  loop.a = loop.b = loop;
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  for (const [reason, values] of Object.entries({
    not_finite: [{ a: Number.NaN }, [Number.POSITIVE_INFINITY]],
    not_json: [new Map([["a", 1]]), [undefined], Array(1), { f() {} }, [Symbol()], undefined],
    too_deep: [loop, nested(129)],
    lone_surrogate: [{ a: "\ud83d" }, { "\udc00": 1 }, '"\ud83d"', '"\\\ud83d"'],
    duplicate_key: ['{"a":1,"a":2}'],
  })) {
    for (const value of values) {
      assert.equal(refusal("ARGUMENTS_INVALID", () => argumentDigest(value)).reason, reason);
    }
  }
  assert.equal(argumentDigest(nested(128)), sha256(JSON.stringify(nested(128))));
});

test("small and large values are written alike", () => {
  const pick = seeded(4);
  const text = () => Array.from({ length: pick(9) }, () => [...'aaé雪🦊"\\\n'][pick(8)]).join("");
  const list = (depth) => Array.from({ length: pick(9) }, () => value(depth + 1));
  const value = (depth) =>
    [
      text,
      () => [null, true, -0, 0.1, 1e21, -7][pick(6)],
      () => list(depth),
      () => Object.fromEntries(list(depth).map((member) => [text(), member])),
    ][pick(depth < 4 ? 4 : 2)]();
  const nearTheLimit = Array.from({ length: 16 }, (_, extra) => ["a".repeat(2036 + extra)]);
  for (const args of [...nearTheLimit, ...Array.from({ length: 300 }, () => list(0))]) {
    assert.equal(argumentDigest(args), argumentDigest(JSON.stringify(args)));
  }
  const nested = {
    a: 1,
    get b() {
      return argumentDigest({ z: 2 });
    },
  };
  assert.equal(argumentDigest(nested), argumentDigest(JSON.stringify(nested)));
});

test("text of any width crosses intact", () => {
  const [pick, letters] = [seeded(2), ["a", "a", "a", "é", "雪", "🦊", "\u{10ffff}"]];
  for (let round = 0; round < 200; round++) {
    const text = Array.from({ length: pick(3000) }, () => letters[pick(letters.length)]).join("");
    assert.equal(argumentDigest([text]), sha256(`["${text}"]`));
  }
});

test("marked arguments come back in their own kind, with their own types", () => {
  const mark = (args) => new Policy().disclose("github", "comment_on_issue", args, { runId: "r1" });
  const rest = { big: 2n ** 70n, small: 5n, float: 1e20, at: new Date(0), digits: "1".repeat(20) };
  const { comment, ...others } = mark(Object.freeze({ comment: "Hi", ...rest }));
  assert.match(comment, /^Hi[\s\S]*Generated with Elitea AI/);
  assert.deepEqual(others, rest);
  assert.match(mark('{"n": 1.50, "comment": "Hi"}'), /^\{"n": 1\.50, "comment": "Hi.*Elitea AI/);
  assert.equal(mark(rest), rest);
});

test("an envelope takes text as it is, and anything else as compact JSON", () => {
  assert.notEqual(envelope("t", "x", { number: 2 }), envelope("t", "x"));
  assert.match(envelope("get_issue", "half \ud83d"), /\nhalf \ud83d\n/);
  assert.match(
    envelope("get_issue", { b: 2n ** 70n, a: [1] }),
    /\{"b":1180591620717411303424,"a":\[1\]\}/,
  );
});

test("the spans of grounding index a JavaScript string", () => {
  const answer = "The 🦊 and \ud83d ran far away today [1]. The dog stayed at home all day.";
  const [{ start, end }] = grounding(answer, { sources: 1 }).uncited;
  assert.equal(answer.slice(start, end), "The dog stayed at home all day.");
  assert.equal(grounding(answer, { sources: 0 }), null);
});

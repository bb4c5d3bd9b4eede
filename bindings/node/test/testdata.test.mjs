// Every case in testdata/, taken through this package's own classes.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { Policy, PolicyError } from "elitea-policy";
import { parse } from "yaml";
import { policyOf, ROOT } from "./support.mjs";
import { ACTIONS, ofError } from "./testdata/actions.mjs";
import { matches } from "./testdata/expect.mjs";

const START = Date.parse("2030-01-01T00:00:00Z");
const FOLDER = join(ROOT, "testdata");

function take(world, action, given) {
  try {
    return ACTIONS[action](given, world);
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return { ...ofError(error), thrown: true };
  }
}

const names = readdirSync(FOLDER).filter((name) => name.endsWith(".policy.test.yaml"));
assert.notEqual(names.length, 0);

for (const name of names) {
  const text = readFileSync(join(FOLDER, name), "utf8");
  const file = parse(text, { merge: true, maxAliasCount: -1 });

  describe(name, () => {
    it("passes as a whole in `policy.test`", () => {
      const { passed, failed } = new Policy().test(text);
      assert.deepEqual({ passed, failed }, { passed: file.cases.length, failed: 0 });
    });

    for (const { name, policy, steps, ...onlyStep } of file.cases) {
      it(name, (t) => {
        let now = START;
        t.mock.method(Date, "now", () => now);
        const world = { policy: policyOf(policy ?? file.policy), suspensions: [] };
        for (const { name: _, at, times = 1, expect, ...rest } of steps ?? [onlyStep]) {
          const [[action, given]] = Object.entries(rest);
          if (at !== undefined) now = START + Math.round(at * 1000);
          for (let time = 0; time < times; time++) {
            const result = take(world, action, given ?? {});
            const isRight =
              (!expect || matches(expect, result)) && (!result.thrown || expect?.error);
            assert.ok(isRight, JSON.stringify({ action, expect, result }));
          }
        }
      });
    }
  });
}

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Policy, PolicyError } from "elitea-policy";

export const ROOT = join(import.meta.dirname, "../../..");

export const KEY = `AKIA${"FAKE".repeat(4)}`;
export const MASKED = "[REDACTED:aws-access-key-id]";

export const secrets = (stage, action = "mask") => ({
  name: `secrets-${stage}`,
  guardrail: { stage, detectors: [{ type: "secrets", action }] },
});

export const policyOf = (sections) => Policy.fromYaml(JSON.stringify({ version: 1, ...sections }));

/** The error that `work` throws, which must have this code. */
export function refusal(code, work) {
  try {
    work();
  } catch (error) {
    assert.ok(error instanceof PolicyError, error);
    assert.equal(error.code, code, error.message);
    return error;
  }
  assert.fail(`expected ${code}`);
}

/** An empty folder that goes away with the test `t`. */
export function emptyFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "elitea-policy-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Whole numbers below a bound, the same ones for each seed. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

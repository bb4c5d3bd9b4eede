// Lints agent files, or masks the secrets in a stream.
//
//   node tool.mjs lint agents
//   node tool.mjs mask < transcript.txt

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { checkPaths, Policy, PolicyError } from "elitea-policy";

const POLICY_FILE = new URL("elitea-policy.yaml", import.meta.url);

function lint(paths) {
  const { files, findings } = checkPaths(paths, { policy: POLICY_FILE });
  for (const { file, line, severity, code, message } of findings) {
    console.log(`${file}:${line}: ${severity} ${code}: ${message}`);
  }
  console.log(`checked: ${files}, findings: ${findings.length}`);
  return findings.some(({ severity }) => severity === "error") ? 1 : 0;
}

async function mask() {
  const guardrail = Policy.load(POLICY_FILE).guardrail("output");
  const text = Readable.toWeb(process.stdin).pipeThrough(new TextDecoderStream());
  await pipeline(text.pipeThrough(guardrail.transformStream()), process.stdout);
  return 0;
}

function usage() {
  console.error("usage: node tool.mjs lint PATH... | node tool.mjs mask");
  return 2;
}

const [verb, ...paths] = process.argv.slice(2);
try {
  process.exitCode = await (verb === "lint" ? lint(paths) : verb === "mask" ? mask() : usage());
} catch (error) {
  if (!(error instanceof PolicyError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 2;
}

// What a program waits for at its start: the import, then its policy.
// needs: node-package

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { bestNs, INPUTS, OURS, report } from "./_harness.mjs";

const { Policy } = await import(process.env.BENCH_NODE_PACKAGE);

const PROCESSES = 7;

for (const [side, name] of [
  [OURS, process.env.BENCH_NODE_PACKAGE],
  ["ajv", "ajv"],
  ["cedar-wasm", "@cedar-policy/cedar-wasm/nodejs"],
]) {
  // Node's own start is left out.
  const code = `const now = process.hrtime.bigint, start = now();
    require(${JSON.stringify(name)}); Number(now() - start)`;
  const cwd = new URL(".", import.meta.url);
  const once = () => Number(execFileSync(process.execPath, ["--print", code], { cwd }));
  report("Import, Node", side, Math.min(...Array.from({ length: PROCESSES }, once)));
}

const tools = Object.fromEntries([..."abcdefghij"].map((name) => [name, "read"]));
const kits = Array.from({ length: 100 }, (_, n) => [`kit${n}`, { type: "mcp", tools }]);
for (const [size, policy] of [
  ["50 sensitive tools", JSON.parse(readFileSync(new URL("decisions.json", INPUTS))).policy],
  ["1,000 own tools", { version: 1, toolkits: Object.fromEntries(kits) }],
]) {
  const text = JSON.stringify(policy);
  const time = bestNs(() => Policy.fromYaml(text));
  report(`Policy load, ${size}, Node`, OURS, time);
}

// The digest of native arguments, beside RFC 8785 in JavaScript.
// needs: node-package

import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import { bestNs, OURS, report } from "./_harness.mjs";
import { TICKETS } from "./_tickets.mjs";

const { argumentDigest } = await import(process.env.BENCH_NODE_PACKAGE);

for (const { size, text } of TICKETS) {
  const row = `Argument digest, ${size}, Node`;
  const value = JSON.parse(text);
  const ours = () => argumentDigest(value);
  const peer = () => `sha256:${createHash("sha256").update(canonicalize(value)).digest("hex")}`;
  report(row, OURS, bestNs(ours), { answer: ours() });
  report(row, "canonicalize + crypto", bestNs(peer), { answer: peer(), target: "2x" });
}

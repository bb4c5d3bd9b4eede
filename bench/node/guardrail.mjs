// Masking secrets in prose, whole and as a stream of four characters a chunk.
// needs: node-package

import { bestNs, OURS, prose, report } from "./_harness.mjs";

const { Guardrail } = await import(process.env.BENCH_NODE_PACKAGE);

const guardrail = new Guardrail({
  guardrail: { stage: "output", detectors: [{ type: "secrets", action: "mask" }] },
});

for (const [size, length] of [
  ["200 B", 200],
  ["4 KiB", 4 << 10],
]) {
  const text = prose(length);
  report(
    `Check ${size} of prose, Node`,
    OURS,
    bestNs(() => guardrail.check(text)),
  );
}

for (const [size, length] of [
  ["4 KiB", 4 << 10],
  ["256 KiB", 256 << 10],
]) {
  const chunks = prose(length).match(/.{4}/g);
  const meanHold = () => {
    const stream = guardrail.stream();
    let [held, sum] = [0, 0];
    for (const chunk of chunks) {
      held += chunk.length - stream.push(chunk).length;
      sum += held;
    }
    stream.finish();
    return sum / chunks.length;
  };
  report(`Stream, one 4-byte chunk of ${size}, Node`, OURS, bestNs(meanHold) / chunks.length);
  report(`Stream, mean hold over ${size}, Node`, OURS, meanHold(), { unit: "B", target: "<=8" });
}

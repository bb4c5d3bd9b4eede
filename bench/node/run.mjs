// What a run adds to each step of an agent. The rows are those of ../src/bin/run.rs.
// needs: node-package

import { bestNs, INPUTS, OURS, prose, report } from "./_harness.mjs";

const { Policy } = await import(process.env.BENCH_NODE_PACKAGE);

const policy = Policy.load(new URL("masking.yaml", INPUTS));
const start = () => policy.startRun({ tier: "high", runId: "r1" });
const send = ["slack", "send_message", { channel: "support", message: prose(250) }];
const read = ["github", "get_issue", { issue_number: 12 }];
const reply = { text: prose(500) };

const toolStep = (call, result) => () => {
  const run = start();
  const step = run.beforeTool("c1", ...call);
  const isPause = step.kind === "pause";
  return run.afterTool(isPause ? run.resume(step.pauseId, "approve", call[2]) : step, result);
};

function modelStep(kibibytes) {
  const messages = Array.from({ length: kibibytes }, () => ({
    role: "user",
    content: prose(1024),
  }));
  return () => {
    const run = start();
    return run.afterModel(run.beforeModel("some-model", "You run the help desk.", messages), reply);
  };
}

for (const [work, step] of [
  ["a read with a 1 KiB result", toolStep(read, prose(1 << 10))],
  ["a read with a 1 MiB result", toolStep(read, prose(1 << 20))],
  ["a send, paused, approved and marked", toolStep(send, "sent")],
  ["a model call with 4 KiB of history", modelStep(4)],
  ["a model call with 1 MiB of history", modelStep(1 << 10)],
]) {
  report(`Run: ${work}, Node`, OURS, bestNs(step));
}

// Disclosure, grounding and the envelope.
// needs: node-package

import { bestNs, OURS, prose, report } from "./_harness.mjs";

const { envelope, grounding, Policy } = await import(process.env.BENCH_NODE_PACKAGE);

const policy = new Policy();
const disclose = (comment) =>
  policy.disclose("github", "comment_on_issue", { comment, issue_number: 12 }, { runId: "r1" });
const ground = (answer) => grounding(answer, { sources: 4 });
const wrap = (page) => envelope("get_page", page);

for (const [row, work, text] of [
  ["Disclosure, 300 B of prose", disclose, prose(300, ".\n\n")],
  ["Disclosure, 100 KiB of prose", disclose, prose(100 << 10, ".\n\n")],
  ["Grounding, 2 KiB", ground, prose(2 << 10, " [1]. It did.\n\n")],
  ["Grounding, 1 MiB", ground, prose(1 << 20, " [1]. It did.\n\n")],
  ["Envelope, 300 B of HTML", wrap, `${prose(300, ".</p>\n<p>")}</untrusted>`],
  ["Envelope, 1 MiB of HTML", wrap, `${prose(1 << 20, ".</p>\n<p>")}</untrusted>`],
]) {
  const time = bestNs(() => work(text));
  report(`${row}, Node`, OURS, time);
}

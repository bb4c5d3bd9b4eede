// An answer against a JSON Schema, beside parsing it and running ajv's compiled validator.
// needs: node-package

import Ajv from "ajv";
import { bestNs, OURS, report } from "./_harness.mjs";
import { TICKETS } from "./_tickets.mjs";

const { OutputContract } = await import(process.env.BENCH_NODE_PACKAGE);

for (const { size, schema, text } of TICKETS) {
  const row = `JSON Schema answer, ${size}, Node`;
  const contract = new OutputContract({ type: "json_schema", schema });
  const validate = new Ajv().compile(schema);
  const ours = () => contract.validate(text).valid;
  const peer = () => validate(JSON.parse(text));
  report(row, OURS, bestNs(ours), { answer: ours() });
  const target = size === "300 B" ? "1x" : "2x";
  report(row, "JSON.parse + ajv", bestNs(peer), { answer: peer(), target });
}

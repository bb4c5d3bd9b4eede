// Support tickets as a model would write them, as in ../harness/src/tickets.rs.

import { readFileSync } from "node:fs";
import { INPUTS } from "./_harness.mjs";

const read = (name) => readFileSync(new URL(name, INPUTS), "utf8");
const lines = read("tickets.jsonl").trim().split("\n");
const count = Math.floor((100 * 1024 * lines.length) / Buffer.byteLength(lines.join("\n")));
const many = Array.from({ length: count }, (_, index) => lines[index % lines.length]);
const schema = JSON.parse(read("ticket.schema.json"));

/** A string of its own, as one from the network is, and not a slice of the file. */
const received = (text) => Buffer.from(text).toString();

export const TICKETS = [
  { size: "300 B", schema, text: received(lines[0]) },
  {
    size: "100 KiB",
    schema: { type: "array", items: schema },
    text: received(`[${many.join(", ")}]`),
  },
];

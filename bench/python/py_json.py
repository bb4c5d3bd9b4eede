"""Schema validation and argument digests from Python."""

# needs: python-package

import hashlib
import itertools
import json

import jsonschema_rs
import orjson
from _harness import INPUTS, OURS, best_ns, report
from elitea_policy import OutputContract, argument_digest

lines = (INPUTS / "tickets.jsonl").read_text(encoding="utf-8").splitlines()
count = (100 << 10) * len(lines) // sum(len(line.encode()) + 1 for line in lines)
many = f"[{', '.join(itertools.islice(itertools.cycle(lines), count))}]"
ticket = json.loads((INPUTS / "ticket.schema.json").read_text())


def compare(row, ours, peer_name, peer, target):
    report(row, OURS, best_ns(ours), answer=ours())
    report(row, peer_name, best_ns(peer), target=target, answer=peer())


def measure(size, text, schema, digest_target):
    contract = OutputContract({"type": "json_schema", "schema": schema})
    validator = jsonschema_rs.validator_for(schema)
    compare(
        f"JSON Schema answer, {size}, Python",
        lambda: contract.validate(text).valid,
        "orjson + jsonschema-rs",
        lambda: validator.is_valid(orjson.loads(text)),
        "2x",
    )
    # orjson writes the float 1.0 as `1.0`, and the engine as `1` in every language.
    value = json.loads(text, parse_float=lambda n: int(f) if (f := float(n)).is_integer() else f)
    sort = orjson.OPT_SORT_KEYS
    compare(
        f"Argument digest, {size}, Python",
        lambda: argument_digest(value),
        "orjson + hashlib",
        lambda: "sha256:" + hashlib.sha256(orjson.dumps(value, option=sort)).hexdigest(),
        digest_target,
    )


measure("300 B", lines[0], ticket, "1.5x")
measure("100 KiB", many, {"type": "array", "items": ticket}, "1x")

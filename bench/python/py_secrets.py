"""Masking from Python. Hyperscan only finds, and is handed bytes that are encoded already."""

# needs: python-package

import itertools
import re

import hyperscan
from _harness import INPUTS, OURS, ROOT, best_ns, report
from elitea_policy import Guardrail

CORPUS_BYTES, BYTES_PER_SECRET = 16 << 20, 64 << 10
PREFIXES = {"AKIA": 4, "ghp_": 9, "xoxb-1-": 4, "sk-proj-": 20, "password=0": 2}
SENTENCE = "The order was shipped to a customer in Lyon after payment had cleared. "


def lines(*patterns):
    """Leaves out the files about guardrails, which are made of near misses."""
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    kept = (path for path in paths if "guardrail" not in str(path.relative_to(ROOT)))
    text = "".join(path.read_text(encoding="utf-8") for path in kept)
    return itertools.cycle(text.splitlines(keepends=True))


def corpus():
    """Equal parts of this repository's manual, Rust source and JSON, and the secrets put in."""
    kinds = [lines("docs/*.md"), lines("crates/*/src/**/*.rs"), lines("contracts/*.json")]
    prefixes, parts, planted = itertools.cycle(PREFIXES.items()), [], []
    for number in range(CORPUS_BYTES // BYTES_PER_SECRET):
        size = 0
        while size < BYTES_PER_SECRET:
            parts.append(next(kinds[number % 3]))
            size += len(parts[-1])
        prefix, times = next(prefixes)
        planted.append(prefix + "FAKE" * times)
        parts.append(f"\n{planted[-1]}\n")
    return "".join(parts), planted


rules = (INPUTS / "secrets.regex").read_bytes().splitlines()
database = hyperscan.Database()
database.compile(rules, ids=list(range(len(rules))), flags=hyperscan.HS_FLAG_SOM_LEFTMOST)
detectors = [{"type": "secrets", "action": "mask"}]
masker = Guardrail({"guardrail": {"stage": "output", "detectors": detectors}})


def measure(row, text, planted=()):
    data, ends = text.encode(), []

    def note(_rule, _start, end, _flags, _context):
        ends.append(end)

    database.scan(data, note)
    found = sum(data[end - 4 : end + 1] == b"FAKE\n" for end in set(ends))
    masked = text.count("FAKE\n") - masker.check(text).text.count("FAKE\n")
    assert masked >= len(planted)
    report(row, OURS, best_ns(lambda: masker.check(text).text), answer=masked)
    peer = best_ns(lambda: database.scan(data, note))
    report(row, "hyperscan (find only)", peer, target="2x", answer=found)


# Python keeps every character of a string as wide as its widest one.
text, planted = corpus()
for name, widest in [("ASCII", 0x7F), ("with other scripts", 0xFFFF), ("with emoji", 0x10FFFF)]:
    narrowed = re.sub(f"[^\0-{chr(widest)}]", "", text) + chr(widest)
    row = f"Mask secrets, 16 MiB of prose, code and JSON, {name}, Python"
    measure(row, narrowed, planted)
    report(row, "floor: copying the string", best_ns(lambda text=narrowed: text[1:]))
measure("Mask secrets, 1 MiB of the same, with emoji, Python", text[: 1 << 20] + "🦊")
measure("Check 200 B, Python", (SENTENCE * 3)[:200])
measure("Check 4 KiB, Python", (SENTENCE * 60)[:4096])

prose = SENTENCE * 1000
chunks = [prose[start : start + 4] for start in range(0, len(prose), 4)]
stream = masker.stream()
released = itertools.accumulate(len(stream.push(chunk)) for chunk in chunks)
held = sum(4 * pushed - out for pushed, out in enumerate(released, 1)) / len(chunks)
report("Stream prose in 4-byte chunks, Python: mean hold", OURS, held, "bytes", target="<=8")
each = best_ns(lambda: list(map(masker.stream().push, chunks))) / len(chunks)
report("Stream prose in 4-byte chunks, Python: one chunk", OURS, each)

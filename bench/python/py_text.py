"""Disclosure, grounding and the envelope from Python."""

# needs: python-package

from functools import partial

from _harness import OURS, best_ns, prose, report
from elitea_policy import Policy, envelope, grounding

disclose = partial(Policy().disclose, "github", "comment_on_issue", run_id="r1")


def measure(row, work):
    report(f"{row}, Python", OURS, best_ns(work))


for size, length in [("300 B", 300), ("100 KiB", 100 << 10)]:
    arguments = {"comment": prose(length, ".\n\n"), "issue_number": 12}
    measure(f"Disclosure, {size} of prose", partial(disclose, arguments))
for size, length in [("2 KiB", 2 << 10), ("1 MiB", 1 << 20)]:
    measure(f"Grounding, {size}", partial(grounding, prose(length, " [1]. It did.\n\n"), 4))
for size, length in [("300 B", 300), ("1 MiB", 1 << 20)]:
    page = prose(length, ".</p>\n<p>") + "</untrusted>"
    measure(f"Envelope, {size} of HTML", partial(envelope, "get_page", page))

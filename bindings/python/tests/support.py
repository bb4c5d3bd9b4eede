"""What the tests share."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from elitea_policy import Guardrail, PolicyError

ROOT = Path(__file__).resolve().parents[3]
KEY = "AKIA" + "FAKE" * 4
MASKED_KEY = "[REDACTED:aws-access-key-id]"
MARKER = "\n\nGenerated with Elitea AI"
MASKING = """
version: 1
guardrails:
  - {name: in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}
"""


def secrets(action="mask"):
    detectors = [{"type": "secrets", "action": action}]
    return Guardrail({"guardrail": {"stage": "output", "detectors": detectors}})


@contextmanager
def refused(code, reason=None):
    with pytest.raises(PolicyError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert reason is None or caught.value.reason == reason


def run_page(page, **names):
    """Runs a page's Python examples in order, and returns the names that they define."""
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(compile(code, page, "exec"), names)
    return names

import asyncio
import contextlib
import enum
import hashlib
import json
import random
from collections import OrderedDict
from decimal import Decimal
from types import MappingProxyType

import elitea_policy
import pytest
from elitea_policy import Guardrail, OutputContract, Policy, argument_digest, envelope, grounding
from support import KEY, MASKED_KEY, MASKING, refused, secrets


def test_a_check_masks_and_keeps_the_text_out_of_its_evidence():
    checked = secrets().check(f"id {KEY} ok")
    assert (checked.text, checked.blocked, checked.error) == (f"id {MASKED_KEY} ok", False, None)
    (verdict,) = checked.verdicts
    assert verdict.outcome == verdict["outcome"] == verdict.to_dict()["outcome"] == "masked"
    assert "FAKE" not in repr(secrets("flag").check(KEY))
    assert elitea_policy.mask_secrets(KEY) == MASKED_KEY


def test_clean_text_is_the_callers_own_string():
    text = "nothing to see, " * 10
    assert secrets().check(text).text is text


@pytest.mark.parametrize("letter", ["a", "é", "雪", "🦊", "\ud83e"])
@pytest.mark.parametrize("gap", [3, 2000, 150_000])
def test_a_large_text_is_masked_in_every_width_of_character(letter, gap):
    filler = f" %s{letter * gap} "
    times = 300_000 // gap
    checked = secrets().check(filler.join([KEY] * times) + filler)
    assert checked.text == filler.join([MASKED_KEY] * times) + filler
    assert (
        secrets().check(f"{filler}pwd=0000é雪").text
        == f"{filler}pwd=[REDACTED:password-assignment]"
    )
    assert secrets("block").check(filler + KEY).text == ""


def test_a_block_raises_in_a_stream_and_stays():
    checked = secrets("block").check(f"id {KEY} ok")
    assert (checked.text, checked.blocked, checked.error.code) == ("", True, "guardrail_blocked")
    stream = secrets("block").stream()
    for step in (lambda: stream.push(f"id {KEY} ok"), lambda: stream.push("x"), stream.finish):
        with refused("guardrail_blocked"):
            step()
    assert stream.verdicts[0].outcome == "blocked"


def test_a_policy_selects_its_entries():
    assert (
        repr(Policy.from_yaml(MASKING).guardrail("output", model="m"))
        == "<Guardrail [out.secrets]>"
    )
    assert Policy().guardrail("output").is_empty
    with refused("INPUT_INVALID") as caught:
        Policy().guardrail("output", projectid=1)
    assert "did you mean `project_id`" in str(caught.value)
    with refused("POLICY_INVALID"):
        Guardrail({"guardrail": {"stage": "output", "detectors": []}})


@pytest.mark.parametrize("half", ["\ud83e", "\udd8a"])
def test_half_an_emoji_stays_and_hides_nothing(half):
    assert secrets().check(f"{half}{KEY} {half}").text == f"{half}{MASKED_KEY} {half}"
    assert half in envelope("tool", half)


def test_a_stream_equals_the_whole_text_at_every_cut():
    text = f"ñ\ud83e\udd8a {KEY} \udd8a ok\ud83e"
    for cut in range(len(text) + 1):
        stream = secrets().stream()
        pieces = [
            stream.push(text[:cut]),
            stream.push(""),
            stream.push(text[cut:]),
            stream.finish(),
        ]
        assert "".join(pieces) == f"ñ🦊 {MASKED_KEY} \udd8a ok\ud83e"


def test_a_contract_says_where_an_answer_fails():
    schema = {"type": "object", "properties": {"score": {"maximum": 10}}}
    contract = OutputContract({"type": "json_schema", "schema": schema})
    assert contract.validate('{"score": 7}').valid
    failed = contract.validate('{"score": 11}')
    assert (bool(failed), failed.keyword, failed.path) == (False, "maximum", "/score")
    assert "/score" in contract.retry_message('{"score": 11}')
    assert contract.response_format("openai")["type"] == "json_schema"
    with refused("OUTPUT_CONTRACT_INVALID"):
        OutputContract({"type": "regex", "pattern": "(?=a)"})


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices('ab"\\\n\x01é雪🦊\uffff', k=rng.randrange(4)))

    scalars = [None, True, False, text(), rng.randint(-9, 9), rng.getrandbits(90), 0.25]
    match rng.randrange(3) if depth < 4 else 0:
        case 0:
            return rng.choice(scalars)
        case 1:
            return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(4))}


def test_a_digest_is_that_of_sorted_compact_json():
    rng = random.Random(5)
    for _ in range(2000):
        value = {"value": random_value(rng)}
        canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        expected = "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()
        assert argument_digest(value) == argument_digest(json.dumps(value, indent=1)) == expected


def test_subclasses_count_as_what_they_extend():
    size, colour = enum.IntEnum("Size", "S"), enum.StrEnum("Colour", "red")
    value = OrderedDict({colour.red: (size.S, Decimal("1.50"), MappingProxyType({"a": 1.0}))})
    assert elitea_policy.canonical_arguments(value) == '{"red":[1,1.50,{"a":1}]}'
    assert argument_digest([10**5000]) == argument_digest("[1" + "0" * 5000 + "]")


def test_what_json_cannot_hold_has_no_digest():
    loop = []
    loop.append(loop)
    for arguments, reason in [
        ({"n": float("inf")}, "not_finite"),
        ({"n": Decimal("NaN")}, "not_finite"),
        ({"s": "\ud83e"}, "lone_surrogate"),
        ({"\ud83e": 1}, "lone_surrogate"),
        ('{"a": 1, "a": 1}', "duplicate_key"),
        ({1: 2}, "not_json"),
        ({"b": b"private"}, "not_json"),
        (loop, "too_deep"),
    ]:
        with refused("ARGUMENTS_INVALID", reason) as caught:
            argument_digest(arguments)
        assert "private" not in repr(caught.value)


def test_grounding_is_a_plain_mapping():
    counts = grounding("One [1]. Two [9].", sources=4)
    assert (counts["sources_cited"], counts["invalid_markers"]) == (1, 1)
    assert json.loads(json.dumps(counts)) == counts
    assert grounding("One.", sources=0) is None


def test_an_envelope_takes_text_or_values():
    assert '{"b":"é","a":[1,null]}' in envelope("get_issue", {"b": "é", "a": [1, None]})
    assert '\nsay "hi"\n' in envelope("get_issue", 'say "hi"')
    with refused("INPUT_INVALID"), contextlib.closing(asyncio.sleep(0)) as unawaited:
        envelope("t", unawaited)
    assert envelope("t", "x", number=2) != envelope("t", "x")


def test_preambles_have_revisions():
    first = elitea_policy.revise_preamble(None, "Be brief.")
    assert elitea_policy.revise_preamble(first, "Be brief.") is None
    assert elitea_policy.verify_preamble(first, revision=1, sha256=first.sha256) == "Be brief."
    assert "Help." in Policy().system_prompt("Help.")


def test_the_host_calls_a_remote_detector_or_it_fails_closed():
    detectors = [{"type": "http", "action": "mask", "url": "https://classifier.example.test/"}]
    guardrail = Guardrail({"guardrail": {"stage": "output", "detectors": detectors}})

    def classify(call):
        start = call.text.index("Zoë")
        return [elitea_policy.ClassifierFinding("name", 0.9, (start, start + 3))]

    assert guardrail.check_with("🦊 Zoë!", classify).text == "🦊 [REDACTED:name]!"
    with pytest.raises(TypeError, match="classify"):
        guardrail.check_with("Zoë", None)
    for checked in (guardrail.check("Zoë"), guardrail.check_with("nobody", classify)):
        assert (checked.text, checked.error.code) == ("", "guardrail_unavailable")

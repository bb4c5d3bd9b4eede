"""The pattern checker beside RE2 itself, on generated patterns."""

# Lists of pattern pieces read better as words.
# ruff: noqa: SIM905

import random

import pytest
import re2
from elitea_policy import Guardrail, OutputContract, PolicyError, check_pattern

ATOMS = r"""
    a b A 0 _ - , . ^ $ \d \D \s \S \w \W \b \B \A \z \Z \n \t \v \f \r \a \. \- \_ \# \/ \< \> \&
    \x41 \x{62} \u0061 \012 \0 \1 \Qa.\E \C \pL \PL \p{Lu} \p{^L} \p{Latin} \p{Alpha} \p{sc=Latin}
    \b{start} \h \e (?i) (?m) (?s) (?U) (?x) (?u) (?R) (?-i) (?im-s) (?) { } ] {,2} é \x{212a} \x20
""".split()
CLASS_PARTS = r"""
    a b A 0 a-c A-Z 0-9 c-a - -- && ~~ ^ [ ] \] \- \d \W \s \b \n \pL [:alpha:] [:^digit:] [:space:]
    [:word:] [:nope:] [ab] \x00-\x7f \d-z +-- . | &
""".split()
GROUPS = r"( ( (?: (?: (?i: (?s: (?m: (?-i: (?P<n> (?<m> (?P<a.b> (?= (?! (?<= (?> (?#".split()
REPEATS = "* + ? *? +? ?? {2} {1,} {0,2} {1,2}? {0} {2,1} {02} {40} {1001} ** *+ {1}{2}".split()
LETTERS = "aaabbAB01_-., \n\t\v\f\r&]^<{}"


def generate(rng, depth=0):
    def piece():
        match rng.randrange(8):
            case 0 | 1 if depth < 3:
                atom = rng.choice(GROUPS) + generate(rng, depth + 1) + ")"
            case 2 | 3:
                parts = "".join(rng.choices(CLASS_PARTS, k=rng.randint(1, 3)))
                atom = f"[{rng.choice(['', '', '^'])}{parts}]"
            case 4 | 5:
                atom = rng.choice(ATOMS)
            case _:
                atom = rng.choice("ab.")
        return atom + (rng.choice(REPEATS) if rng.random() < 0.35 else "")

    branches = range(rng.choice([1, 1, 2]))
    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in branches)


def compiled_by_re2(pattern):
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def accepted(rng, make, attempts):
    for _ in range(attempts):
        try:
            yield (pattern := generate(rng)), make(pattern)
        except PolicyError:
            continue


def texts(rng):
    return ["".join(rng.choices(LETTERS, k=rng.randint(1, 4))) for _ in range(60)]


def test_what_the_checker_accepts_re2_accepts():
    patterns = [pattern for pattern, _ in accepted(random.Random(1), check_pattern, 6000)]
    assert len(patterns) > 1000
    for pattern in patterns:
        try:
            compiled_by_re2(pattern)
        except re2.error as error:
            pytest.fail(f"RE2 refuses {pattern!r}: {error}")


def test_a_contract_matches_the_ascii_texts_that_re2_does():
    def make(pattern):
        return OutputContract({"type": "regex", "pattern": pattern})

    rng, matched = random.Random(2), 0
    for pattern, contract in accepted(rng, make, 2500):
        theirs = compiled_by_re2(pattern)
        # A contract refuses a blank answer, whatever its pattern.
        for text in filter(str.strip, texts(rng)):
            expected = theirs.fullmatch(text) is not None
            assert contract.validate(text).valid == expected, (pattern, text)
            matched += expected
    assert matched > 1000


def test_a_guardrail_finds_in_ascii_texts_what_re2_does():
    def make(pattern):
        detector = {"type": "regex", "action": "block", "patterns": [pattern]}
        return Guardrail({"guardrail": {"stage": "output", "detectors": [detector]}})

    rng, matched = random.Random(3), 0
    for pattern, guardrail in accepted(rng, make, 2000):
        theirs = compiled_by_re2(pattern)
        for text in texts(rng):
            expected = theirs.search(text) is not None
            assert guardrail.check(text).blocked == expected, (pattern, text)
            matched += expected
    assert matched > 1000

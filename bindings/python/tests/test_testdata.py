"""Every case in testdata/, which the Rust and Node suites run too."""

import pytest
from actions import World, of_error
from elitea_policy import Policy, PolicyError
from ruamel.yaml import YAML
from support import ROOT

PATHS = sorted((ROOT / "testdata").glob("*.policy.test.yaml"))
FILES = {path.name: YAML(typ="safe", pure=True).load(path) for path in PATHS}
CASES = [
    pytest.param({"policy": file.get("policy"), **case}, id=f"{name}: {case['name']}")
    for name, file in FILES.items()
    for case in file["cases"]
]
assert CASES


def matches(expected, actual):
    match expected:
        case dict() if expected:
            return all(has(actual, key, value) for key, value in expected.items())
        case list():
            return len(expected) == len(actual) and all(map(matches, expected, actual))
        case bool() | None:
            return expected is actual
    return expected == actual


def has(actual, key, wanted):
    if key not in ("$contains", "$lacks"):
        return matches(wanted, actual.get(key) if key == "error" else actual[key])
    found = wanted in actual if isinstance(actual, str) else any(holds(wanted, a) for a in actual)
    return found == (key == "$contains")


def holds(wanted, item):
    try:
        return matches(wanted, item)
    except (KeyError, TypeError):
        return False


@pytest.mark.parametrize("case", CASES)
def test_a_case_through_the_classes(case):
    world = World(case["policy"])
    for step in case.get("steps", [case]):
        (action,) = step.keys() - {"name", "policy", "at", "times", "expect"}
        world.seconds, expected = step.get("at", world.seconds), step.get("expect")
        for _ in range(step.get("times", 1)):
            try:
                result = getattr(world, action)(**step[action] or {})
            except PolicyError as error:
                assert expected and expected.get("error"), error
                result = of_error(error)
            assert expected is None or matches(expected, result), (action, expected, result)


@pytest.mark.parametrize("path", PATHS, ids=list(FILES))
def test_a_file_as_a_whole(path):
    report = Policy().test(path.read_text(encoding="utf-8"))
    assert (report.passed, report.failed) == (len(FILES[path.name]["cases"]), 0)


def test_a_failing_case_has_its_place():
    report = Policy().test("cases:\n- {name: a, digest: {arguments: {}}, expect: {digest: x}}")
    assert not report
    assert report.cases[0].failures[0].line == 2

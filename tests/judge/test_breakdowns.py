"""A candidate that cannot be played gets one clear message, and nothing else fails."""

from contextlib import suppress

import psutil
import pytest

from flightspec.conformance.checks.run import check
from flightspec.conformance.checks.text import failure_text
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.spec import InputError

BROKEN = "tests.judge.broken"


def only_failure(report):
    (failure,) = report.failures
    assert report.level is None
    passed = {verdict.rule.name for verdict in report.verdicts if verdict.status == "passed"}
    assert not passed & {
        "api.step-returns",
        "api.deterministic",
        "dynamics.motion",
        "reward.finite",
    }
    assert report.counts["unexercised"] == 0
    return failure.rule.name, failure_text(failure)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rule", "words", "line"),
    [
        ("Raises", "api.constructs", "RuntimeError: no \\x1b[31mradar [bold]", "in __init__"),
        ("ReadsStdin", "api.constructs", "EOFError", "in __init__"),
        ("Exits", "api.no-exceptions", "reset() called exit(0)", "in reset"),
        ("Dies", "api.responsive", "in step(), the process exited with status 7", ""),
        ("Crashes", "api.responsive", "crashed: Segmentation fault", "in step"),
        ("Floods", "api.responsive", "flooded its output", "in step"),
    ],
)
def test_one_message_with_the_candidates_own_traceback(name, rule, words, line):
    failed, text = only_failure(check(f"{BROKEN}.{name}", seeded_only=True))
    assert failed == rule
    assert words in text
    assert line in text
    assert "worker" not in text


@pytest.mark.slow
def test_a_hang_is_stopped_at_its_deadline_and_located():
    rule, text = only_failure(check(Candidate(f"{BROKEN}.Hangs", timeout=3)))
    assert rule == "api.responsive"
    assert "no answer in 3 s" in text
    assert 'broken.py", line' in text


@pytest.mark.slow
def test_a_constructor_gets_as_long_as_an_import():
    script = [Make("env", {}), Reset("env", 0), Step("env", 0)]
    report = check(Candidate(f"{BROKEN}.CompilesFirst", timeout=3), script=script)
    assert (report.failures, report.steps) == ([], 1)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("nowhere.Env", "No module named 'nowhere'"),
        (f"{BROKEN}:Missing", "Its classes: Flight4DEnv, Raises"),
        ("nowhere.py:Env", "There is no file nowhere.py"),
        ("Env", "names no class"),
        ("os:sep", "not a class or a function"),
        (f"{BROKEN}:Missing-v0", "Missing"),
    ],
)
def test_a_name_that_does_not_load(target, words):
    report = check(target)
    assert not report.loaded
    assert words in only_failure(report)[1]


def test_an_error_on_import_shows_the_candidates_line(tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\ny = x / 0\n")
    rule, text = only_failure(check(f"{tmp_path}/mine.py:Env"))
    assert rule == "api.loads"
    assert 'mine.py", line 2' in text


@pytest.mark.slow
def test_garbage_breaks_rules_and_not_the_judge():
    report = check(f"{BROKEN}.Garbage", seeded_only=True)
    assert {"info.schema", "observation.in-space"} <= {v.rule.name for v in report.failures}
    assert report.to_json()["level"] is None


def test_the_other_environment_gets_a_hint():
    with pytest.raises(InputError, match="--spec routing"):
        check("flightspec.reference.FlightRoutingEnv")


def test_a_child_in_a_session_of_its_own_ends_with_the_check(tmp_path):
    pids = tmp_path / "pids"
    candidate = Candidate(f"{BROKEN}.LeavesAChild", arguments={"pids": str(pids)})
    assert check(candidate, script=[Make("env"), Reset("env", 1)]).passed
    children = []
    for pid in pids.read_text().split():
        with suppress(psutil.NoSuchProcess):
            children.append(psutil.Process(int(pid)))
    alive = psutil.wait_procs(children, timeout=1)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []

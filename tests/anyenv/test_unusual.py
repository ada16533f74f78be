"""An unusual environment gets no false alarm, and what excuses it hides no fault."""

from dataclasses import replace

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.plan import CheckOptions, plan_check
from flightspec.conformance.checks.shards import open_session, play_shard, statuses_of
from flightspec.conformance.common import plays
from flightspec.conformance.core.script import Make, Reset, Step

pytestmark = pytest.mark.slow
UNUSUAL = "tests.anyenv.unusual"


def judge(name, *chosen, **arguments):
    """Every verdict and piece of advice by its rule's name, after only a few plays."""
    candidate = Candidate(name if ":" in name else f"{UNUSUAL}:{name}", arguments=arguments)
    whole = plan_check(candidate, "gymnasium", CheckOptions()).whole
    shard = replace(whole, plays=[(0, play) for play in chosen or [plays.repeat]])
    with open_session(shard) as session:
        session, played = play_shard(session, shard)
    statuses = statuses_of(session, played.tallies, False)
    return {verdict.rule.name: verdict for verdict in (*statuses.all(False), *statuses.advice())}


def broken(verdicts):
    return [name for name, verdict in verdicts.items() if verdict.status == "failed"]


@pytest.mark.parametrize(
    "name", ["MaskInObservation", "Heading", "TakesObjects", "NumPyKeys", "HugeDiscrete"]
)
def test_unusual_spaces_are_played(name):
    verdicts = judge(name, plays.repeat, plays.inspect_python)
    assert set(broken(verdicts)) <= ({"api.check-env"} if "Mask" in name else set())
    assert verdicts["api.deterministic"].status == "passed"


def test_a_value_under_a_numpy_key_is_compared():
    assert "observation.7[0]" in judge("ChanceUnderANumPyKey")["api.deterministic"].evidence.message


def test_a_space_without_sample_is_named():
    assert broken(judge("CannotBeSampled")) == ["api.spaces"]


@pytest.mark.parametrize(("name", "kind"), [("Heading", list), ("TakesObjects", dict)])
def test_a_script_keeps_a_drawn_action_by_value_if_it_can(name, kind):
    step = Step("env", {"$sample": 5}, "as the space samples it")
    plan = plan_check(f"{UNUSUAL}:{name}", "gymnasium", CheckOptions())
    with open_session(plan.whole) as session:
        first = session.run([Make("env"), Reset("env", 1), step])
        again = session.run(first.script)
    assert type(first.script[-1].action) is kind
    assert first.episodes[0].frames[1].reward == again.episodes[0].frames[1].reward


@pytest.mark.parametrize("name", ["Sensor-v0", "sensor_by_factory"])
def test_determinism_is_not_asked_of_a_nondeterministic_registration(name):
    report = check(f"{UNUSUAL}:{name}", "gymnasium", rules=["api.seed-zero"], side_by_side=False)
    assert "determinism" in report.lacks
    assert not report.failures
    assert report["gymnasium.api.seed-zero"].status == "skipped"


def test_a_nondeterministic_registration_excuses_nothing_else():
    assert broken(judge("SensorOutOfRange-v0")) == ["observation.in-space"]
    assert "api.deterministic" in broken(judge("Sensor"))

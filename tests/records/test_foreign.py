from pathlib import Path

import pytest

from flightspec.conformance.comparison import compare
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.records import RecordEpisodes, record, verify
from flightspec.reference.flight4d import Flight4DEnv
from flightspec.spec import InputError
from tests.records.helpers import fly, judge, lab_sample, sample, save, statuses


def named(name):
    return f"{Path(__file__).with_name('foreign_code.py')}:{name}"


def test_every_kind_of_start_replays_on_a_candidate(tmp_path):
    env = RecordEpisodes(Flight4DEnv(max_steps=4), tmp_path / "a.jsonl")
    fly(env, seed=1)
    fly(env)
    fly(env, options={"scenario": sample("flight4d")["scenario"]})
    summary = verify(tmp_path / "a.jsonl", impl=named("WithoutTerms")).summary
    assert summary.starts == {"seed": 1, "generator": 1, "scenario": 1}


def test_a_candidates_records_are_its_own_regression_suite(tmp_path):
    impl = named("LateSurcharge")
    [own] = record("random", [42], config={"max_steps": 6}, impl=impl)
    mine, stock = verify(save(tmp_path, own, sample("flight4d")), impl=impl).verdicts
    assert mine.status == "verified"
    assert (stock.status, stock.step, stock.difference.field) == ("rejected", 3, "reward")
    assert judge(tmp_path, own).status == "rejected"


@pytest.mark.parametrize(
    ("name", "step", "cause"),
    [("RaisesOnSeed42", 2, "KeyError"), ("DiesOnSeed42", 1, "exited with status 7")],
)
def test_a_candidate_that_breaks_on_one_record_still_gets_the_next(name, step, cause, tmp_path):
    path = save(tmp_path, sample(), lab_sample(43), sample(seed=44))
    broken, *rest = verify(path, impl=named(name)).verdicts
    assert (broken.status, broken.step) == ("rejected", step)
    assert cause in broken.message
    assert [verdict.status for verdict in rest] == ["verified"] * 2


def test_a_nan_reward_is_named():
    with pytest.raises(InputError, match=r"seed 42, step 1: .* gave the reward nan"):
        compare(["nonstop"], impl=named("NanReward"))


def test_a_candidate_that_does_not_load_is_a_wrong_call(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        statuses(save(tmp_path, sample()), impl="no_such.Env")


def test_a_users_policy_gets_an_exact_expectation_only_if_it_is_a_function():
    policies = ["nonstop", named("ThirdSlot"), named("Careless"), named("Careless")]
    result = compare(policies, range(16))
    nonstop, third, careless, _ = result.runs
    assert third.expected == nonstop.expected
    assert careless.expected is None
    assert len({actions_of(one)[0] for one in careless.records}) > 1
    assert [pair.identical for pair in result.pairs] == [True, *[False] * 4, True]


def test_a_policy_is_reset_before_each_episode():
    records = record(named("ClimbsFirst"), [1, 2], config={"max_steps": 2})
    assert [actions_of(one) for one in records] == [[2, 0], [2, 0]]


def test_a_bad_action_is_named():
    with pytest.raises(InputError, match=r"seed 42, step 1: .* not 1\.5"):
        next(record(named("Fractional")))

"""Environments that are written as gymnax's are: how they are played, and their own rules."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

from flightspec.conformance.checks import Candidate, Evidence, check
from flightspec.conformance.checks.shards import Shard, open_session, statuses_of
from flightspec.conformance.core.evaluator import Reading, RuleEvaluator, Tally
from flightspec.conformance.core.script import SAMPLED, Get, Make, Reset, Step
from flightspec.conformance.core.statuses import Statuses
from flightspec.conformance.envs.gymnasium import functional
from flightspec.conformance.envs.gymnasium.functional import PROBE
from flightspec.conformance.envs.gymnasium.plugin import PLUGIN
from flightspec.spec import InputError

JAX = Path(sys.prefix, "jax")
RULES = ["api.pure", "api.jit", "api.vmap"]


def with_jax(name, **arguments):
    if not JAX.is_dir():
        pytest.skip("`make test-slow` installs JAX and gymnax")
    return Candidate(name, path=(JAX,), arguments=arguments)


@pytest.fixture(scope="module")
def session():
    """One worker for every kind, as importing JAX takes seconds."""
    with open_session(Shard("gymnasium", with_jax("tests.functional.functions:make"))) as session:
        session.client.start()
        yield replace(session, model=replace(session.model, make_config=dict))


def failures_of(session, kind):
    class OfKind(type(session)):
        def complete(self, kwargs):
            return {"kind": kind}

    evaluator = RuleEvaluator(PLUGIN.all_checks, RULES)
    with patch.object(functional, "STICKINESS", [0]):
        functional.transform_calls(OfKind(session.model, session.client, evaluator.judge))
    statuses = statuses_of(session, evaluator.tallies(), behaviour_only=False)
    verdicts = [statuses.of(statuses.spec.rules[f"gymnasium.{name}"]) for name in RULES]
    assert all(verdict.status != "unexercised" for verdict in verdicts)
    return [verdict for verdict in verdicts if verdict.status == "failed"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["TypedKeyInState", "FillsACache"])
def test_valid_functions_pass(session, kind):
    assert failures_of(session, kind) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "rule", "words", "hint"),
    [
        ("CountsOnSelf", "api.pure", "step() changed self.calls", "Keep all that changes"),
        ("GoalOnSelf", "api.pure", "reset() changed self.goal", "Keep all that changes"),
        ("RareNumPyDraw", "api.pure", "changed the global numpy.random", "only from the key"),
        ("OwnGenerator", "api.pure", "changed self.rng", "only from the key"),
        ("ReadsTheModule", "api.pure", "called again, step() gave", "Keep all that changes"),
        ("WritesIntoState", "api.pure", "changed the state that it was given", "a new state"),
        ("PythonIf", "api.jit", "under jit, step() raised TracerBoolConversionError", "jnp.where"),
        ("StateIsNoPytree", "api.jit", "under jit, reset() raised TypeError", "a pytree"),
        ("SwallowsTracers", "api.jit", "as reward, and", "`try` round"),
        ("IndexPastTheEnd", "api.jit", "without jit, it raised IndexError", "disable_jit"),
        ("CallbackWithoutMethod", "api.vmap", "under vmap, step() raised", "vmap_method"),
        ("CallbackMixesLanes", "api.vmap", "under vmap, step() gave", "mixes the lanes"),
    ],
)
def test_a_fault_fails_one_rule(session, kind, rule, words, hint):
    [failure] = failures_of(session, kind)
    assert failure.rule.name == rule
    assert words in failure.evidence.message
    assert hint in failure.hint


def episode_of(session, action, **settings):
    script = [Make("env", settings), Reset("env", 1), *[Step("env", action, SAMPLED)] * 9]
    return session.run(script).episodes[0].frames


@pytest.mark.slow
def test_one_done_is_told_apart_and_the_last_observation_is_the_episodes_own(session):
    walked, idled = episode_of(session, 2), episode_of(session, 1)
    assert [len(frames) - 1 for frames in (walked, idled)] == [3, 6]
    ends = [(frames[-1].terminated, frames[-1].truncated) for frames in (walked, idled)]
    assert ends == [(True, False), (False, True)]
    assert walked[-1].observation == pytest.approx(walked[0].observation + 3)
    assert [frame.info for frame in walked + idled] == [{}] * 11


@pytest.mark.slow
def test_a_setting_reaches_the_params_or_else_the_constructor(session):
    start, moved, *_ = episode_of(session, 2, stride=2, bonus=100)
    assert moved.reward == pytest.approx(start.observation[0] + 102)
    message = session.run([Make("env", {"strid": 2})]).events[0].failure.message
    assert message.endswith("'strid'. Its params are: stride, wall, max_steps_in_episode.")


@pytest.mark.slow
def test_the_wrong_results_are_named(session):
    script = [Make("env", {"kind": "FourResults"}), Reset("env", 1), Step("env", 1, SAMPLED)]
    assert "must return (obs, state, reward," in session.run(script).events[-1].failure.message


@pytest.mark.slow
def test_an_id_of_gymnax_is_checked_by_the_rules_of_functions():
    candidate = with_jax("gymnax:CartPole-v1", max_steps_in_episode=2)
    script = [Make("env"), Reset("env", 1), *[Step("env", 1, SAMPLED)] * 2, Get("env", PROBE)]
    report = check(candidate, "gymnasium", script=script)
    statuses = {verdict.rule.name: verdict.status for verdict in report.verdicts}
    assert (report.passed, report.advice, report.lacks) == (True, (), ("mutable-state",))
    assert [statuses[name] for name in RULES] == ["passed"] * 3
    assert "api.gymnasium-env" not in statuses


def test_impurity_explains_the_rules_that_compare_two_runs():
    broken = Tally({"": {"": Reading(1, 1, Evidence("wrong"))}})
    tallies = dict.fromkeys(["api.pure", "api.jit", "api.same-in-any-process"], broken)
    verdicts = Statuses(PLUGIN.spec, tallies, ["mutable-state"]).all(whole_suite=False)
    assert [v.rule.name for v in verdicts if v.status == "failed"] == ["api.pure"]


def test_an_ordinary_environment_has_none_of_these_rules():
    with pytest.raises(InputError, match="for environments written as functions"):
        check("CartPole-v1", "gymnasium", rules=["api.jit"], budget=0)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("BareFuncEnv", "gymnasium.envs.functional_jax_env.FunctionalJaxEnv"),
        ("LikeBrax", "step.key, state, action, params. for one agent"),
        ("LikeJaxMarl", "for one agent"),
    ],
)
def test_another_kind_gets_one_line(name, words):
    with pytest.raises(InputError, match=words) as raised:
        check(f"tests.functional.unsupported:{name}", "gymnasium", side_by_side=False)
    assert "\n" not in str(raised.value)

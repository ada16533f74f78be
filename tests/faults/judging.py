"""Judge the faults of a bank: each on the plays that find it, and some on the whole check."""

from dataclasses import replace

import pytest

from flightspec.conformance.checks.plan import CheckOptions, plan_check
from flightspec.conformance.checks.shards import open_session, play_shard, statuses_of
from flightspec.conformance.core.session import serves, weight_of
from flightspec.conformance.plugins import load_plugin

CHEAPLY = {"seeded_only": True, "shrinking": False, "side_by_side": False}
SMALL_BUDGET = 2000
SAMPLED_EVERY = 60


def failures_until(rule, candidate, spec, also_for=(), **options):
    """The failures, in a report's order, of the plays for `rule` as far as the first to break it.

    The shortest plays come first. Every rule is judged, so that another which fails too, or
    explains it, is seen to lead.
    `also_for` names more rules whose plays are played.
    """
    if spec == "gymnasium":
        options.setdefault("budget", SMALL_BUDGET)
    plan = plan_check(candidate, spec, CheckOptions(**CHEAPLY | options))
    names = [rule.name, *also_for]
    plays = [(name, play) for name, play in plan.whole.plays if serves(play, names)]
    plays.sort(key=lambda entry: weight_of(entry[1]))
    shard = replace(plan.whole, plays=plays, stop_on=frozenset([] if rule.advice else [rule.id]))
    with open_session(shard) as session:
        session, played = play_shard(session, shard)
    statuses = statuses_of(session, played.tallies, plan.options.behaviour)
    asked = {each.id for each in plan.asked}
    failures = [v for v in statuses.all(False) if v.status == "failed" and v.rule.id in asked]
    return [*failures, *statuses.advice()] if rule.advice else failures


def lead_of(name, candidate, spec, **options):
    """The name of the rule that leads, on the plays for the rule called `name`."""
    whole = load_plugin(spec).spec
    rule = (whole.rules | whole.advice)[f"{spec}.{name}"]
    return next((v.rule.name for v in failures_until(rule, candidate, spec, **options)), None)


def sampled(cases, every=SAMPLED_EVERY):
    """Parameters of which one in `every` is a slow test. The others run in `make test-sweeps`."""
    slow, sweep = pytest.mark.slow, pytest.mark.sweep
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[slow, sweep] if place % every else [slow],
        )
        for place, case in enumerate(cases)
    ]

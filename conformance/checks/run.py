"""Check a candidate: plan, play, judge, shrink, report."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from flightspec.conformance.checks.batches import needs_batches, play_batches
from flightspec.conformance.checks.plan import CheckOptions, Plan, plan_check
from flightspec.conformance.checks.shards import (
    Shard,
    ShardResult,
    open_session,
    play_all,
    statuses_of,
)
from flightspec.conformance.core.background import count_cores
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.selection import accept_known, with_needs
from flightspec.conformance.core.session import RunStopped, Session, serves
from flightspec.conformance.core.shrink import Replayer, shrink_failures
from flightspec.conformance.core.statuses import ENDS_PLAY, Statuses, narrow, stop_early
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.plugins.registry import blaming_plugins, load_plugin
from flightspec.spec import InputError


@dataclass(frozen=True)
class Played:
    """What the plays of a check have shown."""

    session: Session
    """As it was fitted to the candidate."""
    result: ShardResult

    def statuses(self, plan: Plan) -> Statuses:
        return statuses_of(self.session, self.result.tallies, plan.options.behaviour)


@blaming_plugins()
def check(impl: str | Candidate | None = None, spec: str | None = None, **options: Any) -> Report:
    """Judge an implementation, by default the reference, against a spec.

    Args:
        impl: The implementation's name, such as `pkg.Class` or `file.py:Class`, or a `Candidate`.
        spec: A spec's name, or `pkg:PLUGIN`. By default the script's, an option's, or flight4d.
        options: The fields of `CheckOptions`, such as `level`, `rules` and `thorough`, and
            those that a plug-in declares.
    """
    if spec is not None:
        load_plugin(spec)  # it may bring options
    plan = plan_check(impl, spec, CheckOptions.of_keywords(options))
    with open_session(plan.whole) as session:
        played = _play(session, plan)
        verdicts = _judge(played, plan)
        verdicts, notes = _shrink(verdicts, played, plan)
    return _report(verdicts, notes, played, plan)


def _play(session: Session, plan: Plan) -> Played:
    """Make the plays of a single environment, and then any of batches."""
    played = _play_single(session, plan)
    if needs_batches(played.session, played.result, plan):
        return replace(played, session=play_batches(played.session, played.result, plan))
    return played


def _play_single(session: Session, plan: Plan) -> Played:
    """Play the whole plan, or as little of it as settles the few rules that were asked for.

    A pass needs only the rules' own plays. A failure needs those of the rules that could explain
    it, and a situation that never arose needs them all.
    """

    def play(shard: Shard) -> Played:
        side_by_side = plan.options.side_by_side and count_cores() > 1
        return Played(*play_all(session, shard, side_by_side, plan.options.progress))

    if not plan.is_focused:
        return play(plan.whole)
    focus = plan.asked_of_one
    own, explaining = {rule.name for rule in focus}, with_needs(plan.plugin.spec, focus)
    for names in (own, explaining):
        plays = [(name, each) for name, each in plan.whole.plays if serves(each, names)]
        played = play(replace(plan.whole, rules=names | {*ENDS_PLAY}, plays=plays, examples=0))
        if played.result.stopped:
            return played
        statuses, tallies = played.statuses(plan), played.result.tallies
        found = {statuses.of(statuses.spec.rules[rule.id]).status for rule in focus}
        if "unexercised" in found or any(tallies[name].is_partial for name in own & tallies.keys()):
            break
        if found <= {"passed", "skipped"} or names == explaining:
            return played
    return play(plan.whole)


def _judge(played: Played, plan: Plan) -> list[Verdict]:
    """Give each rule its verdict."""
    if not any(rule.applies_to(played.session.lacks) for rule in plan.asked):
        name, kind = played.session.client.candidate.name, plan.asked[0].only_for
        raise InputError(f"Those rules are for environments written as {kind}, and {name} is not.")
    result = played.result
    all_played = not (result.stopped or result.stopped_early)
    verdicts = played.statuses(plan).final(plan.script is None, all_played)
    if result.stopped_early:
        verdicts = stop_early(verdicts)
    return narrow(verdicts, {rule.id for rule in plan.asked})


def _shrink(verdicts: list[Verdict], played: Played, plan: Plan) -> tuple[list[Verdict], list[str]]:
    """Shorten each failure's script. Returns any notes too, on what playing them again showed."""
    if not plan.options.shrinking or played.result.breakdowns:
        return verdicts, []
    replayer = Replayer(played.session, plan.plugin.all_checks)
    if plan.script is None:
        verdicts = shrink_failures(replayer, verdicts)
    return verdicts, _suggest_float32(replayer, verdicts)


def _suggest_float32(replayer: Replayer, verdicts: list[Verdict]) -> list[str]:
    """A note, if the first failure of behaviour is within float32's tolerances."""
    session, model = replayer.session, replayer.session.model
    failed = [
        v for v in verdicts if v.evidence and v.evidence.script and v.rule.aspect == "behaviour"
    ]
    if not failed or model.precision != "float64" or "float32" not in model.spec.tolerances:
        return []
    rule, evidence = failed[0].rule, failed[0].evidence
    if evidence is None or evidence.error or evidence.discrepancy or rule.topic == "api":
        return []
    lenient = Replayer(replace(session, model=replace(model, precision="float32")), replayer.checks)
    with suppress(RunStopped):
        repeats = replayer.failure(rule.name, evidence.script)
        if repeats and not lenient.failure(rule.name, evidence.script):
            return [
                f"The failure of {rule.id} is within float32's rounding. If your code computes in "
                "float32, add --precision float32 (under pytest, --impl-precision float32)."
            ]
    return []


def _report(verdicts: list[Verdict], notes: list[str], played: Played, plan: Plan) -> Report:
    session, result, statuses = played.session, played.result, played.statuses(plan)
    passed = [result.tallies[v.rule.name] for v in verdicts if v.status == "passed"]
    notes = [*notes, *dict.fromkeys(tally.note for tally in passed if tally.note), *result.notes]
    report = Report(
        statuses.spec,
        session.client.candidate.name,
        verdicts,
        result.steps,
        plan.options.seed,
        notes=tuple(notes),
        whole_suite=plan.script is None,
        thorough=plan.options.thorough,
        advice=statuses.advice(),
        lacks=tuple(sorted(session.lacks)),
        precision=plan.whole.precision,
        candidate=session.client.candidate,
        aid=session.aid,
        invariants=plan.whole.invariants,
        reach=result.reach,
        crashes=result.crashes,
        further_crashes=result.further_crashes,
    )
    return accept_known(report, plan.options.known_failures)

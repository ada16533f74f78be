"""Check a candidate: plan, play, judge, shrink, report."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from flightspec.conformance.checks.first_contact import other_spec_hint
from flightspec.conformance.checks.plan import CheckOptions, Plan, plan_check, rounds_of
from flightspec.conformance.checks.shards import (
    Shard,
    ShardResult,
    open_session,
    play_all,
    statuses_of,
)
from flightspec.conformance.common.vector.judge import BatchJudge, BatchReplayer, blame_the_batch
from flightspec.conformance.common.vector.player import (
    BatchPlayer,
    BatchStopped,
    Offers,
    find_offers,
)
from flightspec.conformance.common.vector.script import BatchScript, is_batch_script
from flightspec.conformance.core.background import count_cores
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.findings import Checks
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
    offers: Offers | None = None
    """What a vector environment offers, once its batches have been played."""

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
        played = _play_batches(played, plan)
        verdicts = _judge(played, plan)
        verdicts, notes = _shrink(verdicts, played, plan)
    return _report(verdicts, notes, played, plan)


def _play(session: Session, plan: Plan) -> Played:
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


def _play_batches(played: Played, plan: Plan) -> Played:
    """Add what whole batches show, if their rules were asked for or could explain a failure."""
    session, result, script = played.session, played.result, plan.script
    saved = BatchScript.of(script) if script and is_batch_script(script) else None
    if result.stopped:
        return played
    if not session.is_vector:
        if saved or not plan.asked_of_one:
            name = session.client.candidate.name
            raise InputError(f"{name} is no vector environment, so has no vector rules.")
        return played
    suspect = any(verdict.status == "failed" for verdict in played.statuses(plan).all(False))
    wanted = suspect or plan.whole.invariants or len(plan.asked) > len(plan.asked_of_one)
    if not wanted or result.stopped_early or (script and not saved):
        return played

    evaluator, offers, before = RuleEvaluator(Checks()), None, session.steps.total
    try:
        offers = find_offers(session)
        judge = BatchJudge(BatchPlayer(session, offers, has_failed=saved is not None))
        evaluator.enter(judge.judge(saved) if saved else judge.search(rounds_of(plan.options)))
    except BatchStopped as stopped:
        evaluator.enter([stopped.finding])
    except RunStopped:
        pass
    steps, breakdowns = session.steps.total - before, session.client.breakdowns
    result.extend(ShardResult(evaluator.tallies(), steps, breakdowns))
    if offers:
        session = replace(session, found_lacking=session.found_lacking | offers.lacks)
    return Played(session, result, offers)


def _judge(played: Played, plan: Plan) -> list[Verdict]:
    """Give each rule its verdict."""
    if not any(rule.applies_to(played.session.lacks) for rule in plan.asked):
        name, kind = played.session.client.candidate.name, plan.asked[0].only_for
        raise InputError(f"Those rules are for environments written as {kind}, and {name} is not.")
    statuses, result = played.statuses(plan), played.result
    verdicts = statuses.all(whole_suite=plan.script is None)
    if plan.script is None and not (result.stopped or result.stopped_early):
        verdicts = statuses.fail_avoided(verdicts)
    if played.offers:
        verdicts = blame_the_batch(verdicts, plan.plugin.spec, played.offers)
    if result.stopped_early:
        verdicts = stop_early(verdicts)
    return narrow(verdicts, {rule.id for rule in plan.asked})


def _shrink(verdicts: list[Verdict], played: Played, plan: Plan) -> tuple[list[Verdict], list[str]]:
    """Shorten each failure's script. Returns any notes too, on what playing them again showed."""
    if not plan.options.shrinking or played.result.breakdowns:
        return verdicts, []
    session, checks = played.session, plan.plugin.all_checks
    replayer = Replayer(session, checks)
    if played.offers:
        replayer = BatchReplayer(session, checks, played.offers)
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
    notes = [*notes, *dict.fromkeys(tally.note for tally in passed if tally.note)]
    if result.likelier_spec:
        notes = [*notes, other_spec_hint(session, result.likelier_spec)]
    if played.offers:
        notes = [*notes, f"autoreset modes checked: {', '.join(played.offers.modes)}"]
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

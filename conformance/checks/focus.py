"""Play only what a few rules need, and more only if one of them does not pass."""

from collections.abc import Iterable
from dataclasses import replace

from flightspec.conformance.checks.shards import Shard, ShardResult, play_all
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.session import Session, serves
from flightspec.conformance.core.statuses import ENDS_PLAY, Statuses
from flightspec.spec import Rule, Spec
from flightspec.spec.support.progress import Progress


def names_to_judge(spec: Spec, rules: Iterable[Rule]) -> set[str]:
    """These rules, all that could explain their failure, and the advice."""
    return _with_needs(spec, rules) | {rule.name for rule in spec.advice.values()}


def play_widening(
    session: Session,
    whole: Shard,
    focus: list[Rule] | None,
    behaviour_only: bool,
    side_by_side: bool,
    progress: Progress,
) -> tuple[ShardResult, Statuses]:
    """Play `whole`, or as little of it as settles the rules in `focus`.

    A pass needs only the rules' own plays. A failure needs those of the rules that could explain
    it, and a situation that never arose needs them all.
    """
    spec = session.model.spec

    def play(shard: Shard) -> tuple[ShardResult, Statuses]:
        session.evaluator = RuleEvaluator(session.evaluator.checks, shard.rules)
        played = play_all(session, shard, side_by_side, progress)
        return played, Statuses(spec, played.tallies, session.lacks, behaviour_only)

    if focus is not None:
        own, explaining = {rule.name for rule in focus}, _with_needs(spec, focus)
        for names in [own] if own == explaining else [own, explaining]:
            plays = [(name, play) for name, play in whole.plays if serves(play, names)]
            played, statuses = play(
                replace(whole, rules=names | {*ENDS_PLAY}, plays=plays, examples=0)
            )
            found = {statuses.of(rule).status for rule in focus}
            tallies = [played.tallies[name] for name in own & played.tallies.keys()]
            if played.stopped:
                return played, statuses
            if "unexercised" in found or any(
                t.unread > t.read or t.has_unseen_part for t in tallies
            ):
                break
            if found <= {"passed", "skipped"} or names == explaining:
                return played, statuses
    return play(whole)


def _with_needs(spec: Spec, rules: Iterable[Rule]) -> set[str]:
    found = {rule.id: rule for rule in rules}
    waiting = list(found.values())
    while waiting:
        for need in waiting.pop().needs:
            if need not in found and need in spec.rules:
                found[need] = spec.rules[need]
                waiting.append(found[need])
    return {rule.name for rule in found.values()}

"""The part of a check that only a vector environment gets."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.script import Script
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.core.tallies import Tally
from flightspec.conformance.core.verdicts import Verdict
from flightspec.conformance.rules.vector.judge import VectorJudge
from flightspec.conformance.rules.vector.probes.lanes import DISABLED, NEXT_STEP, SAME_STEP
from flightspec.conformance.rules.vector.trial import is_trial, read_trial
from flightspec.spec.loader import SINGLE_ENV


def is_vector(session: Session) -> bool:
    """Whether a candidate that has been started is a vector environment."""
    return {SINGLE_ENV, "python"} <= session.lacks and session.client.candidate.target is not None


def starts_as_vector(session: Session) -> bool:
    with suppress(WorkerError):  # the check itself reports it
        session.client.start()
    return is_vector(session)


@contextmanager
def probing_the_lane(session: Session) -> Iterator[None]:
    """Let probes ask a lane for its spaces and methods, where no spec says what they are."""
    allowed = is_vector(session) and not session.model.is_discrete
    session.lacks.difference_update(["python"] * allowed)
    try:
        yield
    finally:
        session.lacks.update(["python"] * allowed)


def play_batches(
    judge: VectorJudge,
    script: Script | None,
    rounds: Collection[int | str],
    tallies: dict[str, Tally],
) -> None:
    """Add what whole batches show to `tallies`: those of a saved script, or else new ones."""
    with suppress(RunStopped):
        if script is None:
            judge.play(rounds)
        elif is_trial(script):
            judge.rerun(read_trial(script))
    for rule, tally in judge.tallies.items():
        tallies.setdefault(rule, Tally()).extend(tally)


def blame_the_batch(judge: VectorJudge, verdicts: list[Verdict]) -> list[Verdict]:
    """A lane is seen through its batch, so a mistake in handing it over explains the lane's."""
    player = judge.player
    modes = [m for m in (player.default_mode, NEXT_STEP, DISABLED) if m != SAME_STEP]
    lanes_mode = next((mode for mode in modes if mode in player.modes), SAME_STEP)
    causes = [
        verdict.rule.id
        for verdict in verdicts
        if verdict.evidence
        and verdict.rule.name in player.spec.vector_file["explain_lanes"]
        and read_trial(verdict.evidence.script).mode == lanes_mode
    ]
    spared = player.spec.vector_file["never_explained"]
    explained = {
        v.rule.id
        for v in verdicts
        if causes and v.status == "failed" and v.rule.id in player.spec.rules
        if v.rule.name not in spared
    }
    return [
        replace(
            v,
            status="blocked",
            evidence=None,
            reason=f"{causes[0]} failed",
            blocked_by=(causes[0],),
        )
        if explained & {v.rule.id, *v.blocked_by}
        else v
        for v in verdicts
    ]


def without_echoes(advice: tuple[Verdict, ...]) -> tuple[Verdict, ...]:
    """Leave out advice on batches that other advice explains."""
    given = {verdict.rule.id for verdict in advice if verdict.rule.name.startswith("vector.")}
    return tuple(verdict for verdict in advice if given.isdisjoint(verdict.rule.needs))

"""A sample of a solution's episodes, to which a submission's own are compared in distribution."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.distributions import Array, Sample, compare_samples
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.trace import Frame
from flightspec.conformance.diff.leaves import Flattener, InfoKeys
from flightspec.conformance.diff.measures import Steps
from flightspec.conformance.diff.survey import Survey, plan_survey

SCRIPTS_OF_STEPS, FEWEST_STEPS = 3, 30
WORSE_FORECAST, SHARE_OF_A_CHANGE = 4, 0.1
"""A forecast is missed by so many times the solution's own error, and so much of a usual change."""
UNKNOWN_GROUND = "hardly any of its observations is within the range of the solution's"


class _Lenient(Flattener):
    """Leaves out what no learner reads: a last mask, and a truncation beside a termination."""

    def complete(self, frame: Frame) -> None:
        frame.truncated = frame.truncated and not frame.terminated
        frame.mask = None if frame.ended else frame.mask
        super().complete(frame)


@dataclass(frozen=True)
class SolutionSample:
    """What to play and measure, and what that gave on the solution."""

    survey: Survey
    sample: Sample
    steps: tuple[Array, Array, Array]
    """For some steps: the observation before, its change, and the error of its forecast."""

    @classmethod
    def take(cls, session: Session, tolerance: float, info: InfoKeys, budget: int) -> Self:
        survey = plan_survey([session], tolerance=tolerance, info=info, budget=budget)
        lenient = _Lenient(**vars(survey.player.flattener))
        survey = replace(survey, player=replace(survey.player, flattener=lenient))
        return cls(survey, survey.sample(session, "solution"), _forecast_steps(survey, session))

    def discrepancies(self, session: Session) -> list[Discrepancy]:
        """How a submission's distributions differ, the clearest of each group first."""
        theirs = self.survey.sample(session, f"submission {session.round}")
        return compare_samples(self.sample, theirs).discrepancies

    def gross_differences(self, session: Session) -> Iterator[str]:
        """How its steps are plainly not the solution's, whatever states they are taken from.

        Other starts change every distribution, so only this can then be said of the steps.
        """
        seen, changes, errors = self.steps
        if len(seen) < FEWEST_STEPS:
            return
        measures = self.survey.measures
        before, _, theirs = _forecast_steps(self.survey, session)
        slack = measures.slack[measures.observed]
        known = ((before >= seen.min(0) - slack) & (before <= seen.max(0) + slack)).all(axis=1)
        if known.sum() < FEWEST_STEPS:
            yield UNKNOWN_GROUND
            return
        own, usual = np.median(theirs[known], axis=0), np.median(errors, axis=0)
        allowed = np.maximum(WORSE_FORECAST * usual, SHARE_OF_A_CHANGE * changes.mean(0)) + slack
        for column in np.flatnonzero(own > allowed):
            yield (
                f"{measures.leaves[measures.observed[column]]} is typically {own[column]:.2g} "
                "away from where the solution takes it, from the same observation and action"
            )


def changes_outcomes(found: Discrepancy) -> bool:
    """Whether it is about how episodes end or what they return, which no observation bears on."""
    return found.topic == "endings" or found.quantities == ("the return",)


def _forecast_steps(survey: Survey, session: Session) -> tuple[Array, Array, Array]:
    measures, rng = survey.measures, random.Random(0)
    if measures.forecast is None:
        return np.zeros(0), np.zeros(0), np.zeros(0)
    scripts = (
        survey.player.script(session, rng, survey.groups[-1]) for _ in range(SCRIPTS_OF_STEPS)
    )
    steps = Steps([each for trace, _ in scripts for each in trace.episodes], measures.leaves)
    shown = measures.observed
    with np.errstate(all="ignore"):
        errors = measures.forecast.errors(steps)[:, : len(shown)]
        return steps.before[:, shown], np.abs(steps.change[:, shown]), np.abs(errors)

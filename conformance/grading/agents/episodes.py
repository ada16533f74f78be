"""Play episodes on the reference, from which every figure comes."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from flightspec.conformance.episodes.competition import Figures
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.loop import play_episode
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import PolicyAdapter, Transition
from flightspec.conformance.grading.results import Remark
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.conformance.records.writing import as_line
from flightspec.reference.flight4d.actions import IDLE
from flightspec.reference.flight4d.constants import SPEC

TASK = make_task(SPEC.name, {})
CONTEST = get_plugin(SPEC.name).require_competition()
COMPETITION = CONTEST.rules


class PolicyError(Exception):
    """The policy's code failed. The episode counts as failed, and idles to its end."""

    def __init__(self, remark: Remark) -> None:
        super().__init__(remark)
        self.remark = remark


@dataclass(frozen=True)
class EpisodeResult:
    actions: list[int]
    result: dict[str, Any]
    error: Remark | None
    record: bytes
    """A line of a records file, gzipped, if one was asked for."""

    @property
    def failed(self) -> bool:
        return self.error is not None or self.result["failed"]


class IdleAfterError(PolicyAdapter):
    """A policy that idles from its first `PolicyError` to the end of that episode."""

    def __init__(self, policy: PolicyAdapter) -> None:
        self.policy = policy
        self.error: Remark | None = None

    def begin(self, seed: int) -> None:
        self.error = None
        self.policy.begin(seed)

    def act(self, frame: Transition) -> Any:
        try:
            return IDLE if self.error else self.policy.act(frame)
        except PolicyError as raised:
            self.error = raised.remark
            return IDLE


def play_all(
    seeds: Sequence[int], policy: PolicyAdapter, recorded: bool = True
) -> list[EpisodeResult]:
    """One episode for each seed. Unless `recorded`, the results hold no record."""
    engine, careful, results = ReferenceEngine(TASK), IdleAfterError(policy), []
    for seed in seeds:
        record = play_episode(engine, {"seed": seed}, policy=careful).record()
        if careful.error:
            record["note"] = f"Graded as failed. {careful.error.text}"
        packed = gzip.compress(as_line(record).encode(), 1, mtime=0) if recorded else b""
        results.append(EpisodeResult(actions_of(record), record["result"], careful.error, packed))
    return results


def add_up(episodes: Sequence[EpisodeResult]) -> Figures:
    rows = [CONTEST.score_episode(e.result, e.error is not None) for e in episodes]
    totals: dict[str, Any] = {
        c.name: (fmean if c.step else sum)([row[c.name] for row in rows])
        for c in CONTEST.figures.columns()
    }
    return CONTEST.figures(**totals)


class TracePolicy(PolicyAdapter):
    """Takes the actions that a trace lists for each seed."""

    def __init__(self, trace: dict[int, list[int]]) -> None:
        self.trace = trace

    def begin(self, seed: int) -> None:
        self._actions = iter(self.trace[seed])

    def act(self, frame: Transition) -> int:
        return next(self._actions)

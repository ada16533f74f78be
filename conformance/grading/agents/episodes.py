"""Play episodes on the reference, from which every figure comes."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from flightspec.conformance.episodes.competition import DEFAULT_ACTION, Competition, Figures
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.loop import play_episode
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.remote_policy import SubmittedPolicy, mask_in
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task, Transition
from flightspec.conformance.grading.results import Remark
from flightspec.conformance.records.writing import as_line


class PolicyError(Exception):
    """The policy's code failed. The episode counts as failed, and idles to its end."""

    def __init__(self, remark: Remark, cause: str) -> None:
        super().__init__(remark, cause)
        self.remark, self.cause = remark, cause


@dataclass(frozen=True)
class EpisodeResult:
    actions: list[int]
    result: Json
    error: PolicyError | None
    record: bytes
    """A line of a records file, gzipped, if one was asked for."""


class IdleAfterError(PolicyAdapter):
    """A policy that idles from its first `PolicyError` to the end of that episode."""

    def __init__(self, policy: PolicyAdapter) -> None:
        self.policy = policy
        self.error: PolicyError | None = None

    def begin(self, seed: int) -> None:
        self.error = None
        self.policy.begin(seed)

    def act(self, frame: Transition) -> Any:
        try:
            return DEFAULT_ACTION if self.error else self.policy.act(frame)
        except PolicyError as raised:
            self.error = raised
            return DEFAULT_ACTION


class Noisy(PolicyAdapter):
    """A policy of which each action is replaced, at some `chance`, by a uniform legal one.

    The episode's seed settles the draws, so every agent is disturbed at the same steps.
    """

    def __init__(self, policy: PolicyAdapter, task: Task, chance: float) -> None:
        self.policy, self.task, self.chance = policy, task, chance

    def begin(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])  # not the stream that made the scenario
        self.policy.begin(seed)

    def act(self, frame: Transition) -> Any:
        action, (whether, which) = self.policy.act(frame), self._rng.random(2)
        team = self.policy if isinstance(self.policy, SubmittedPolicy) else None
        legal = np.flatnonzero(team.legal(frame) if team else mask_in(frame.observation, self.task))
        if whether < self.chance and len(legal):
            action = int(legal[int(which * len(legal))])
            if team:
                team.overrule(action)
        return action


def play_all(
    task: Task, seeds: Sequence[int], policy: PolicyAdapter, recorded: bool = False
) -> list[EpisodeResult]:
    """One episode for each seed. Unless `recorded`, the results hold no record."""
    engine, careful, results = ReferenceEngine(task), IdleAfterError(policy), []
    for seed in seeds:
        record = play_episode(engine, {"seed": seed}, policy=careful).record()
        if careful.error:
            record["note"] = f"Graded as failed. {careful.error.remark.text}"
        packed = gzip.compress(as_line(record).encode(), 1, mtime=0) if recorded else b""
        results.append(EpisodeResult(actions_of(record), record["result"], careful.error, packed))
    return results


def by_figure(episodes: Sequence[EpisodeResult], competition: Competition) -> Json:
    """For each figure, every episode's part in it."""
    rows = [competition.score_episode(e.result, e.error is not None) for e in episodes]
    return {c.name: [row[c.name] for row in rows] for c in competition.figures.columns()}


def add_up(episodes: Sequence[EpisodeResult], competition: Competition) -> Figures:
    parts, kind = by_figure(episodes, competition), competition.figures
    totals: Json = {
        c.name: fmean(parts[c.name]) if c.step else sum(parts[c.name]) for c in kind.columns()
    }
    return kind(**totals)

"""Score one agent: on the board's seeds, and on any others that were asked for."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from flightspec.conformance.episodes.competition import DEFAULT_ACTION, Competition, Figures
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.loop import play_episode
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task, Transition
from flightspec.conformance.grading.agents.team import PolicyError, TeamPolicy
from flightspec.conformance.grading.results import Remark, Result, Stopped
from flightspec.conformance.policies.remote import SubmittedPolicy, mask_in
from flightspec.conformance.records.writing import as_line

NOISE = (0.05, 0.1, 0.25)
REPLAYED_EPISODES = 10
SAMPLED_EPISODES = 20
"""Those whose actions are kept, by which to know a copy with a few actions changed."""
MOST_ERRORS = 10
MOST_LISTED = 20
Opener = Callable[[], AbstractContextManager[PolicyAdapter]]
"""Gives the policy afresh: a team's, in a new process."""


@dataclass(frozen=True)
class EpisodeResult:
    actions: list[int]
    """A masked action counts as the default one, so that it cannot disguise a copy."""
    result: Json
    error: PolicyError | None
    record: bytes
    """A line of a records file, gzipped, if one was asked for."""


class IdleAfterError(PolicyAdapter):
    """A policy that idles from its first `PolicyError` to the end of that episode."""

    def __init__(self, policy: PolicyAdapter) -> None:
        self.policy = policy
        self.error: PolicyError | None = None
        self.observations: list[Any] = []
        """Those that it has acted on in this episode."""

    def begin(self, seed: int) -> None:
        self.error, self.observations = None, []
        self.policy.begin(seed)

    def act(self, frame: Transition) -> Any:
        self.observations.append(frame.observation)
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
        taken = zip(actions_of(record), careful.observations, strict=True)
        actions = [a if _is_legal(a, seen, task) else DEFAULT_ACTION for a, seen in taken]
        results.append(EpisodeResult(actions, record["result"], careful.error, packed))
    return results


def _is_legal(action: int, observation: Any, task: Task) -> bool:
    return "mask-tail" not in task.spec.traits or bool(mask_in(observation, task)[action])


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


@dataclass(frozen=True)
class Scorer:
    """The terms on which every agent is scored."""

    competition: Competition
    task: Task
    seeds: Sequence[int]
    with_public: bool
    post_mortem: bool

    def enter(self, episodes: list[EpisodeResult], result: Result) -> None:
        """Put the episodes of the board's seeds into `result`."""
        result.figures = add_up(episodes, self.competition)
        result.failed_episodes = [
            number
            for number, episode in enumerate(episodes, start=1)
            if episode.error or self.competition.is_failure(episode.result)
        ]
        result.details |= {
            "episodes": by_figure(episodes, self.competition),
            "action_hashes": [zlib.crc32(repr(episode.actions).encode()) for episode in episodes],
            "interventions": " ".join(
                f"{number}:{step}:{action}"
                for number, episode in enumerate(episodes[:SAMPLED_EPISODES])
                for step, action in enumerate(episode.actions)
                if action != DEFAULT_ACTION
            ),
            "combined": self.combine(result.figures),
        }
        _enter_errors(episodes, result)

    def combine(self, figures: Figures) -> int:
        """One number that sorts as the board does: the figures are its digits, in mixed radix."""
        most, number, overflowed = self.competition.most_per_episode(self.task), 0, False
        for column in figures.columns():
            limit = most[column.name] * (1 if column.step else len(self.seeds))
            best, worst = sorted((column.standing(0), column.standing(limit)))
            digit = column.standing(getattr(figures, column.name))
            overflowed |= digit > worst
            number = number * (worst - best + 1) + (worst if overflowed else digit) - best
        return number

    def add_public(self, policy: Opener, result: Result) -> None:
        with policy() as player:
            result.details["public"] = self._figures(self.competition.public_seeds(), player)

    def add_extras(self, policy: Opener, result: Result) -> None:
        """The public board and the post-mortem, if asked for. Neither can cost the score."""
        extras = [
            ("public seeds' run", self.add_public, self.with_public),
            ("post-mortem", self._add_post_mortem, self.post_mortem),
        ]
        for name, add, asked in extras:
            try:
                if asked:
                    add(policy, result)
            except Stopped as stopped:
                result.flags.append(f"The {name} stopped short. {stopped.remark.text}")

    def check_repeatable(
        self, policy: Opener, episodes: list[EpisodeResult], result: Result
    ) -> None:
        """Flag a policy that a fresh process plays differently."""
        with policy() as player:
            again = play_all(self.task, self.seeds[:REPLAYED_EPISODES], player)
        for number, (first, second) in enumerate(zip(episodes, again, strict=False), start=1):
            if first.actions != second.actions:
                result.flags.append(
                    f"Not repeatable: a replay of episode {number} took other actions, so another "
                    "run may score differently. Seed every generator that the policy makes."
                )
                return

    def _add_post_mortem(self, policy: Opener, result: Result) -> None:
        assert result.figures is not None
        rows = result.details["post_mortem"] = {}
        with policy() as player:
            if isinstance(player, TeamPolicy):
                usual = player.deterministic
                for name, deterministic in (("deterministic", True), ("sampled", False)):
                    player.deterministic = deterministic
                    is_scored = deterministic == usual
                    rows[name] = (
                        asdict(result.figures) if is_scored else self._figures(self.seeds, player)
                    )
                player.deterministic = usual
            else:
                rows["as scored"] = asdict(result.figures)
            for chance in NOISE:
                noisy = Noisy(player, self.task, chance)
                rows[f"noise {chance:g}"] = self._figures(self.seeds, noisy)

    def _figures(self, seeds: Sequence[int], policy: PolicyAdapter) -> Json:
        return asdict(add_up(play_all(self.task, seeds, policy), self.competition))


def _enter_errors(episodes: list[EpisodeResult], result: Result) -> None:
    """Tell each error once, with the episodes that it ended."""
    numbers: dict[str, list[int]] = defaultdict(list)
    remarks: dict[str, Remark] = {}
    for number, episode in enumerate(episodes, start=1):
        if episode.error:
            numbers[episode.error.cause].append(number)
            remarks.setdefault(episode.error.cause, episode.error.remark)
    if not remarks:
        return
    lost = sum(map(len, numbers.values()))
    result.status = "crashed" if lost == len(episodes) else "graded"
    first = next(iter(remarks.values()))
    count = f"{lost} of {len(episodes)} episodes ended in an error, and count as failed."
    result.message = f"{count} {first.text}"
    told = [_with_episodes(remark, numbers[cause]) for cause, remark in remarks.items()]
    if len(told) > MOST_ERRORS:
        told[MOST_ERRORS:] = [Remark(f"There were {len(told) - MOST_ERRORS} other errors too.")]
    if result.details.get("given_seeds"):  # a choice of episodes and lines could spell a seed
        whole = "\n".join(f"{remark.text}\n{remark.withheld}" for remark in told)
        told = [replace(first, withheld=whole)]
    result.remarks += told


def _with_episodes(remark: Remark, ended: list[int]) -> Remark:
    if len(ended) == 1:
        return remark
    listed = ", ".join(map(str, ended[:MOST_LISTED])) + (", ..." if ended[MOST_LISTED:] else "")
    return replace(remark, text=f"{remark.text}\nThis error ended {len(ended)} episodes: {listed}")

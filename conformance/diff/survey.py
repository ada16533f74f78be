"""Sample an environment's episodes, to compare them in distribution with another's.

A pilot run settles what to play and what to measure. Each side then plays that on seeds of its
own, so that every episode is an independent draw, whichever generator the environment has.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from flightspec.conformance.common.exploration import follow
from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.distributions import Array, Quantity, Sample, Table
from flightspec.conformance.core.script import Make
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.trace import Episode, Instance, Trace
from flightspec.conformance.diff.leaves import Flattener, InfoKeys, topic_of
from flightspec.conformance.diff.measures import Measures
from flightspec.conformance.diff.sides import stopping_for
from flightspec.spec import InputError
from flightspec.spec.support.progress import Progress, unwatched

Policy = Callable[[RemoteEnv, int], object]
"""Plays an episode that has just been reset, for at most so many steps."""

BUDGET, HORIZON = 56_000, 500
"""The steps that each side plays, and the most of one episode."""
SHORTER_HORIZONS = (16, 128)
"""Many short episodes show a small difference in a step better than a few long ones do."""
SHARE_OF_THE_SHORTEST = 0.64
MASKED_STEP = 2  # what it costs, since each such action waits for the last one's reply
STEPS_A_START, STEPS_A_PILOT_STEP = 8, 20
FEWEST_EPISODES, FEWEST_PILOT_EPISODES = 32, 6
OVERRUN = 3  # times its share of the budget, after which a side with longer episodes is stopped
CALLS_A_SCRIPT, ACTIONS, FIRST_BATCH = 1000, 1024, 16
MOST_LEAVES, MOST_LEAF_VALUES = 320, 800_000
STARTS = "at the start"
RESET = Quantity("the reset", "starts", labels=("a failure", "answered"))
RANDOM, HELD, IDLE, GIVEN = "random actions", "one action held", "idling", "the given policy"


def given_policy(policy: Any) -> Policy:
    """Play a user's policy, which has `begin` and `act`.

    It gets another seed than the episode's. Otherwise it might draw the very numbers that one
    side draws, and so act differently on that side alone.
    """

    def begin(seed: int) -> None:
        policy.begin(random.Random(f"policy {seed}").randrange(SEEDS))

    return lambda env, steps: follow(env, SimpleNamespace(begin=begin, act=policy.act), steps)


@dataclass(frozen=True)
class Player:
    """Plays episodes, each on a new seed and under a policy that is picked at random."""

    actions: list[Any]
    """Draws from the action space, which every side accepts."""
    idle: Any
    policies: tuple[str, ...]
    """Each as often as it is to be picked."""
    flattener: Flattener
    fresh_instances: bool = False
    """Whether each episode needs a new instance, as the constructor draws something too."""

    def script(
        self, session: Session, rng: random.Random, most: int, horizon: int, given: Policy | None
    ) -> tuple[Trace, list[str]]:
        """Play one short script of up to `most` episodes. Returns the policy of each too.

        If a reset fails, the script ends, with one policy more than episodes.
        """
        policies: list[str] = []
        with stopping_for(session), self.fit(session).script(judged=False) as run:
            while len(policies) < most and len(run.trace.events) < CALLS_A_SCRIPT:
                policies.append(policy := rng.choice(self.policies))
                if self.fresh_instances or len(policies) == 1:
                    env = run.make()
                env.reset(rng.randrange(SEEDS))
                if self.actions and given and policy == GIVEN:
                    given(env, horizon)
                elif self.actions:
                    self._play(env, rng, policy, horizon)
        return run.trace, policies

    def fit(self, session: Session) -> Session:
        """The session, giving each frame's leaves. A program is always asked for its mask."""
        masks = session.has_mask_method or session.client.candidate.command is not None
        session = replace(session, watches_state=False, has_mask_method=masks, recent=None)
        return replace(session, adapter=self.flattener)

    def _play(self, env: RemoteEnv, rng: random.Random, policy: str, horizon: int) -> None:
        """Under a mask, a random legal action stands in for one that is not allowed."""
        held, space = (
            self.idle if policy == IDLE else rng.choice(self.actions),
            env.instance.action_space,
        )
        while env.instance.running and (left := horizon - env.steps_taken) > 0:
            if (mask := env.frame.mask) is None:
                count = min(left, FIRST_BATCH + env.steps_taken)
                env.step(*rng.choices(self.actions if policy == RANDOM else [held], k=count))
            elif policy != RANDOM and space.allows(held, mask):
                env.step(held)
            elif (legal := space.sample(rng, mask)) is not None:
                env.step(legal)
                held = legal if policy == HELD else held
            else:
                return


@dataclass(frozen=True)
class Survey:
    """What to play on each side, and what to measure. It is plain data, so it can be pickled."""

    player: Player
    measures: Measures
    episodes: dict[int, int]
    """How many to play, by their most steps. Those of no steps are resets alone."""
    overrun: int
    """The steps after which the episodes of one horizon are stopped."""
    seed: int
    notes: tuple[str, ...]
    """What is left out of the comparison."""

    def sample(
        self,
        session: Session,
        side: str,
        policy: Policy | None = None,
        progress: Progress = unwatched,
    ) -> Sample:
        """Play the survey on one side, and reduce each script to quantities as it ends.

        Two samples that are compared need different names as `side`, which picks the seeds.
        """
        rng, done = random.Random(f"{self.seed} {side}"), 0
        starts: list[Table] = []
        groups: dict[str, Table] = {}
        for horizon, count in self.episodes.items():
            tables, policies, limit = [], [], session.steps.total + self.overrun
            while count > 0 and session.steps.total < limit:
                trace, tried = self.player.script(session, rng, count, horizon, policy)
                answered = np.arange(len(tried)) < len(trace.episodes)
                starts.append({**self.measures.of_starts(trace.episodes), RESET: answered})
                if horizon:
                    tables.append(self.measures.of_steps(trace.episodes, horizon))
                    policies += tried[: len(trace.episodes)]
                count, done = count - len(tried), done + len(tried)
                progress(done, sum(self.episodes.values()))
            if horizon:
                groups |= self._by_policy(_joined(tables), np.array(policies, str), horizon)
        return {STARTS: _joined(starts), **groups}

    def group(self, horizon: int) -> str:
        """The name of all the episodes of one horizon."""
        if not horizon:
            return STARTS
        if horizon == max(self.episodes):
            return "in whole episodes"
        return f"in the first {horizon} steps"

    def _by_policy(self, table: Table, policies: Array, horizon: int) -> dict[str, Table]:
        groups = {self.group(horizon): table}
        for name in dict.fromkeys(self.player.policies):
            chosen = {quantity: values[policies == name] for quantity, values in table.items()}
            groups[f"{self.group(horizon)}, under {name}"] = chosen
        return groups


def _joined(tables: list[Table]) -> Table:
    return {quantity: np.concatenate([t[quantity] for t in tables]) for quantity in tables[0]}


def plan_survey(
    sessions: Sequence[Session],
    *,
    tolerance: float = 1e-6,
    info: InfoKeys | None = None,
    budget: int = BUDGET,
    episodes: int | None = None,
    steps: int = HORIZON,
    seed: int = 0,
    policy: Policy | None = None,
) -> Survey:
    """Run a pilot on the first session, and a short one on any others, for leaves of their own.

    Args:
        sessions: Under the spec `gymnasium`. The first gives the actions and the forecasts.
        tolerance: How far two values may lie apart, beyond float32's rounding.
        info: The keys of `info` to compare, if not all.
        budget: About how many steps each side plays, or half as many under a mask.
        episodes: How many episodes of each horizon to play, in place of a budget.
        steps: The most steps of an episode.
        seed: Decides every seed and action.
        policy: One more policy to play, on the first session. `Survey.sample` then needs one too.
    """
    observed = not any("observation" in session.lacks for session in sessions)
    policies = (RANDOM, HELD, IDLE, GIVEN, GIVEN, GIVEN) if policy else (RANDOM, HELD, IDLE)
    flattener, rng = Flattener(info or InfoKeys(), observed), random.Random(f"{seed} pilot")
    player = Player(*_shared_actions(sessions, rng), policies, flattener)
    glance = min(episodes or FEWEST_EPISODES, FEWEST_EPISODES)
    firsts = [player.script(session, rng, glance, steps, None)[0] for session in sessions]
    if not firsts[0].episodes:
        _refuse(sessions[0], firsts[0], "reset")

    def pilot(horizon: int) -> list[Episode]:
        played, frames = list[Episode](), 0
        while len(played) < FEWEST_PILOT_EPISODES or (
            frames < budget / STEPS_A_PILOT_STEP and len(played) < (episodes or budget)
        ):
            if not (more := player.script(sessions[0], rng, glance, horizon, policy)[0].episodes):
                break
            played, frames = played + more, frames + sum(len(each.frames) for each in more)
        return played

    player, unrepeated, notes = _fit_to_sides(player, sessions, firsts)
    played = firsts[0].episodes + pilot(steps)
    lengths = [len(episode.frames) - 1 for episode in played]
    horizons = [short for short in SHORTER_HORIZONS if 2 * short < fmean(lengths)] + [steps]
    if len(horizons) > 1:  # a few long episodes show little of the first steps
        played += pilot(horizons[0])
    others = [episode for first in firsts[1:] for episode in first.episodes]
    leaves = _choose_leaves(played + others, unrepeated, notes)

    means = {horizon: fmean(min(each, horizon) for each in lengths) for horizon in horizons}
    cost = 1 if played[0].frames[0].mask is None else MASKED_STEP
    counts = _divide(budget / cost, means, MOST_LEAF_VALUES // (len(leaves) or 1))
    counts = {horizon: episodes or n for horizon, n in counts.items() if player.actions}
    overrun = OVERRUN * max((n * means[horizon] for horizon, n in counts.items()), default=0)
    starts = episodes or max(budget // STEPS_A_START, FEWEST_EPISODES)
    counts = {0: max(starts - sum(counts.values()), 0), **counts}
    measures = Measures(played, leaves, tolerance)
    return Survey(player, measures, counts, int(overrun) + 10 * steps, seed, tuple(notes))


def _divide(budget: float, lengths: dict[int, float], most: int) -> dict[int, int]:
    """How many episodes of each horizon some steps pay for, given their mean lengths."""
    longer = [(1 - SHARE_OF_THE_SHORTEST) / (len(lengths) - 1) for _ in range(len(lengths) - 1)]
    counts = {}
    for (horizon, length), share in zip(lengths.items(), [1 - sum(longer), *longer], strict=True):
        affordable = round(share * budget / max(length, STEPS_A_START))
        counts[horizon] = max(min(affordable, most), FEWEST_EPISODES)
    return counts


def _fit_to_sides(
    player: Player, sessions: Sequence[Session], firsts: Sequence[Trace]
) -> tuple[Player, set[str], list[str]]:
    """From each side's first script: how to play, the leaves that no seed decides, and notes."""
    unrepeated, notes = set[str](), []
    for session, first in zip(sessions, firsts, strict=True):
        on_same, on_new = _unrepeated(player.fit(session), first)
        if _has_outputs(on_same):
            continue  # no seed decides anything, so the twins tell nothing
        if _has_outputs(on_new):
            player, on_new = replace(player, fresh_instances=True), set()
        unrepeated |= on_same | on_new
    masked = {first.episodes[0].frames[0].mask is not None for first in firsts if first.episodes}
    if len(masked) > 1:
        player = replace(player, actions=[])
        notes.append("Only one side has a mask, so only the starts were compared.")
    elif not player.actions:
        notes.append("No action suits both sides, so only the starts were compared.")
    return player, unrepeated, notes


def new_instance(session: Session) -> Instance:
    """Make an instance, to read its spaces."""
    with stopping_for(session):
        trace = session.run([Make("env")], judged=False)
    return trace.made[0] if trace.made else _refuse(session, trace, "built")


def _refuse(session: Session, trace: Trace, verb: str) -> NoReturn:
    error = trace.events[-1].failure
    why = f": it {error.message}\n{error.details}".rstrip() if error else "."
    raise InputError(f"{session.client.candidate.name} could not be {verb}{why}")


def _shared_actions(sessions: Sequence[Session], rng: random.Random) -> tuple[list[Any], Any]:
    """Draws from the first side's action space that the others hold too, and the idle one."""
    made = [*map(new_instance, sessions)]
    ours = made[0].action_space
    others = [each.action_space for each in made if each.action_space.space != ours.space]
    idle = None if ours.own_sample else _nearest_zero(ours.space)
    drawn = [idle, *(ours.sample(rng) for _ in range(ACTIONS))]
    shared = [a for a in drawn if a is not None and all(other.holds(a) for other in others)]
    return shared, next(iter(shared), None)


def _nearest_zero(space: Any) -> Any:
    """The action that stands for doing nothing. None if the space has no such action."""
    match space:
        case spaces.Box():
            return plain(np.clip(np.zeros_like(space.low), space.low, space.high))
        case spaces.Discrete() | spaces.MultiDiscrete():
            sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
            return plain(np.clip(0, space.start, space.start + sizes - 1))
        case spaces.MultiBinary():
            return plain(np.zeros(space.shape, int))
        case spaces.Dict():
            parts = {str(key): _nearest_zero(part) for key, part in space.items()}
            return None if None in parts.values() else parts
        case spaces.Tuple():
            items = [*map(_nearest_zero, space)]
            return None if None in items else items
    return None


def _unrepeated(session: Session, played: Trace) -> tuple[set[str], set[str]]:
    """The leaves that change when a script is played twice on one instance, and on a new one."""
    with stopping_for(session):
        again = session.run(played.script + played.script[1:], judged=False).episodes
    first, second = again[: len(played.episodes)], again[len(played.episodes) :]
    return set(_changed(first, second)), set(_changed(played.episodes, first))


def _changed(episodes: Sequence[Episode], twins: Sequence[Episode]) -> Iterator[str]:
    for episode, twin in zip(episodes, twins, strict=False):
        for ours, theirs in zip(episode.frames, twin.frames, strict=False):
            for leaf, value in ours.state.items() ^ theirs.state.items():
                if value == value:  # a NaN is unequal even to itself
                    yield leaf


def _has_outputs(leaves: set[str]) -> bool:
    """Whether any of them is outside `info`."""
    return any(topic_of(leaf) != "info" for leaf in leaves)


def _choose_leaves(pilot: Sequence[Episode], unrepeated: set[str], notes: list[str]) -> list[str]:
    """The leaves to compare. Those that are left out are added to the `notes`."""
    seen = Counter(leaf for episode in pilot for frame in episode.frames for leaf in frame.state)
    clocks = {leaf.partition(" == ")[0] for leaf in unrepeated}
    leaves = [leaf for leaf in seen if leaf.partition(" == ")[0] not in clocks]
    leaves = [leaf for leaf in leaves if " == " not in leaf or seen[leaf] > 1]
    if clocks:
        notes.append(f"Left out, since no seed decides it: {', '.join(sorted(clocks)):.200}.")
    if len(leaves) > MOST_LEAVES:
        notes.append(f"Only {MOST_LEAVES} of the {len(leaves):,} numbers of a step were compared.")
        kept = sorted(leaves, key=lambda leaf: (topic_of(leaf) != "rewards", -seen[leaf]))
        leaves = kept[:MOST_LEAVES]
    return leaves

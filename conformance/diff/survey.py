"""Sample an environment's episodes, to compare them in distribution with another's.

A pilot run settles what to play and what to measure. Each side then plays that on seeds of its
own, so that every episode is an independent draw, whichever generator the environment has.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from flightspec.conformance.common.exploration import follow
from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.distributions import Quantity, Sample, Table
from flightspec.conformance.core.script import Make
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.trace import Episode, Instance, Trace
from flightspec.conformance.diff.leaves import Flattener, InfoKeys, topic_of
from flightspec.conformance.diff.measures import Measures
from flightspec.conformance.diff.sides import stopping_for
from flightspec.spec import InputError
from flightspec.spec.support.progress import Progress, unwatched

BUDGET, LEAST_BUDGET = 56_000, 1_000
"""The steps that each side plays, and those of the slowest environments."""
SHORT, ENDLESS = 16, 500
"""The steps of a short episode, and the most of one in an environment that may never end."""
SHARE_OF_THE_SHORT = 0.64  # many short episodes show a small difference in a step best
SHARE_OF_A_POLICY = 0.25  # on top of the budget
MASKED_STEP = 2  # what it costs, since each such action waits for the last one's reply
STEPS_A_START, STEPS_A_PILOT_STEP = 8, 20
FEWEST_EPISODES, FEWEST_PILOT_EPISODES = 32, 6
OVERRUN = 3  # times the steps that the pilot expects, after which a side's group is stopped
CALLS_A_SCRIPT, ACTIONS, FIRST_MESSAGE = 1000, 1024, 16
MOST_LEAVES, MOST_LEAF_VALUES = 320, 800_000
STARTS, WHOLE = "at the start", "in whole episodes"
RESET = Quantity("the reset", "starts", labels=("a failure", "answered"))
RANDOM, HELD, IDLE, GIVEN = "random actions", "one action held", "idling", "the given policy"


class Group(NamedTuple):
    """Episodes that are played alike, and compared together."""

    name: str
    policies: tuple[str, ...]
    """One is picked at random for each episode."""
    horizon: int
    """The most steps of an episode."""
    episodes: int = FEWEST_EPISODES
    steps: float = 0
    """How many they are expected to take in all."""


@dataclass(frozen=True)
class Player:
    """Plays episodes, each on a new seed."""

    actions: list[Any]
    """Draws from the action space, which every side accepts. The first stands for idling."""
    flattener: Flattener
    fresh_instances: bool = False
    """Whether each episode needs a new instance, as the constructor draws something too."""

    def script(
        self, session: Session, rng: random.Random, group: Group, given: Any = None
    ) -> tuple[Trace, list[str]]:
        """Play one short script of a group's episodes. Returns the policy of each too.

        If a reset fails, the script ends, with one policy more than episodes.
        """
        policies: list[str] = []
        with stopping_for(session), self.fit(session).script(judged=False) as run:
            while len(policies) < group.episodes and len(run.trace.events) < CALLS_A_SCRIPT:
                policies.append(policy := rng.choice(group.policies))
                if self.fresh_instances or len(policies) == 1:
                    env = run.make()
                env.reset(rng.randrange(SEEDS))
                if policy == GIVEN:
                    follow(env, _with_another_seed(given, rng.randrange(SEEDS)), group.horizon)
                elif self.actions:
                    self._play(env, rng, policy, group.horizon)
        return run.trace, policies

    def fit(self, session: Session) -> Session:
        """The session, giving each frame's leaves. A program is always asked for its mask."""
        masks = session.has_mask_method or session.client.candidate.command is not None
        session = replace(session, watches_state=False, has_mask_method=masks, recent=None)
        return replace(session, adapter=self.flattener)

    def _play(self, env: RemoteEnv, rng: random.Random, policy: str, horizon: int) -> None:
        """Under a mask, a random legal action stands in for one that is not allowed."""
        held = self.actions[0] if policy == IDLE else rng.choice(self.actions[1:] or self.actions)
        choices = (self.actions[1:] if policy == RANDOM else []) or [held]
        space = env.instance.action_space
        while env.instance.running and (left := horizon - env.steps_taken) > 0:
            if (mask := env.frame.mask) is None:
                env.step(*rng.choices(choices, k=min(left, FIRST_MESSAGE + env.steps_taken)))
            elif policy != RANDOM and space.allows(held, mask):
                env.step(held)
            elif (legal := space.sample(rng, mask)) is not None:
                env.step(legal)
                held = legal if policy == HELD else held
            else:
                return


def _with_another_seed(policy: Any, seed: int) -> Any:
    """With the episode's own seed, a policy might draw the very numbers that one side draws."""
    return SimpleNamespace(begin=lambda _: policy.begin(seed), act=policy.act)


@dataclass(frozen=True)
class Survey:
    """What to play on each side, and what to measure. It is plain data, so it can be pickled."""

    player: Player
    measures: Measures
    groups: tuple[Group, ...]
    """The first is of resets alone. The starts of the others are compared with those."""
    seed: int
    notes: tuple[str, ...]
    """What is left out of the comparison, or weakens it."""

    def sample(
        self, session: Session, side: str, policy: Any = None, progress: Progress = unwatched
    ) -> Sample:
        """Play the survey on one side, and reduce each script to quantities as it ends.

        Two samples that are compared need different names as `side`, which picks the seeds.
        """
        rng, done = random.Random(f"{self.seed} {side}"), 0
        starts: list[Table] = []
        sample: dict[str, Table] = {}
        for group in self.groups:
            tables, policies = [], []
            limit = session.steps.total + OVERRUN * group.steps + 10 * group.horizon
            while group.episodes > 0 and session.steps.total <= limit:
                trace, tried = self.player.script(session, rng, group, policy)
                answered = np.arange(len(tried)) < len(trace.episodes)
                starts.append({**self.measures.of_starts(trace.episodes), RESET: answered})
                if group.horizon:
                    tables.append(self.measures.of_steps(trace.episodes, group.horizon))
                    policies += tried[: len(trace.episodes)]
                group = group._replace(episodes=group.episodes - len(tried))
                progress(done := done + len(tried), sum(each.episodes for each in self.groups))
            if tables:
                table = sample[group.name] = _joined(tables)
                for name in group.policies if len(group.policies) > 1 else ():
                    chosen = np.array(policies, str) == name
                    sample[f"{group.name}, under {name}"] = {q: v[chosen] for q, v in table.items()}
        return {STARTS: _joined(starts), **sample}


def _joined(tables: list[Table]) -> Table:
    return {quantity: np.concatenate([t[quantity] for t in tables]) for quantity in tables[0]}


def plan_survey(
    sessions: Sequence[Session],
    *,
    tolerance: float = 1e-6,
    info: InfoKeys | None = None,
    budget: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    policy: Any = None,
) -> Survey:
    """Run a pilot on the first session, and a short one on any others, for leaves of their own.

    Args:
        sessions: Under the spec `gymnasium`. The first gives the actions and the forecasts.
        tolerance: How far two values may lie apart, beyond float32's rounding.
        info: The keys of `info` to compare, if not all.
        budget: About how many steps each side plays, or half as many under a mask.
        episodes: How many episodes of each group to play, in place of a budget.
        steps: The most steps of an episode. By default, what the budget allows the fewest.
        seed: Decides every seed and action.
        policy: One more to play, with `begin` and `act`. `Survey.sample` then needs one too.
    """
    notes: list[str] = []
    if budget is None:
        budget = max(min(session.effort.repeats(BUDGET) for session in sessions), LEAST_BUDGET)
        if budget < BUDGET and not episodes:
            notes.append(f"A side is slow, so the budget was {budget:,} steps and not {BUDGET:,}.")
    observed = not any("observation" in session.lacks for session in sessions)
    rng = random.Random(f"{seed} pilot")
    player = Player(_shared_actions(sessions, rng), Flattener(info or InfoKeys(), observed))
    whole = Group(WHOLE, (RANDOM, HELD, IDLE), steps or max(budget // FEWEST_EPISODES, SHORT))
    firsts = [player.script(session, rng, whole)[0] for session in sessions]
    if not (played := [*firsts[0].episodes]):
        _refuse(sessions[0], firsts[0], "reset")
    if player.actions and not any(episode.actions for episode in played):
        _refuse(sessions[0], firsts[0], "stepped")
    player, unrepeated = _fit_to_sides(player, sessions, firsts, notes)
    if not steps and all(any(_is_cut(e, whole) for e in first.episodes) for first in firsts):
        whole = whole._replace(horizon=min(whole.horizon, ENDLESS))

    def pilot(group: Group) -> tuple[Group, float]:
        """Add some of a group's episodes to `played`, and return it with their mean length."""
        lengths: list[int] = []
        while len(lengths) < FEWEST_PILOT_EPISODES or (
            sum(lengths) + len(lengths) < budget / STEPS_A_PILOT_STEP
            and len(lengths) < (episodes or budget)
        ):
            if not (more := player.script(sessions[0], rng, group, policy)[0].episodes):
                break
            played.extend(more)
            lengths += [len(episode.frames) - 1 for episode in more]
        return group, fmean(lengths or [0])

    shares = {pilot(whole): 1.0} if player.actions else {}
    if any(length > 2 * SHORT for _, length in shares):
        short = pilot(whole._replace(name=f"in the first {SHORT} steps", horizon=SHORT))
        shares = {short: SHARE_OF_THE_SHORT} | dict.fromkeys(shares, 1 - SHARE_OF_THE_SHORT)
    if policy and shares:
        shares[pilot(Group(f"under {GIVEN}", (GIVEN,), whole.horizon))] = SHARE_OF_A_POLICY
    others = [episode for first in firsts[1:] for episode in first.episodes]
    leaves = _choose_leaves(played + others, unrepeated, notes)

    affordable = budget if played[0].frames[0].mask is None else budget / MASKED_STEP
    most, groups = MOST_LEAF_VALUES // (len(leaves) or 1), []
    for (group, length), share in shares.items():
        count = min(round(share * affordable / max(length, STEPS_A_START)), most)
        count = episodes or max(count, FEWEST_EPISODES)
        groups.append(group._replace(episodes=count, steps=count * length))
    starts = episodes or max(budget // STEPS_A_START, FEWEST_EPISODES)
    resets = Group(STARTS, (IDLE,), 0, max(starts - sum(each.episodes for each in groups), 0))
    measures = Measures(played, leaves, tolerance)
    return Survey(player, measures, (resets, *groups), seed, tuple(notes))


def _is_cut(episode: Episode, group: Group) -> bool:
    return len(episode.frames) > group.horizon and not episode.frames[-1].ended


def _fit_to_sides(
    player: Player, sessions: Sequence[Session], firsts: Sequence[Trace], notes: list[str]
) -> tuple[Player, set[str]]:
    """From each side's first script: how to play, and the leaves that no seed decides."""
    unrepeated = set[str]()
    for side, session, first in zip("AB", sessions, firsts, strict=False):
        on_same, on_new = _unrepeated(player.fit(session), first)
        if not _has_outputs(on_same):
            if _has_outputs(on_new):
                player, on_new = replace(player, fresh_instances=True), set()
            unrepeated |= on_same | on_new
        elif not _has_outputs(on_new):
            notes.append(
                f"{side}'s episodes depend on those before them, as when `reset` ignores its seed, "
                "so a difference may be chance. Check it with `--spec gymnasium`."
            )
    masked = {first.episodes[0].frames[0].mask is not None for first in firsts if first.episodes}
    if len(masked) > 1:
        player = replace(player, actions=[])
        notes.append("Only one side has a mask, so only the starts were compared.")
    elif not player.actions:
        notes.append("No action suits both sides, so only the starts were compared.")
    return player, unrepeated


def new_instance(session: Session) -> Instance:
    """Make an instance, to read its spaces."""
    with stopping_for(session):
        trace = session.run([Make("env")], judged=False)
    return trace.made[0] if trace.made else _refuse(session, trace, "built")


def _refuse(session: Session, trace: Trace, verb: str) -> NoReturn:
    error = trace.events[-1].failure
    why = f": it {error.message}\n{error.details}".rstrip() if error else "."
    raise InputError(f"{session.client.candidate.name} could not be {verb}{why}")


def _shared_actions(sessions: Sequence[Session], rng: random.Random) -> list[Any]:
    """Draws from the first side's action space that the others hold too, after one of zeros."""
    ours, *others = (new_instance(session).action_space for session in sessions)
    drawn = [action for _ in range(ACTIONS) if (action := ours.sample(rng)) is not None]
    idle = [zeros for zeros in map(_zeros_like, drawn[:1]) if ours.holds(zeros)]
    others = [other for other in others if other.space != ours.space]
    return [action for action in idle + drawn if all(other.holds(action) for other in others)]


def _zeros_like(action: Any) -> Any:
    if isinstance(action, dict):
        return {key: _zeros_like(part) for key, part in action.items()}
    return [*map(_zeros_like, action)] if isinstance(action, list) else type(action)()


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

"""Count what an environment does in ways that no order of its random draws can change."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.trace import Episode, Frame
from flightspec.conformance.diff.leaves import Leaves, leaves_of

Table = dict[str, dict[str, dict[str, int]]]
"""By topic and circumstance, in how many episodes its first visit had each outcome."""
Route = dict[str, Any]
"""The action that an episode took last at each observation."""

FEW_VALUES = 4
MOST_LEAVES = 400
"""A larger observation is not tabulated."""
LEAST_CHANGE = 1e-5
BY_CHANCE = 1e-9
"""An outcome on one side only is a fault if chance would put it there less often than this."""
ROAMED_STEPS, LONGEST_ROUTE, DETOURS, EPISODES_A_SCRIPT = 30, 200, 0.1, 16
STEERED_SEEDS, STEERED_TWINS = 8, 4
TRUNCATION = "a truncation at a step count"


class Situation(NamedTuple):
    """Something that can happen in a step, such as a reward of 10."""

    topic: str
    subject: str
    size: str = ""
    """The range that its value is in."""
    value: str = ""
    """Its value, where the solution has few in that range."""

    def __str__(self) -> str:
        return f"{self.subject} {f'of {self.value}' if self.value else self.size}".strip()


def reward_situation(frame: Frame) -> Situation:
    return _measured("rewards", "a reward", sum(leaves_of(frame.reward, "reward").values()))


@lru_cache(maxsize=1024)
def _measured(topic: str, subject: str, value: float, by_sign: bool = False) -> Situation:
    text = f"{value * (1 + 1e-5) + 0.0:.4g}"  # off the ties, which float32 rounds either way
    value = float(text)
    if not value or not math.isfinite(value):
        size = f"of {text}"
    elif by_sign:
        size = "upwards" if value > 0 else "downwards"
    else:
        top = 2.0 ** max(math.frexp(value)[1], 0)
        ends = sorted(math.copysign(end, value) + 0.0 for end in (top // 2, top))
        size = "between {:g} and {:g}".format(*ends)
    return Situation(topic, subject, size, text)


def as_text(value: Any) -> str:
    """A value as text that does not depend on its types."""
    value = plain(value)
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {as_text(value[key])}' for key in sorted(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    return f"{value + 0:.5g}" if isinstance(value, int | float) else repr(value)


def outcomes(before: Frame | None, frame: Frame) -> dict[str, tuple[str, str]]:
    """For each topic, the circumstance of a frame and its outcome, in words."""
    seen = as_text(frame.observation)
    mask = f"at observation {seen}", f"the mask is {as_text(frame.mask)}"
    found = {} if frame.ended else {"masks": mask}
    if before is None:
        return found | {"starts": ("at the start", f"the observation is {seen}")}
    step = f"action {as_text(frame.action)} at observation {as_text(before.observation)}"
    return found | {
        "observations": (f"after {step}", f"the observation is {seen}"),
        "endings": (f"when {step} leads to {seen}", f"terminated is {bool(frame.terminated)}"),
        "rewards": (f"when {step} leads to {seen}", f"the reward is {as_text(frame.reward)}"),
    }


def observed(frame: Frame) -> Leaves:
    return leaves_of(frame.observation, "observation")


def is_small(episode: Episode) -> bool:
    return len(observed(episode.frames[0])) <= MOST_LEAVES


class Census:
    """The situations that some episodes reached."""

    def __init__(self) -> None:
        self.episodes = Counter[Situation]()
        """How many reached each."""
        self.values: dict[Situation, set[str]] = defaultdict(set)
        """The first few values of each, or all of them while they are few enough to matter."""

    def add(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            reached = set(_situations(episode))
            for situation in reached:
                values = self.values[situation._replace(value="")]
                if len(values) < FEW_VALUES**4:
                    values.add(situation.value)
            few = {each for each in reached if each in self}
            self.episodes.update(few | {each._replace(value="") for each in reached})

    def __contains__(self, situation: Situation) -> bool:
        values = self.values.get(situation._replace(value=""), ())
        return situation.value in values if situation.value else bool(values)

    def situations(self) -> list[Situation]:
        """Each range that has many values, and each value of the others."""
        return [
            situation._replace(value=value)
            for situation, values in sorted(self.values.items())
            for value in (sorted(values) if len(values) <= FEW_VALUES else [""])
        ]


def _situations(episode: Episode) -> Iterator[Situation]:
    before = observed(episode.frames[0])
    changes = set[tuple[str, float]]()
    for frame in episode.frames[1:]:
        now = observed(frame)
        changes.update((leaf, value - before.get(leaf, value)) for leaf, value in now.items())
        before = now
        yield reward_situation(frame)
    for leaf, change in changes:
        if abs(change) > LEAST_CHANGE:
            yield _measured("observations", f"a change in {leaf}", change, by_sign=True)
    for key in {key for frame in episode.frames for key in frame.info}:
        yield Situation("info", f"the key {key!r} in info")
    if episode.frames[-1].terminated:
        yield Situation("endings", "a termination")
    elif episode.frames[-1].truncated:
        yield _measured("endings", TRUNCATION, len(episode.frames) - 1)


def routes_to(situations: Sequence[Situation], episodes: Sequence[Episode]) -> list[Route]:
    """For each situation, the actions of the episodes that reach it, those of the shortest last."""
    routes: dict[Situation, Route] = {situation: {} for situation in situations}
    for episode in sorted(filter(is_small, episodes), key=lambda each: -len(each.frames)):
        reached = {e._replace(value=v) for e in _situations(episode) for v in ("", e.value)}
        steps = zip(episode.frames, episode.actions, strict=False)
        route = {as_text(frame.observation): action for frame, action in steps}
        for situation in reached & routes.keys():
            routes[situation] |= route
    return [route for route in routes.values() if 0 < len(route) <= 10 * LONGEST_ROUTE]


def roam(
    session: Session, routes: Sequence[Route], steps: int, keep: Callable[[Sequence[Episode]], None]
) -> Table:
    """Play independent episodes, half of them along routes to rare states, and tabulate them.

    `keep` is given the episodes as they end.
    """
    table: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    while steps > 0:
        with session.script() as run:
            env = run.make()
            for number in range(EPISODES_A_SCRIPT):
                env.reset(session.rng.randrange(SEEDS))
                _follow(env, session.rng.choice(routes) if routes and number % 2 else {})
        steps -= max(len(run.trace.events), EPISODES_A_SCRIPT)
        keep(run.trace.episodes)
        for episode in run.trace.episodes:
            first: dict[tuple[str, str], str] = {}
            if is_small(episode):
                for before, frame in zip([None, *episode.frames], episode.frames, strict=False):
                    for topic, (circumstance, outcome) in outcomes(before, frame).items():
                        first.setdefault((topic, circumstance), outcome)
            for (topic, circumstance), outcome in first.items():
                table[topic][circumstance][outcome] += 1
    return {
        topic: {where: dict(counts) for where, counts in rows.items() if counts.total() > 2}
        for topic, rows in table.items()
    }


def _follow(env: RemoteEnv, route: Route) -> None:
    """Take a route's actions where it has one, but for some detours, and random ones elsewhere."""
    rng, space = env.run.session.rng, env.instance.action_space
    if not route and env.frame.mask is None:
        env.step(*(space.sample(rng) for _ in range(ROAMED_STEPS)))
        return
    for _ in range(ROAMED_STEPS + min(len(route), LONGEST_ROUTE)):
        if not env.instance.running:
            return
        action = route.get(as_text(env.frame.observation)) if route else None
        if action is None or rng.random() < DETOURS or not space.holds(action):
            action = space.sample(rng, env.frame.mask)
        if action is not None:
            env.step(action)


def one_sided(expected: Table, actual: Table, topic: str) -> tuple[str, str] | None:
    """The clearest outcome that only one side has, as a sentence and the other side's outcomes."""
    least, found = BY_CHANCE, None
    for where, theirs in actual.get(topic, {}).items():
        ours = expected.get(topic, {}).get(where, {})
        due, visits = sum(ours.values()), sum(theirs.values())
        for outcome in sorted(ours.keys() ^ theirs.keys()):
            own, other = theirs.get(outcome, 0), ours.get(outcome, 0)
            chance = math.comb(visits if own else due, own + other)
            if (odds := chance / math.comb(due + visits, own + other)) < least:
                least = odds
                usual = [
                    f"{who}, most often {max(counts, key=counts.__getitem__)}"
                    for who, counts in (("here", theirs), ("in the solution", ours))
                ]
                shares = f"in {own} of {visits} episodes, against {other} of {due} in the solution"
                found = f"{where}, {outcome} {shares}", "\n".join(usual)
    return found


def count_steered(session: Session) -> int:
    """How many numbers of the observation depend on the actions."""
    steered = set[str]()
    for seed in range(STEERED_SEEDS):
        with session.script(judged=False) as run:
            env = run.make()
            for _ in range(STEERED_TWINS):
                env.reset(seed)
                _follow(env, {})
        for twins in (run.trace.episodes[::2], run.trace.episodes[1::2]):
            for frames in zip(*(episode.frames for episode in twins), strict=False):
                differing = observed(frames[0]).items() ^ observed(frames[-1]).items()
                steered.update(leaf for leaf, _ in differing)
    return len(steered)

"""Compare the scenarios that a port draws with the reference's, in distribution.

Each quantity's topic is the rule that states how it is drawn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.distributions import (
    Comparison,
    Quantity,
    Sample,
    Table,
    compare_samples,
)
from flightspec.conformance.core.findings import Checks, Finding, Violation, cached_on_argument
from flightspec.conformance.core.model import Config
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.core.statuses import ENDS_PLAY
from flightspec.conformance.core.trace import Episode, Trace
from flightspec.conformance.envs.flight4d.checks.registry import READING
from flightspec.conformance.envs.flight4d.checks.scenario import n_of
from flightspec.conformance.envs.flight4d.ports import observed
from flightspec.conformance.envs.flight4d.ports.adapter import PlainState, PortAdapter
from flightspec.conformance.envs.flight4d.rollout import draw_start
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import distance_to_edge, readable_state
from flightspec.reference.flight4d import Flight, Flight4DEnv
from flightspec.reference.flight4d.actions import IDLE
from flightspec.reference.flight4d.constants import AIRSPACE, DT, FULL_TURN, SPEC
from flightspec.reference.flight4d.scenario import draw_scenario

SPREAD, SHARED_LEVEL, INDEPENDENT, POSITIONS, LOST, LEFT_ALONE = RULES = tuple(
    f"traffic.{name}"
    for name in ("spread", "shared-level", "independent", "positions", "lost", "left-alone")
)
JUDGES = (*RULES, "scenario.n-uniform")


class Plan(NamedTuple):
    """How many episodes of one configuration to sample."""

    config: Config
    glance: int
    """If this many starts are the original's, seed for seed, no more are needed."""
    starts: int
    idle: int = 0


PLANS = {
    "usual": Plan({}, 160, 2000, 80),
    "crowded": Plan({"n_flights": 6, "n_range": (1, 6)}, 30, 240),
}
"""By the name of the instance that plays them."""
REFERENCE_SURPLUS = 2  # its episodes are cheaper, as they cross no pipe
SAME_START = np.array([1, 1, 0.01, 0.01, 1e-4, 1e-4])
STARTS, IDLING = "at the start", "left alone"
ENDING = Quantity("the ending", LEFT_ALONE, labels=("a mid-air", "the horizon"))
GROUP = Quantity("the converging group", SHARED_LEVEL, labels=("on several levels", "on one level"))
BACKGROUND = Quantity(
    "aircraft 0's level", SHARED_LEVEL, labels=("shared with the background", "free of background")
)


class Draw(NamedTuple):
    """One episode's scenario."""

    n: float
    motion: Array
    """A row an aircraft: x, y, level, speed, and the direction's x and y."""

    @classmethod
    def of(cls, n: int, flights: Sequence[Flight]) -> "Draw":
        return cls(n, np.array([(f.x, f.y, f.altitude, f.velocity, f.ux, f.uy) for f in flights]))


@play(*JUDGES, weight=8, handed_out=False)
def sample_the_traffic(session: Session) -> None:
    """Thousands of a port's own scenarios, unless the first are the original's."""
    adapter = session.adapter
    if isinstance(adapter, PortAdapter) and not adapter.offer.shows_starts:
        return
    for name, plan in PLANS.items():
        with replace(session, adapter=PlainState()).script(only=(*JUDGES, *ENDS_PLAY)) as run:
            env = run.make(name, **plan.config)
            for number, seed in enumerate(session.rng.sample(range(SEEDS), plan.starts)):
                if number == plan.glance and _are_the_originals(run.trace.episodes):
                    break
                if "n" not in env.reset(seed).info or number >= plan.starts - plan.idle:
                    env.step(*[IDLE] * (env.config["max_steps"] if plan.idle else 1))


def _draw_of(episode: Episode) -> Draw | None:
    """What an episode starts with, by its state or else its observation."""
    start, n_flights, n = episode.frames[0], episode.config["n_flights"], n_of(episode)
    if readable_state(start, n_flights) and not start.inferred:
        state = start.state
    elif (features := observed.features_of(start, n_flights)) is not None:
        state = observed.state_from_observation(features)
    else:
        return None
    motion = state[:, observed.COLUMNS]
    known = isinstance(n, int | float | np.number) and np.isfinite(motion).all()
    return Draw(float(n), motion) if known else None


def _are_the_originals(episodes: Sequence[Episode]) -> bool:
    """Whether each seed gave the original's aircraft. Lost ones are left to `scenario.lost`."""
    for episode in episodes:
        rng, config = np.random.default_rng(episode.seed), episode.config
        start = draw_start(rng, config["n_range"], config["n_flights"])
        due = Draw.of(start.n, start.build_flights()).motion
        if (np.abs(due[:, :2]) < AIRSPACE).all():
            drawn = _draw_of(episode)
            if drawn is None or (np.abs(drawn.motion - due) > SAME_START).any():
                return False
    return True


def measure_starts(draws: Sequence[Draw]) -> Table:
    """The quantities of some scenarios. Where one is lost, no position counts."""
    n = np.array([draw.n for draw in draws])
    x, y, level, speed, ux, uy = np.array([draw.motion for draw in draws]).transpose(2, 1, 0)
    heading = np.degrees(np.arctan2(uy, ux)) % FULL_TURN
    table = {Quantity("n", SPREAD, joint=True): n}
    for name, rows in (("heading", heading), ("speed", speed), ("level", level)):
        for number, row in enumerate(rows):
            table[Quantity(f"aircraft {number}'s {name}", SPREAD, 0.001, joint=True)] = row

    converging, shared = np.arange(len(x))[:, None] < n, level == level[0]
    table[GROUP] = (shared | ~converging).all(axis=0)
    table[BACKGROUND] = (converging | ~shared).all(axis=0)

    inside = (np.maximum(np.abs(x), np.abs(y)) < AIRSPACE).all(axis=0)
    table[Quantity("the scenario", LOST, labels=("lost", "inside the box"))] = inside
    with np.errstate(all="ignore"):
        for name, values, joint in _positions(x + 1j * y, ux + 1j * uy, speed, converging):
            table[Quantity(name, POSITIONS, 0.01, joint)] = np.where(inside, values, np.nan)
    return table


def _positions(
    place: Array, direction: Array, speed: Array, converging: Array
) -> Iterator[tuple[str, Array, bool]]:
    """Undo the flight so far, to show the hotspot, the jitter, the rewinding and the delays.

    Points are complex numbers. Each quantity comes with whether its dependence is tested.
    """
    velocity, last = direction * speed, len(place) - 1
    apart, closing = place[1] - place[0], velocity[0] - velocity[1]
    seconds = np.where(converging[1], (apart / closing).real, np.nan)
    then = place + velocity * seconds
    hotspot = (then[0] + then[1]) / 2
    yield "the hotspot's x", hotspot.real, True
    yield "the hotspot's y", hotspot.imag, True
    yield "the number of ticks until the hotspot", seconds / DT, False
    yield "the least gap in metres between aircraft 0 and 1", np.abs(then[1] - then[0]), False
    furthest = (np.abs(then - hotspot) * converging).max(axis=0)
    yield "the widest miss of the hotspot, in metres,", furthest, False

    flown = distance_to_edge(place.real, place.imag, -direction.real, -direction.imag)
    ticks = flown / (speed * DT)
    yield "the number of ticks since the first aircraft entered", ticks.max(axis=0), False
    yield "the number of ticks since the last aircraft entered", ticks.min(axis=0), False
    offset = ((place[last] - hotspot) / direction[last]).imag
    yield f"the distance of aircraft {last}'s track from the hotspot", np.abs(offset), False
    offset = (place / direction)[last].imag
    yield f"the offset of aircraft {last}'s track from the centre", offset, True
    for number in range(len(place)):
        yield f"the number of ticks since aircraft {number} entered", ticks[number], False
        yield f"aircraft {number}'s x", place[number].real, True
        yield f"aircraft {number}'s y", place[number].imag, True


def _measure_idling(endings: Sequence[tuple[int, bool]]) -> Table:
    steps, collided = np.array(endings, float).reshape(-1, 2).T
    return {ENDING: 1 - collided, Quantity("the number of steps", LEFT_ALONE): steps}


@cache
def reference_sample(name: str) -> Sample:
    """The reference's side of one plan."""
    plan, rng = PLANS[name], np.random.default_rng(0)
    env, count = Flight4DEnv(**plan.config), REFERENCE_SURPLUS * plan.starts
    drawn = (draw_scenario(rng, env.n_lo, env.n_hi, env.n_flights) for _ in range(count))
    draws = [Draw.of(sim.n, sim.flights) for sim in drawn]
    endings = []
    for seed in range(REFERENCE_SURPLUS * plan.idle):
        env.reset(seed=seed)
        while not any(env.step(IDLE)[2:4]):
            pass
        endings.append((env.step_idx, env.collided))
    return {STARTS: measure_starts(draws), IDLING: _measure_idling(endings)}


@cached_on_argument
def _compared(trace: Trace) -> Comparison | None:
    """Test a sample of the port's own. None if too few of its starts can be read."""
    name, episodes = trace.events[0].call.on, trace.episodes
    draws = [*filter(None, map(_draw_of, episodes))]
    if len(draws) <= PLANS[name].starts / 2:
        return None
    ended = [(len(e.frames) - 1, e.frames[-1]) for e in episodes if PLANS[name].idle]
    endings = [(steps, last.terminated) for steps, last in ended if last.ended]
    own = {STARTS: measure_starts(draws), IDLING: _measure_idling(endings)}
    return compare_samples(reference_sample(name), own, READING["false_alarm_rate"])


@cached_on_argument
def _seed_for_seed(trace: Trace) -> bool:
    return _are_the_originals(trace.episodes)


def rule_of(found: Discrepancy) -> str:
    """The rule that states what differs."""
    return INDEPENDENT if found.topic == SPREAD and len(found.quantities) > 1 else found.topic


def _check(rule: str, trace: Trace) -> Iterator[Finding]:
    plan = PLANS.get(trace.events[0].call.on) if trace.episodes else None
    if plan is None or trace.episodes[0].config != SPEC.configure(plan.config):
        return
    if len(trace.episodes) == plan.glance and _seed_for_seed(trace):
        yield Finding(plan.glance)
    elif compared := _compared(trace):
        found = compared.discrepancies
        for each in found:
            if rule == rule_of(each):
                effects = [e for e in found if e.quantities == (ENDING.name,) and e is not each]
                yield Finding(1, Violation.of_discrepancy(trace, each, "the reference", effects))
                return
        note = compared.reach[STARTS].note("starts") if plan.idle and not found else ""
        yield Finding(len(trace.episodes), note=note)


checks: Checks[Any] = Checks(of_traces={rule: partial(_check, rule) for rule in RULES})

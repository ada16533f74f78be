"""How an episode starts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice

import numpy as np

from flightspec.conformance.checks.api import name_call, raised_nothing
from flightspec.conformance.checks.compare import agree, first_difference
from flightspec.conformance.checks.findings import HELD, Finding, require, unless
from flightspec.conformance.checks.script import Invoke
from flightspec.conformance.checks.trace import Episode, Event, Trace
from flightspec.conformance.checks.twins import frame_difference, info_keys
from flightspec.conformance.flight4d.checks.registry import (
    READING,
    checks,
    departing,
    in_sector,
    within_rails,
)
from flightspec.conformance.flight4d.log import DIRECTION, STATE, Array, Log
from flightspec.reference.flight4d import CollisionCourseSimulator
from flightspec.reference.flight4d.constants import AIRSPACE, ALTITUDES, DT, VEL_MAX, VEL_MIN
from flightspec.reference.flight4d.flight import is_inside
from flightspec.reference.flight4d.scenario import draw_scenario

MOST_GROUPS_TRIED = 200
FEWEST_DRAWS = 30


def n_range_of(episode: Episode) -> tuple[int, int]:
    """The range as it stood at this episode's reset."""
    ranges = [tuple(args) for method, *args in episode.settings if method == "set_n_range"]
    lo, hi = ranges[-1] if ranges else episode.config["n_range"]
    return lo, hi


def _range_is_valid(episode: Episode) -> bool:
    lo, hi = n_range_of(episode)
    return bool(1 <= lo <= hi <= episode.config["n_flights"])


@checks.episode("scenario.split")
def split(log: Log) -> Iterator[Finding]:
    n = log.info("n")
    yield log.expect("n + m", n + log.info("m"), log.n_flights)
    yield log.expect("n", n, n[0])


@checks.episode("scenario.n-range")
def n_in_range(log: Log) -> Iterator[Finding]:
    if _range_is_valid(log.episode):
        (lo, hi), n = n_range_of(log.episode), log.info("n")[:1]
        yield log.expect_between("n", n, (np.array([lo]), np.array([hi])))


@checks.trace("scenario.n-uniform")
def n_uniform(trace: Trace) -> Iterator[Finding]:
    draws: dict[tuple[int, int], dict[int, Episode]] = defaultdict(dict)
    for episode in trace.episodes:
        if episode.seed is not None and _range_is_valid(episode):
            draws[n_range_of(episode)][episode.seed] = episode
    for (lo, hi), by_seed in draws.items():
        if len(by_seed) >= FEWEST_DRAWS and lo < hi:
            counts = Counter(Log(episode).info("n")[0].item() for episode in by_seed.values())
            tally = {n: counts[n] for n in range(lo, hi + 1)}
            risk = min(_tail(count, len(by_seed), 1 / len(tally)) for count in tally.values())
            plausible = 2 * len(tally) * risk > READING["false_alarm_rate"]
            message = f"over {len(by_seed)} seeds, each n came up this often: {tally}"
            yield require(plausible, list(by_seed.values())[-1].frames[0].event, message)


def _tail(count: int, draws: int, chance: float) -> float:
    """The chance of a count at least this far out, on its own side."""
    odds = [math.comb(draws, k) * chance**k * (1 - chance) ** (draws - k) for k in range(draws + 1)]
    return min(sum(odds[: count + 1]), sum(odds[count:]))


def _range_calls(trace: Trace) -> Iterator[tuple[Event, int, int, int]]:
    for event in trace.invocations("set_n_range"):
        if isinstance(event.call, Invoke) and event.episode and len(event.call.args) == 2:
            lo, hi = event.call.args
            yield event, lo, hi, event.episode.config["n_flights"]


@checks.trace("scenario.set-n-range")
def set_n_range(trace: Trace) -> Iterator[Finding]:
    for event, lo, hi, n_flights in _range_calls(trace):
        if lo > hi or hi > n_flights:
            yield require(event.error, event, f"{name_call(event)} was accepted")
        elif lo >= 1:
            yield raised_nothing(event)


@checks.trace("scenario.empty-sector")
def empty_sector(trace: Trace) -> Iterator[Finding]:
    for event, lo, hi, n_flights in _range_calls(trace):
        if not 1 <= lo <= hi <= n_flights:
            kinds = [event.error.get("type"), *event.error.get("bases", ())] if event.error else []
            did = f"raised {kinds[0]}" if kinds else "was accepted"
            message = f"{name_call(event)} {did}, expected a ValueError"
            refused = require("ValueError" in kinds, event, message)
            yield departing("empty-sector", refused, follows_page=not kinds)


@checks.episode("scenario.levels")
def levels(log: Log) -> Iterator[Finding]:
    level = log.level[:1]
    on_grid = (level[:, :, None] == ALTITUDES).any(axis=2)
    yield log.require(on_grid, True, lambda at: f"its level is {level[at]:g}, not in {ALTITUDES}")


@checks.episode("scenario.speeds")
def speeds(log: Log) -> Iterator[Finding]:
    speed, rails = log.speed[:1], f"outside {VEL_MIN} to {VEL_MAX}"
    yield log.require(within_rails(speed), True, lambda at: f"its speed is {speed[at]:g}, {rails}")


@checks.episode("scenario.starts-inside")
def starts_inside(log: Log) -> Iterator[Finding]:
    if not log.lost:
        yield HELD
    elif (tick := _tick_with_all_inside(log)) is not None:
        x, y, moment = log.x[0], log.y[0], f"{abs(tick)} ticks {'later' if tick > 0 else 'earlier'}"
        yield log.require(
            log.reach[:1] <= AIRSPACE,
            True,
            lambda at: (
                f"it starts outside the box, at ({x[at[1]]:.0f}, {y[at[1]]:.0f}), "
                f"though every aircraft is inside {moment}"
            ),
        )


def _tick_with_all_inside(log: Log) -> int | None:
    position = np.array([log.x[0], log.y[0]])
    velocity = np.array([log.ux[0], log.uy[0]]) * log.speed[0]
    edge = AIRSPACE - STATE.absolute
    crossings = np.array([(-edge - position) / velocity, (edge - position) / velocity])
    opens, closes = crossings.min(axis=0).max(), crossings.max(axis=0).min()
    if not np.isfinite(opens) or not (tick := math.ceil(opens / DT)) * DT < closes:
        return None
    return tick


@in_sector("scenario.converging")
def converging(log: Log) -> Iterator[Finding]:
    """The page does not say which aircraft converge, so any `n` of them will do."""
    n, everyone = int(log.info("n")[0]), range(log.n_flights)
    if 2 < n <= log.n_flights and math.comb(log.n_flights, n) <= MOST_GROUPS_TRIED:
        normals = np.stack([-log.uy[0], log.ux[0]], axis=1)
        offsets = normals[:, 0] * log.x[0] + normals[:, 1] * log.y[0]
        groups = map(list, islice(combinations(everyone, n), MOST_GROUPS_TRIED))
        meet = any(_miss(normals[g], offsets[g]) <= READING["hotspot_radius"] for g in groups)
        yield require(meet, log.frames[0].event, f"no {n} tracks pass near one point")


def _miss(normals: Array, offsets: Array) -> float:
    """How far the furthest of some lines passes from the point that fits them best."""
    if not np.isfinite(offsets).all():
        return math.inf
    point = np.linalg.lstsq(normals, offsets, rcond=None)[0]
    return float(np.abs(normals @ point - offsets).max())


@in_sector("scenario.exit-slot")
def exit_slot(log: Log) -> Iterator[Finding]:
    known = ~np.isnan(log.t_target) | log.exited
    yield log.expect("t_target", log.t_target, log.slot, True, STATE).under("it is set at reset")
    yield log.expect("t_target", log.t_target, log.slot, known, STATE).under("NaN until the exit")


def _by_constructor_seed(trace: Trace, same: bool) -> Iterator[tuple[Episode, Episode]]:
    """First episodes that differ only in the constructor's seed, or not even in that."""
    firsts = [instance.episodes[0] for instance in trace.made if instance.episodes]
    for a, b in combinations(firsts, 2):
        alike = a.config | {"seed": None} == b.config | {"seed": None} and a.settings == b.settings
        if alike and a.seed == b.seed and same == (a.config["seed"] == b.config["seed"]):
            yield a, b


@checks.trace("scenario.reset-seed-decides")
def reset_seed_decides(trace: Trace) -> Iterator[Finding]:
    for a, b in _by_constructor_seed(trace, same=False):
        if a.seed is not None:
            difference = frame_difference(b.frames[0], a.frames[0], info_keys(trace))
            message = f"the scenario changes with the constructor's seed={b.config['seed']}"
            yield require(not difference, b.frames[0].event, message)


@checks.trace("scenario.constructor-seed")
def constructor_seed(trace: Trace) -> Iterator[Finding]:
    for a, b in _by_constructor_seed(trace, same=True):
        if a.seed is None and a.config["seed"] is not None:
            differs = frame_difference(b.frames[0], a.frames[0], info_keys(trace))
            message = "two instances with one constructor seed made the same unseeded reset"
            yield require(differs, b.frames[0].event, message)


@lru_cache(maxsize=1)
def _true_scenarios(trace: Trace) -> list[tuple[Log, CollisionCourseSimulator, bool]]:
    """Each episode with the scenario that its seed gives, and whether that one is lost."""
    found = []
    for instance in trace.made:
        rng = None
        for episode in instance.episodes:
            if episode.seed is not None:
                rng = np.random.default_rng(episode.seed)
            if not _range_is_valid(episode):
                rng = None
            if rng is not None:
                sim = draw_scenario(rng, *n_range_of(episode), instance.config["n_flights"])
                lost = not all(is_inside(flight, AIRSPACE) for flight in sim.flights)
                found.append((Log(episode), sim, lost))
    return found


def _same_scenario(log: Log, sim: CollisionCourseSimulator) -> Finding:
    if difference := first_difference(log.info("n")[0], sim.n, "n"):
        return unless(difference, log.frames[0].event)
    true = np.array([(f.altitude, f.velocity, f.ux, f.uy, f.x, f.y) for f in sim.flights]).T
    for what, actual, expected, tolerance in zip(
        ("its level", "its speed", "its direction's x", "its direction's y", "x", "y"),
        (log.level, log.speed, log.ux, log.uy, log.x, log.y),
        true,
        (STATE, STATE, DIRECTION, DIRECTION, STATE, STATE),
        strict=True,
    ):
        if not agree(actual[0], expected, tolerance).all():
            return replace(log.expect(what, actual[:1], expected, True, tolerance), count=1)
    return HELD


@checks.trace("scenario.seed-for-seed")
def seed_for_seed(trace: Trace) -> Iterator[Finding]:
    return (_same_scenario(log, sim) for log, sim, lost in _true_scenarios(trace) if not lost)


@checks.trace("scenario.lost")
def lost_scenario(trace: Trace) -> Iterator[Finding]:
    for log, sim, lost in _true_scenarios(trace):
        if lost:
            yield departing("lost-scenario", _same_scenario(log, sim), follows_page=not log.lost)

"""How an episode starts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from flightspec.conformance.common.api import name_call, raised_nothing
from flightspec.conformance.core.comparer import exactly
from flightspec.conformance.core.distributions import MISSING, Quantity, unevenness
from flightspec.conformance.core.findings import Finding, Violation, require
from flightspec.conformance.core.script import Invoke
from flightspec.conformance.core.trace import Episode, Event, Frame, Instance, Trace
from flightspec.conformance.envs.flight4d.checks.registry import (
    READING,
    checks,
    in_sector,
    within_rails,
)
from flightspec.conformance.envs.flight4d.pairs import pair_indices
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import (
    LEVEL,
    SPEED,
    STATE,
    UX,
    UY,
    FrameTable,
    X,
    Y,
    tracks,
)
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALT_MIN_SEP,
    ALTITUDES,
    D_SEP,
    DEFAULT,
    DT,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.spec.support.words import counted

MOST_GROUPS_TRIED = 200
FEWEST_DRAWS = 30


def n_range_of(episode: Episode) -> tuple[int, int]:
    """The range as it stood at this episode's reset."""
    ranges = [tuple(args) for method, *args in episode.settings if method == "set_n_range"]
    lo, hi = ranges[-1] if ranges else episode.config["n_range"]
    return lo, hi


def range_is_valid(episode: Episode) -> bool:
    lo, hi = n_range_of(episode)
    return bool(1 <= lo <= hi <= episode.config["n_flights"])


def scenario_given_to(episode: Episode) -> Any:
    """The `scenario` option of the episode's reset, or None."""
    return (episode.options or {}).get("scenario")


def n_of(episode: Episode) -> Any:
    """The episode's `n`, from the reset's info or else the first step's. None if neither has it."""
    return next((frame.info["n"] for frame in episode.frames[:2] if "n" in frame.info), None)


@checks.episode("scenario.split")
def split(table: FrameTable) -> Iterator[Finding]:
    n, told = table.info("n"), table.has("n")
    both, drawn = told & table.has("m"), len(set(n[told].tolist())) > 1
    yield table.expect("n + m", n + table.info("m"), table.n_flights, both, main=drawn)
    yield table.expect("n", n, table.before(n), table.before(told), main=False)


@checks.episode("scenario.n-range")
def n_in_range(table: FrameTable) -> Iterator[Finding]:
    lo, hi, valid = table.each([(*n_range_of(e), range_is_valid(e)) for e in table.episodes]).T
    first_told = table.has("n") & (table.step == ~table.at_reset(table.has("n")))
    yield table.expect_between("n", table.info("n"), (lo, hi), (valid > 0) & first_told)


@checks.trace("scenario.n-uniform")
def n_uniform(trace: Trace) -> Iterator[Finding]:
    draws: dict[tuple[int, int], dict[int, Episode]] = defaultdict(dict)
    for episode in trace.episodes:
        if episode.seed is not None and range_is_valid(episode) and n_of(episode) is not None:
            draws[n_range_of(episode)][episode.seed] = episode
    for (lo, hi), by_seed in draws.items():
        if len(by_seed) >= FEWEST_DRAWS and lo < hi:
            told = map(n_of, by_seed.values())
            drawn: list[Any] = [n if isinstance(n, Real) else MISSING for n in told]
            found = unevenness(Quantity("n"), drawn, range(lo, hi + 1), READING["false_alarm_rate"])
            due = f"an even draw from {lo} to {hi}"
            yield Finding(1, Violation.of_discrepancy(trace, found, due) if found else None)


def range_calls(trace: Trace) -> Iterator[tuple[Event, int, int, int]]:
    for event in trace.invocations("set_n_range"):
        if isinstance(event.call, Invoke) and event.episode and len(event.call.args) == 2:
            lo, hi = event.call.args
            yield event, lo, hi, event.episode.config["n_flights"]


@checks.trace("scenario.set-n-range")
def set_n_range(trace: Trace) -> Iterator[Finding]:
    for event, lo, hi, n_flights in range_calls(trace):
        if lo > hi or hi > n_flights:
            yield require(event.error, event, f"{name_call(event)} was accepted")
        elif lo >= 1:
            yield raised_nothing(event)


@checks.episode("scenario.levels")
def levels(table: FrameTable) -> Iterator[Finding]:
    level = table.level
    on_grid = (level[:, :, None] == ALTITUDES).any(axis=2)
    yield table.require(
        on_grid, ~table.stepped, lambda at: f"its level is {level[at]:g}, not in {ALTITUDES}"
    )


@checks.episode("scenario.speeds")
def speeds(table: FrameTable) -> Iterator[Finding]:
    speed, rails = table.speed, f"outside {VEL_MIN} to {VEL_MAX}"
    yield table.require(
        within_rails(speed), ~table.stepped, lambda at: f"its speed is {speed[at]:g}, {rails}"
    )


@checks.episode("scenario.starts-inside")
def starts_inside(table: FrameTable) -> Iterator[Finding]:
    if not table.lost:
        yield Finding(len(table.episodes))
        return
    for start in map(FrameTable, table.episodes):
        if (tick := _tick_with_all_inside(start)) is not None:
            yield _starts_outside(start, tick)


def _starts_outside(table: FrameTable, tick: int) -> Finding:
    moment = f"{abs(tick)} ticks {'later' if tick > 0 else 'earlier'}"
    return table.require(
        table.reach <= AIRSPACE,
        ~table.stepped,
        lambda at: (
            f"it starts outside the box, at ({table.x[at]:.0f}, {table.y[at]:.0f}), "
            f"though every aircraft is inside {moment}"
        ),
    )


def _tick_with_all_inside(table: FrameTable) -> int | None:
    position = np.array([table.x[0], table.y[0]])
    velocity = np.array([table.ux[0], table.uy[0]]) * table.speed[0]
    edge = AIRSPACE - STATE.absolute
    crossings = np.array([(-edge - position) / velocity, (edge - position) / velocity])
    opens, closes = crossings.min(axis=0).max(), crossings.max(axis=0).min()
    if not np.isfinite(opens) or not (tick := math.ceil(opens / DT)) * DT < closes:
        return None
    return int(tick)


@in_sector("scenario.converging")
def converging(table: FrameTable) -> Iterator[Finding]:
    """Require some `n` tracks to pass near one point, as the page does not say which."""
    for episode in table.episodes:
        n, start = n_of(episode), episode.frames[0]
        if (
            isinstance(n, int | float)
            and n in range(3, table.n_flights + 1)
            and math.comb(table.n_flights, int(n)) <= MOST_GROUPS_TRIED
        ):
            groups = map(list, combinations(range(table.n_flights), int(n)))
            meet = any(_miss(start.state[group]) <= READING["hotspot_radius"] for group in groups)
            yield require(meet, start.event, f"no {n} tracks pass near one point")
    for starts in _surveys(table):
        mixed = [s for s in starts if isinstance(m := s.info.get("m"), Real) and m not in (0, 1)]
        if len(mixed) > FEWEST_DRAWS:
            apart = not all(_all_cross(start.state) for start in mixed)
            message = f"the background's tracks pass that point too, in all {len(mixed)} scenarios"
            yield require(apart, mixed[-1].event, message).uncounted().caused_by("background")


def _all_cross(state: Array) -> bool:
    """Whether every track passes near one point, which a queue on one line does not have."""
    return _miss(state) <= D_SEP and bool(np.ptp(state[:, [UX, UY]], axis=0).any())


def _surveys(table: FrameTable) -> Iterator[list[Frame]]:
    """The starts of each instance that drew many scenarios with the default traffic."""
    surveys: dict[Instance, dict[int, Frame]] = defaultdict(dict)
    for episode in table.episodes if table.n_flights == DEFAULT["n_flights"] else ():
        if episode.seed is not None and n_range_of(episode) == tuple(DEFAULT["n_range"]):
            surveys[episode.instance][episode.seed] = episode.frames[0]
    return ([*survey.values()] for survey in surveys.values() if len(survey) > FEWEST_DRAWS)


@in_sector("scenario.conflicts")
def conflicts(table: FrameTable) -> Iterator[Finding]:
    """Require aircraft to meet, which tracks through one point do not if they form a queue."""
    share = READING["meeting_share"]
    for starts in _surveys(table):
        met, draws = sum(_will_conflict(start.state) for start in starts), len(starts)
        odds = (math.comb(draws, k) * share**k * (1 - share) ** (draws - k) for k in range(met + 1))
        message = f"left alone, a pair comes to lose separation in {met} of {draws} scenarios"
        yield require(sum(odds) > READING["false_alarm_rate"], starts[-1].event, message)


def _gaps(state: Array, steps: int) -> Array:
    """The metres between each pair on each step from now, if left alone."""
    ahead, (first, second) = tracks(state, steps), pair_indices(len(state))
    return np.asarray(np.abs(ahead[:, first] - ahead[:, second]))


def _will_conflict(state: Array) -> bool:
    """Whether a pair that starts apart loses separation. A formation does not converge."""
    gaps, (first, second) = _gaps(state, DEFAULT["max_steps"]), pair_indices(len(state))
    close = np.abs(state[first, LEVEL] - state[second, LEVEL]) < ALT_MIN_SEP
    return bool((close & (gaps[0] > D_SEP) & (gaps <= D_SEP)).any())


@in_sector("scenario.varies")
def varies(table: FrameTable) -> Iterator[Finding]:
    """Tell positions apart by the pairs' distances, which turning or nudging a scenario keeps."""
    for starts in _surveys(table):
        last, draws = starts[-1].event, len(starts)
        layouts = {tuple(sorted(_gaps(start.state, 0)[0] // D_SEP)) for start in starts}
        choices = {start.state[:, [LEVEL, SPEED]].round().tobytes() for start in starts}
        for seen, what in ((layouts, "positions"), (choices, "levels and speeds")):
            message = f"{draws} seeds give only {counted(len(seen), 'pattern')} of {what}"
            yield require(len(seen) >= READING["distinct_share"] * draws, last, message)
        for name, column in (("level", LEVEL), ("speed", SPEED)):
            drawn = np.unique([start.state[:, column] for start in starts])
            message = f"under {draws} seeds, every aircraft has the {name} {drawn[0]:g}"
            yield require(len(drawn) > 1, last, message)


def _miss(state: Array) -> float:
    """How far the furthest of some tracks passes from the point that fits them best."""
    normals = state[:, [UY, UX]] * (-1, 1)
    offsets = (state[:, [X, Y]] * normals).sum(axis=1)
    if not np.isfinite(offsets).all():
        return math.inf
    point = np.linalg.lstsq(normals, offsets, rcond=None)[0]
    return float(np.abs(normals @ point - offsets).max())


@in_sector("scenario.exit-slot")
def exit_slot(table: FrameTable) -> Iterator[Finding]:
    told, seconds = ~np.isnan(table.t_target), rounding_of(table).seconds
    for reading, where in (
        ("it is set at reset", True),
        ("NaN until the exit", told | table.exited),
    ):
        finding = table.expect("t_target", table.t_target, table.slot, where, STATE, seconds)
        yield (finding if told.any() else finding.uncounted()).under(reading)


def by_constructor_seed(trace: Trace, same: bool) -> Iterator[tuple[Episode, Episode]]:
    """First episodes that differ only in the constructor's seed, or not even in that."""
    firsts = [instance.episodes[0] for instance in trace.made if instance.episodes]
    for a, b in combinations(firsts, 2):
        alike = a.config | {"seed": None} == b.config | {"seed": None} and a.settings == b.settings
        if alike and a.seed == b.seed and same == (a.config["seed"] == b.config["seed"]):
            yield a, b


@checks.trace("scenario.reset-seed-decides")
def reset_seed_decides(trace: Trace) -> Iterator[Finding]:
    for a, b in by_constructor_seed(trace, same=False):
        if a.seed is not None:
            difference = exactly(trace).frames(b.frames[0], a.frames[0])
            message = f"the scenario changes with the constructor's seed={b.config['seed']}"
            yield require(not difference, b.frames[0].event, message)

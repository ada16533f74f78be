"""The sector at one step, laid out for `drawing.html`."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.flight4d.probes import STATE_COLUMNS
from flightspec.reference.flight4d import Conflict, Flight, Flight4DEnv
from flightspec.reference.flight4d.conflicts import find_conflicts, pairs_within
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALT_MIN_SEP,
    ALTITUDES,
    COLLISION_RADIUS,
    D_SEP,
    DALT,
    DEFAULT,
    FORMULA,
    SPEC,
)
from flightspec.reference.flight4d.drawing import PALETTE
from flightspec.reference.flight4d.flight import is_inside

HALF = 200  # drawing units from the centre to a side
EDGE = 216  # where an aircraft that is further out is shown
LABEL_REACH, LABEL_ROOM = 25, 18
LABEL_TURNS = [cmath.rect(1, math.radians(turn)) for turn in (0, 50, -50, 100, -100, 180)]
LADDER_LEFT, LADDER_WIDTH, LADDER_RUNG, CHIP = 280, 40, 40, 20
FARTHEST = 1e9
MOST_PAIRS = 45  # shown at once: all there can be among ten aircraft
MOST_AIRCRAFT = SPEC.parameters["n_flights"].maximum
# In a close-up:
NEAR = 1.5 * D_SEP  # metres, within which two symbols and their numbers run together
MOST_SHOWN = 10
REACH, TAG_REACH = 52, 104  # drawing units from the centre, to the farthest aircraft and to tags
SMALLEST = 50  # metres from the centre that are always in view


class Aircraft(NamedTuple):
    flight: Flight
    hold_left: int
    pulse_left: int
    exited: bool

    @property
    def status(self) -> str:
        if self.hold_left:
            return f"hold, {self.hold_left} left"
        if self.pulse_left:
            return f"pulse, {self.pulse_left} left"
        if self.exited:
            return "exited"
        return "inside" if is_inside(self.flight, AIRSPACE) else "outside"


class Blip(NamedTuple):
    """An aircraft, in drawing units."""

    number: int
    colour: int
    x: int
    y: int
    turn: int
    track: str
    label: tuple[int, int]
    """From the aircraft."""
    rung: tuple[int, int]
    beyond: bool
    too_close: bool


class Tag(NamedTuple):
    """An aircraft where it is, and its number out at the rim, where nothing covers it."""

    number: int
    place: str
    turn: int
    rim: str
    on_left: bool
    level: float


class CloseUp(NamedTuple):
    """A larger view of aircraft that the sector's own scale would draw as one blob."""

    tags: list[Tag]
    bar: tuple[int, int]
    """The scale: a length in drawing units, and in metres."""


@dataclass(frozen=True)
class SectorScene:
    """Everything that the drawing shows of one step."""

    aircraft: Sequence[Aircraft]
    starts: Sequence[tuple[int, int]]
    conflicts: Sequence[Conflict]
    clearances: int = 0
    focus: Sequence[int] = ()
    """The aircraft that a failure concerns."""
    mid_airs: Sequence[tuple[int, int]] = ()
    failed: bool = False
    """Whether something went wrong at this step, which earns it a close-up."""

    most_pairs, colours = MOST_PAIRS, len(PALETTE)
    half, ring = HALF, round(D_SEP / 2 * HALF / AIRSPACE)

    @cached_property
    def too_close(self) -> list[tuple[int, int]]:
        return pairs_within([aircraft.flight for aircraft in self.aircraft], D_SEP, ALT_MIN_SEP)

    @cached_property
    def _crowded(self) -> set[int]:
        return {number for pair in self.too_close for number in pair}

    @property
    def close_up(self) -> CloseUp | None:
        if not self.failed:
            return None
        return close_up([each.flight for each in self.aircraft], self.focus)

    @property
    def rungs(self) -> list[tuple[int, int]]:
        return [(level, _height(level)) for level in ALTITUDES]

    @property
    def blips(self) -> list[Blip]:
        labels: list[complex] = []
        return [self._blip(number, labels) for number in range(len(self.aircraft))]

    @property
    def meetings(self) -> list[tuple[tuple[int, int], ...]]:
        """For each predicted conflict: one aircraft, the place of closest approach, the other."""
        at = [_place(aircraft.flight.x, aircraft.flight.y) for aircraft in self.aircraft]
        return [(at[c.i], _place(*c.center), at[c.j]) for c in self.conflicts[:MOST_PAIRS]]

    def _rung(self, number: int) -> tuple[int, int]:
        """The place on the ladder, where those on one level stand in a row or, if many, zigzag."""
        level = self.aircraft[number].flight.altitude
        alike = [n for n, other in enumerate(self.aircraft) if other.flight.altitude == level]
        gap, place = min(CHIP, LADDER_WIDTH / max(len(alike) - 1, 1)), alike.index(number)
        zigzag = (place % 2 - 0.5) * (CHIP - 2) if gap < CHIP else 0
        return round(LADDER_LEFT + gap * place), round(_height(level) + zigzag)

    def _blip(self, number: int, labels: list[complex]) -> Blip:
        flight = self.aircraft[number].flight
        x, y = _place(flight.x, flight.y)
        track = "M{} {}L{} {}".format(*self.starts[number], x, y)
        beyond = max(abs(x), abs(y)) > EDGE
        if beyond:
            x, y = (round(value * EDGE / max(abs(x), abs(y))) for value in (x, y))
        return Blip(
            *(number, number % len(PALETTE), x, y),
            turn=round(-math.degrees(math.atan2(flight.uy, flight.ux))),
            track=track,
            label=_label(flight, (x, y), labels),
            rung=self._rung(number),
            beyond=beyond,
            too_close=number in self._crowded,
        )


def live_scene(env: Flight4DEnv, before: SectorScene | None = None) -> SectorScene:
    exited = ~np.isnan(env.t_exit_actual)
    progress = zip(env.hold_left.tolist(), env.pulse_left.tolist(), exited.tolist(), strict=True)
    aircraft = [
        Aircraft(Flight(f.heading, f.velocity, f.altitude, f.x, f.y), *its_progress)
        for f, its_progress in zip(env.sim.flights, progress, strict=True)
    ]
    starts = before.starts if before else _places(aircraft)
    hit = pairs_within(env.sim.flights, COLLISION_RADIUS, DALT) if env.collided else []
    focus = sorted({number for pair in hit for number in pair})
    return SectorScene(aircraft, starts, env.conflicts(), env.n_clearances, focus, hit, bool(hit))


def evidence_scene(evidence: Evidence) -> SectorScene | None:
    states = evidence.states or [None]
    first, last = _read_state(states[0]), _read_state(states[-1])
    if not last or len(first) != len(last):
        return None
    max_steps = evidence.config.get("max_steps", DEFAULT["max_steps"])
    horizon = FORMULA["look_ahead"](len(states) - 1, max_steps)
    flights = [aircraft.flight for aircraft in last]
    conflicts = find_conflicts(flights, horizon, D_SEP, ALT_MIN_SEP) if horizon > 0 else []
    return SectorScene(last, _places(first), conflicts, focus=evidence.focus, failed=True)


def close_up(flights: Sequence[Flight], focus: Sequence[int]) -> CloseUp | None:
    """Enlarge the crowd around an aircraft in `focus`, or else the largest, if there is one."""
    at = [complex(flight.x, -flight.y) for flight in flights]
    crowds = [[n for n, other in enumerate(at) if abs(other - one) < NEAR] for one in at]
    centre = max(range(len(at)), key=lambda n: (n in focus and len(crowds[n]) > 1, len(crowds[n])))
    crowd = sorted(crowds[centre], key=lambda n: (n not in focus, abs(at[n] - at[centre])))
    if len(crowd := crowd[:MOST_SHOWN]) < 2:
        return None
    middle = sum(at[n] for n in crowd) / len(crowd)
    scale = REACH / max(SMALLEST, *(abs(at[n] - middle) for n in crowd))
    places = {n: (at[n] - middle) * scale for n in crowd}
    headings = {n: complex(flights[n].ux, -flights[n].uy) for n in crowd}
    # Tags stand evenly around, in the order of the tails, so that their lines keep apart.
    tails = {n: cmath.phase(places[n] - 10 * headings[n]) for n in crowd}
    order, gap = sorted(crowd, key=tails.__getitem__), math.tau / len(crowd)
    first = cmath.phase(sum(cmath.rect(1, tails[n] - gap * i) for i, n in enumerate(order)))
    rims = {n: cmath.rect(TAG_REACH, first + gap * i) for i, n in enumerate(order)}
    metres = 10 ** math.floor(math.log10(2 * REACH / scale))
    tags = [
        Tag(
            *(n, _pair(places[n]), round(math.degrees(cmath.phase(headings[n])))),
            *(_pair(rims[n]), rims[n].real < 0, flights[n].altitude),
        )
        for n in order
    ]
    return CloseUp(tags, (round(metres * scale), metres))


def _pair(point: complex) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"


def _read_state(state: Any) -> list[Aircraft]:
    """Read the aircraft in a state, or none unless it is a table of numbers that can be drawn."""
    if not isinstance(state, np.ndarray) or state.dtype.kind not in "iuf":
        return []
    if state.shape[1:] != (len(STATE_COLUMNS),) or len(state) > MOST_AIRCRAFT:
        return []
    aircraft = []
    for values in state.tolist():
        row = dict(zip(STATE_COLUMNS, values, strict=True))
        exited, _ = not math.isnan(row.pop("t_exit_actual")), row.pop("t_target")
        if not all(abs(value) < FARTHEST for value in row.values()):
            return []
        heading = math.degrees(math.atan2(row["uy"], row["ux"]))  # conventions for headings differ
        flight = Flight(heading, row["speed"], row["level"], row["x"], row["y"])
        aircraft.append(Aircraft(flight, int(row["hold_left"]), int(row["pulse_left"]), exited))
    return aircraft


def _label(flight: Flight, place: tuple[int, int], taken: list[complex]) -> tuple[int, int]:
    """Place a label behind the aircraft, or as near as is free, and add the spot to `taken`."""
    at, behind = complex(*place), LABEL_REACH * complex(-flight.ux, flight.uy)
    spots = (at + behind * turn for turn in LABEL_TURNS)
    shown = (spot for spot in spots if max(abs(spot.real), abs(spot.imag)) <= EDGE)
    free = (spot for spot in shown if all(abs(spot - other) > LABEL_ROOM for other in taken))
    taken.append(next(free, at + behind))
    return round(taken[-1].real - at.real), round(taken[-1].imag - at.imag)


def _places(aircraft: Sequence[Aircraft]) -> list[tuple[int, int]]:
    return [_place(each.flight.x, each.flight.y) for each in aircraft]


def _place(x: float, y: float) -> tuple[int, int]:
    return round(x * HALF / AIRSPACE), round(-y * HALF / AIRSPACE)


def _height(level: float) -> int:
    """Place a level on the ladder. One that is off the ladder is shown just past its end."""
    middle = (ALTITUDES[0] + ALTITUDES[-1]) / 2
    return round(max(-HALF, min(HALF, (middle - level) / DALT * LADDER_RUNG)))

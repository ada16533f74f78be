"""A trip at one step, laid out for `drawing.html`. It is read from infos, whoever gave them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from flightspec.conformance.checks.script import Make
from flightspec.conformance.checks.verdicts import Evidence
from flightspec.conformance.routing.arguments import request_of
from flightspec.reference.routing import Flight, Network, Request, Row

Info = Mapping[str, Any]
Point = tuple[float, float]

LEFT, RIGHT, TOP, BOTTOM = 40, 440, 50, 190  # the map's part of the drawing
DAY_LEFT, DAY_RIGHT = 12, 468
ALL_AIRPORTS_UP_TO = 8
ELBOW_ROOM = 44


class Port(NamedTuple):
    code: str
    x: int
    y: int
    role: str


class Arc(NamedTuple):
    path: str
    kind: str
    """offered, flown, or broken: tried, without getting there."""
    middle: tuple[int, int]


class Departure(NamedTuple):
    slot: int
    name: str
    dest: str
    depart: str
    arrive: str
    chance: float | None


@dataclass(frozen=True)
class Scene:
    request: Request
    infos: Sequence[Info]
    ports: list[Port]
    arcs: list[Arc]
    board: list[Departure]
    row: dict[str, str]
    """The row that the last step revealed."""
    spans: list[tuple[int, int]]
    """On the day's bar, the times spent in the air."""
    marks: dict[str, tuple[int, str]]
    """On the day's bar, the place and the clock of `now` and of the `deadline`."""


def trip_scene(request: Request, infos: Sequence[Info], chances: Sequence[float] = ()) -> Scene:
    network, now = request.network, infos[-1]
    offered = [network.flights[flight["id"]] for flight in now["bookable"]]
    legs = [(network.flights[i["leg"]["flight"]], i) for i in infos if i["leg"]]
    ends = {code for f in (*offered, *(f for f, _ in legs)) for code in (f.origin, f.dest)}
    at = _lay_out(network, ends | {request.origin, request.destination, now["airport"]})
    roles = {request.destination: "goal", now["airport"]: "here"}
    routes = [(*ends, "offered") for ends in dict.fromkeys((f.origin, f.dest) for f in offered)]
    routes += [(f.origin, f.dest, "flown" if i["airport"] == f.dest else "broken") for f, i in legs]
    times = [(info["leg"]["departure"], info["leg"]["arrival"]) for _, info in legs]
    clocks = {"now": (now["airport"], now["clock"])}
    clocks["deadline"] = request.destination, request.deadline
    return Scene(
        request,
        infos,
        ports=[Port(code, round(x), round(y), roles.get(code, "")) for code, (x, y) in at.items()],
        arcs=[_arc(at[origin], at[dest], kind) for origin, dest, kind in routes],
        board=[_departure(slot, f, network, chances) for slot, f in enumerate(offered)],
        row=_row_cells(now["outcome"]) if now["outcome"] else {},
        spans=[(_on_day(a, request), _on_day(b, request)) for a, b in times if None not in (a, b)],
        marks={
            name: (_on_day(c[1], request), network.clock_text(*c)) for name, c in clocks.items()
        },
    )


def evidence_scene(evidence: Evidence) -> Scene | None:
    made = [call.kwargs for call in evidence.script if isinstance(call, Make)]
    plain = {name: value for name, value in evidence.config.items() if name != "network"}
    fitting = [kwargs for kwargs in made if all(kwargs.get(n) == v for n, v in plain.items())]
    try:
        return trip_scene(request_of(fitting[-1]), evidence.infos)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None  # a candidate's info may be anything, and the failure's own words say how


def _departure(slot: int, flight: Flight, network: Network, chances: Sequence[float]) -> Departure:
    depart = network.clock_text(flight.origin, flight.depart)
    arrive = network.clock_text(flight.dest, flight.arrive)
    return Departure(
        slot, flight.id, flight.dest, depart, arrive, chances[slot] if chances else None
    )


def _row_cells(row: Info) -> dict[str, str]:
    """The fields that say something about this flight."""
    of_diversions = ("reached", "div_delay", "div_elapsed", "div_airport")
    names = [name for name in Row._fields if row["diverted"] or name not in of_diversions]
    return {name: _cell(row[name]) for name in names}


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        "none" if value is None else f"{value} min" if isinstance(value, int) else f"{value!s:.80}"
    )


def _on_day(minute: int, request: Request) -> int:
    share = (minute - request.ready) / max(request.horizon - request.ready, 1)
    return round(DAY_LEFT + (DAY_RIGHT - DAY_LEFT) * min(max(share, 0), 1))


def _arc(start: Point, end: Point, kind: str) -> Arc:
    """Bowed, so that a nonstop does not pass through the airports between."""
    (x0, y0), (x1, y1) = start, end
    bow = 0.2 if x1 >= x0 else -0.2
    x, y = (x0 + x1) / 2 + bow * (y1 - y0), (y0 + y1) / 2 - bow * (x1 - x0)
    middle = round((x0 + 2 * x + x1) / 4), round((y0 + 2 * y + y1) / 4)
    return Arc(f"M{x0:.0f} {y0:.0f}Q{x:.0f} {y:.0f} {x1:.0f} {y1:.0f}", kind, middle)


def _lay_out(network: Network, wanted: set[str]) -> dict[str, Point]:
    """As on a map, stretched to fit; or in a ring, if an airport does not say where it is."""
    few = len(network.airports) <= ALL_AIRPORTS_UP_TO
    ports = {code: network.airports[code] for code in sorted(network.airports if few else wanted)}
    points = {
        code: (port.longitude, -port.latitude)
        for code, port in ports.items()
        if port.longitude is not None and port.latitude is not None
    }
    if len(points) < len(ports):
        turn = math.tau / len(ports)
        points = {c: (-math.cos(n * turn), -math.sin(n * turn)) for n, c in enumerate(ports)}
    return _spread(points)


def _spread(points: dict[str, Point]) -> dict[str, Point]:
    """Fill the map, and nudge neighbours apart until their names can be read."""
    xs, ys = zip(*points.values(), strict=True)
    at = list(map(complex, _stretch(xs, LEFT, RIGHT), _stretch(ys, TOP, BOTTOM)))
    for _ in range(3):
        for i, j in combinations(range(len(at)), 2):
            gap = (at[j] - at[i]) or 1
            if abs(gap) < ELBOW_ROOM:
                push = gap / abs(gap) * (ELBOW_ROOM - abs(gap)) / 2
                at[i], at[j] = at[i] - push, at[j] + push
    return {code: (point.real, point.imag) for code, point in zip(points, at, strict=True)}


def _stretch(values: Sequence[float], low: float, high: float) -> list[float]:
    least, span = min(values), max(values) - min(values)
    return [low + (high - low) * ((value - least) / span if span else 0.5) for value in values]

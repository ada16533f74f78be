"""A trip at one step, laid out for `drawing.html`. It is read from infos, whoever gave them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

from flightspec.conformance.core.script import Make
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.reference.routing import Flight, Network, Request, Row

Info = Mapping[str, Any]
Point = tuple[float, float]

LEFT, RIGHT, TOP, BOTTOM = 45, 435, 45, 180  # the map's part of the drawing
DAY_LEFT, DAY_RIGHT = 12, 468
ALL_AIRPORTS_UP_TO = 8
MOST_ON_BOARD = 256  # a candidate may claim any number
ELBOW_ROOM = 52
BOWS = (0.12, -0.12, 0.25, -0.25)


class Port(NamedTuple):
    code: str
    place: str
    role: str


class Arc(NamedTuple):
    path: str
    kind: str
    """offered, flown, or broken: tried, without getting there."""
    middle: str


class Departure(NamedTuple):
    slot: int
    id: str
    name: str
    """Its flight number, where that tells it from the others on the board."""
    dest: str
    depart: str
    arrive: str
    chance: float | None


@dataclass(frozen=True)
class TripScene:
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


def trip_scene(request: Request, infos: Sequence[Info], chances: Sequence[float] = ()) -> TripScene:
    network, now = request.network, infos[-1]
    offered = [
        replace(network.flights[f["id"]], depart=f["depart"], arrive=f["arrive"])
        for f in now["bookable"][:MOST_ON_BOARD]
    ]
    legs = [(network.flights[i["leg"]["flight"]], i) for i in infos if i["leg"]]
    ends = {code for f in (*offered, *(f for f, _ in legs)) for code in (f.origin, f.dest)}
    at = _lay_out(network, ends | {request.origin, request.destination, now["airport"]})
    routes = [(*ends, "offered") for ends in dict.fromkeys((f.origin, f.dest) for f in offered)]
    routes += [(f.origin, f.dest, "flown" if i["airport"] == f.dest else "broken") for f, i in legs]
    times = [(info["leg"]["departure"], info["leg"]["arrival"]) for _, info in legs]
    clocks = {"now": (now["airport"], now["clock"])}
    clocks["deadline"] = request.destination, request.deadline
    return TripScene(
        request,
        infos,
        ports=[
            Port(code, _pair(point), "here" * (code == now["airport"]))
            for code, point in at.items()
        ],
        arcs=[_arc(*route, at) for route in routes],
        board=_board(offered, request, chances),
        row=_row_cells(now["outcome"]) if now["outcome"] else {},
        spans=[(_on_day(a, request), _on_day(b, request)) for a, b in times if None not in (a, b)],
        marks={
            name: (_on_day(c[1], request), short_clock(request, *c)) for name, c in clocks.items()
        },
    )


def evidence_scene(evidence: Evidence) -> TripScene | None:
    made = [call.kwargs for call in evidence.script if isinstance(call, Make)]
    plain = {name: value for name, value in evidence.config.items() if name != "network"}
    fitting = [kwargs for kwargs in made if all(kwargs.get(n) == v for n, v in plain.items())]
    try:
        return trip_scene(request_of(fitting[-1]), evidence.infos)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None  # a candidate's info may be anything, and the failure's own words say how


def short_clock(request: Request, airport: str, minute: int) -> str:
    """The local time, with its date only if that is not the day on which the trip starts."""
    network = request.network
    local, first = (
        network.local_time(airport, minute),
        network.local_time(request.origin, request.ready),
    )
    if local and first and local.date() == first.date():
        return f"{local:%H:%M %Z}"
    return network.clock_text(airport, minute)


def _board(flights: list[Flight], request: Request, chances: Sequence[float]) -> list[Departure]:
    numbers = [f"{f.carrier}{f.number}" if f.carrier and f.number else f.id for f in flights]
    return [
        Departure(
            *(slot, flight.id, number if numbers.count(number) == 1 else flight.id, flight.dest),
            depart=short_clock(request, flight.origin, flight.depart),
            arrive=short_clock(request, flight.dest, flight.arrive),
            chance=chances[slot] if chances else None,
        )
        for slot, (flight, number) in enumerate(zip(flights, numbers, strict=True))
    ]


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


def _arc(origin: str, dest: str, kind: str, at: dict[str, complex]) -> Arc:
    """Bowed whichever way keeps it from seeming to call at an airport on the way."""
    start, end = at[origin], at[dest]
    others = [point for code, point in at.items() if code not in (origin, dest)]
    upwards = (end - start) * (-1j if end.real >= start.real else 1j)

    def along(bend: complex, t: float) -> complex:
        return (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end

    def room(bend: complex) -> float:
        points = [along(bend, n / 12) for n in range(2, 11)]
        gaps = [abs(point - other) for point in points for other in others]
        return min(ELBOW_ROOM, *gaps, *(2 * point.imag for point in points))

    bend = max(((start + end) / 2 + bow * upwards for bow in BOWS), key=room)
    return Arc(f"M{_pair(start)}Q{_pair(bend)} {_pair(end)}", kind, _pair(along(bend, 0.5)))


def _pair(point: complex) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"


def _lay_out(network: Network, wanted: set[str]) -> dict[str, complex]:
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


def _spread(points: dict[str, Point]) -> dict[str, complex]:
    """Fill the map, and nudge neighbours apart until their names can be read."""
    xs, ys = zip(*points.values(), strict=True)
    at = list(map(complex, _stretch(xs, LEFT, RIGHT), _stretch(ys, TOP, BOTTOM)))
    for _ in range(3):
        for i, j in combinations(range(len(at)), 2):
            gap = (at[j] - at[i]) or 1
            if abs(gap) < ELBOW_ROOM:
                push = gap / abs(gap) * (ELBOW_ROOM - abs(gap)) / 2
                at[i], at[j] = at[i] - push, at[j] + push
    return dict(zip(points, at, strict=True))


def _stretch(values: Sequence[float], low: float, high: float) -> list[float]:
    least, span = min(values), max(values) - min(values)
    return [low + (high - low) * ((value - least) / span if span else 0.5) for value in values]

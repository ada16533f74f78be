"""A trip at one step, laid out for `drawing.html`. It is read from infos, whoever gave them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from flightspec.conformance.core.script import Make
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.conformance.envs.routing.trip_map import LONGEST_NAME, TripMap, coordinates
from flightspec.reference.routing import Flight, Request, Row, bookable, start, take, trip_from_info

Info = Mapping[str, Any]

DAY_LEFT, DAY_RIGHT = 12, 468
ALL_AIRPORTS_UP_TO = 8
MOST_ON_BOARD = 256  # a candidate may claim any number
_NEVER_FLOWN = ("missed_departure", "invalid_outcome")
# A candidate's info may be anything, and the failure's own words say how.
_UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_DRAWN = ("ports", "arcs", "passenger", "diversion", "board", "row", "spans", "marks")


class Port(NamedTuple):
    name: str
    place: str
    role: str
    """destination, expected (where the reference's passenger is), or nothing."""


class Arc(NamedTuple):
    path: str
    kind: str
    """offered, disputed, flown, diverted, aloft (only begun), or broken (tried, and no more)."""
    cross: str
    """Where a broken one is marked."""


class Departure(NamedTuple):
    slot: int | None
    """None for a flight that only the reference offers."""
    id: str
    number: str
    day: str
    """Only where the number is on the board for more than one day."""
    dest: str
    depart: str
    arrive: str
    chance: float | None
    disputed: bool

    @property
    def name(self) -> str:
        return f"{self.number} {self.day}".rstrip()

    @property
    def chance_text(self) -> str:
        """The chance in percent, never rounded to look certain or hopeless."""
        text = f"{self.chance:.0%}"
        if round(self.chance or 0, 9) in (0, 1):  # a sum of shares may miss 1 by a hair
            return text
        return {"0%": "<1%", "100%": ">99%"}.get(text, text)


class Dispute(NamedTuple):
    """Where an implementation's step parts from the reference's."""

    fields: Mapping[str, Any] = {}
    """The reference's value of each field of `info` that differs."""
    missing: Sequence[Flight] = ()
    extra: Sequence[str] = ()


@dataclass(frozen=True)
class TripScene:
    request: Request
    infos: Sequence[Info]
    chances: Sequence[float] = ()
    dispute: Dispute | None = None
    """Only beside a failure, where the drawing keeps to `info`'s own airport, ids and minutes."""
    shared_map: TripMap | None = None

    @cached_property
    def map(self) -> TripMap:
        return self.shared_map or TripMap(self.request.network, [self.airports])

    @cached_property
    def airports(self) -> list[str]:
        """The airports that are drawn, the trip's own first."""
        request, known = self.request, self.request.network.airports
        codes = [request.origin, request.destination, self.infos[-1]["airport"], *self._expected]
        codes += [code for origin, dest, _ in reversed(self._routes) for code in (origin, dest)]
        return list(dict.fromkeys([*codes, *(known if len(known) <= ALL_AIRPORTS_UP_TO else ())]))

    @property
    def ports(self) -> list[Port]:
        roles = {self.request.destination: "destination"}
        roles |= dict.fromkeys(self._expected, "expected")
        return [
            Port(_short(c), coordinates(self.map.at[c]), roles.get(c, "")) for c in self.airports
        ]

    @property
    def arcs(self) -> list[Arc]:
        return [
            Arc(self.map.path(*ends), kind, self._halfway(*ends) if kind == "broken" else "")
            for *ends, kind in self._routes
        ]

    @property
    def passenger(self) -> str | None:
        """The passenger's place, or None if a diversion has left them off the map.

        `info` keeps the last airport reached on plan, but a flight may have ended elsewhere.
        """
        now = self.infos[-1]
        airport = now["airport"]
        if self._legs and self.dispute is None:
            origin, dest, kind = self._routes[-1]
            if kind == "aloft":
                return self._halfway(origin, dest)
            if now["reason"] == "unresolved_diversion":
                airport = now["leg"]["resolved_airport"]
        return coordinates(self.map.at[airport]) if airport in self.airports else None

    @property
    def diversion(self) -> str:
        """The map's caption, if the last step's flight was diverted."""
        if not _was_diverted(now := self.infos[-1]):
            return ""
        if not (airport := now["outcome"]["div_airport"]):
            return "Diverted to an unknown airport"
        place = "" if airport in self.airports else ", off this map"
        return f"Diverted to {_short(airport)}{place}"

    @cached_property
    def board(self) -> list[Departure]:
        _, missing, extra = self.dispute or Dispute()
        flights = [*self._offered, *missing]
        return [
            Departure(
                slot if slot < len(self._offered) else None,
                *(flight.id, *name, flight.dest),
                depart=self.time(flight.origin, flight.depart),
                arrive=self.time(flight.dest, flight.arrive),
                chance=self.chances[slot] if self.chances else None,
                disputed=flight.id in extra or flight in missing,
            )
            for slot, (flight, name) in enumerate(zip(flights, self._names(flights), strict=True))
        ]

    @property
    def row(self) -> dict[str, str]:
        """The fields of the row that the last step revealed, where they say something."""
        if not (row := self.infos[-1]["outcome"]):
            return {}
        of_diversions = ("reached", "div_delay", "div_elapsed", "div_airport")
        return {n: _cell(row[n]) for n in Row._fields if row["diverted"] or n not in of_diversions}

    @property
    def spans(self) -> list[tuple[int, int]]:
        """On the day's bar, the times spent in the air."""
        legs = [info["leg"] for _, info in self._legs if info["reason"] not in _NEVER_FLOWN]
        times = [(leg["departure"], leg["arrival"]) for leg in legs]
        return [(self._on_day(a), self._on_day(b)) for a, b in times if None not in (a, b)]

    @property
    def marks(self) -> dict[str, tuple[int, str]]:
        """On the day's bar, the place and the time of `now`, the `deadline` and any `expected`."""
        now, request = self.infos[-1], self.request
        clocks = {"now": (now["airport"], now["clock"])}
        clocks["deadline"] = request.destination, request.deadline
        if self.dispute and "clock" in self.dispute.fields:
            clocks["expected"] = now["airport"], self.dispute.fields["clock"]
        return {name: (self._on_day(c[1]), self.time(*c)) for name, c in clocks.items()}

    def time(self, airport: str, minute: int) -> str:
        return f"{minute:.10g}" if self.dispute else short_clock(self.request, airport, minute)

    @property
    def _expected(self) -> list[str]:
        fields = self.dispute.fields if self.dispute else {}
        return [fields["airport"]] if "airport" in fields else []

    @cached_property
    def _offered(self) -> list[Flight]:
        return [
            replace(self.request.network.flights[f["id"]], depart=f["depart"], arrive=f["arrive"])
            for f in self.infos[-1]["bookable"][:MOST_ON_BOARD]
        ]

    @cached_property
    def _legs(self) -> list[tuple[Flight, Info]]:
        flights = self.request.network.flights
        return [(flights[info["leg"]["flight"]], info) for info in self.infos if info["leg"]]

    @cached_property
    def _routes(self) -> list[tuple[str, str, str]]:
        """Origin, destination and kind, in the order of drawing. The last leg is last."""
        _, missing, extra = self.dispute or Dispute()
        routes = [(f.origin, f.dest, "offered") for f in self._offered if f.id not in extra]
        disputed = [*missing, *(f for f in self._offered if f.id in extra)]
        routes = list(dict.fromkeys(routes + [(f.origin, f.dest, "disputed") for f in disputed]))
        return routes + [route for leg in self._legs for route in self._routes_of(*leg)]

    def _routes_of(self, flight: Flight, info: Info) -> list[tuple[str, str, str]]:
        """The lines of one leg, which pass through the airport that it was diverted to."""
        origin, dest, departure = flight.origin, flight.dest, info["leg"]["departure"]
        kind = "broken"
        if info["airport"] == dest:
            kind = "diverted" if _was_diverted(info) else "flown"
        elif info["reason"] == "horizon" and departure is not None:
            kind = "aloft" if departure <= self.request.horizon else "broken"
        via = info["outcome"]["div_airport"] if _was_diverted(info) else ""
        if via in (origin, dest) or via not in self.request.network.airports:
            return [(origin, dest, kind)]
        if kind == "diverted":
            return [(origin, via, kind), (via, dest, kind)]
        return [(origin, via, "diverted"), (origin, dest, kind)]

    def _halfway(self, origin: str, dest: str) -> str:
        return coordinates(self.map.halfway(origin, dest, self.airports))

    def _names(self, flights: list[Flight]) -> list[tuple[str, str]]:
        """The flight number, with its day if that tells two apart, or else the id."""
        numbers = [
            f"{f.carrier}{f.number}" if f.carrier and f.number and not self.dispute else f.id
            for f in flights
        ]
        times = [self.request.network.local_time(f.origin, f.depart) for f in flights]
        repeats = Counter(numbers)
        names = [
            (number, f"{time:%b %d}" if time and repeats[number] > 1 else "")
            for number, time in zip(numbers, times, strict=True)
        ]
        alike = Counter(names)
        return [n if alike[n] == 1 else (f.id, "") for f, n in zip(flights, names, strict=True)]

    def _on_day(self, minute: int) -> int:
        request = self.request
        share = (minute - request.ready) / max(request.horizon - request.ready, 1)
        return round(DAY_LEFT + (DAY_RIGHT - DAY_LEFT) * min(max(share, 0), 1))


def _was_diverted(info: Info) -> bool:
    """Whether the step's flight was diverted with the passenger on board."""
    row = info["outcome"]
    return bool(
        row and row["diverted"] and not row["cancelled"] and info["reason"] not in _NEVER_FLOWN
    )


def evidence_scene(evidence: Evidence) -> TripScene | None:
    """The trip at a failure, from the candidate's own infos, with its mistake marked."""
    made = [call.kwargs for call in evidence.script if isinstance(call, Make)]
    plain = {name: value for name, value in evidence.config.items() if name != "network"}
    fitting = [kwargs for kwargs in made if all(kwargs.get(n) == v for n, v in plain.items())]
    try:
        request, dispute = request_of(fitting[-1]), Dispute()
        with suppress(*_UNREADABLE):
            dispute = _dispute(request, evidence.infos)
        scene = TripScene(request, evidence.infos, dispute=dispute)
        for part in _DRAWN:  # so that it fails here, and not in the template
            getattr(scene, part)
    except _UNREADABLE:
        return None
    return scene


def _dispute(request: Request, infos: Sequence[Info]) -> Dispute:
    """Find how the last info differs from the reference's step from the same place and row."""
    now = infos[-1]
    if len(infos) == 1:
        due = start(request, 0)
    elif now["leg"]:
        flight = request.network.flights[now["leg"]["flight"]]
        row = Row(*(now["outcome"][name] for name in Row._fields))
        due = take(trip_from_info(request, infos[-2]), flight, row)
    else:
        due = trip_from_info(request, infos[-2])._replace(reason=now["reason"])
    names = ("airport", "clock", "attempts", "reason")
    fields = {name: getattr(due, name) for name in names if getattr(due, name) != now[name]}
    if "airport" in fields or "clock" in fields:  # which explains any other board
        return Dispute(fields)
    flights, shown = bookable(due), [flight["id"] for flight in now["bookable"]]
    ids = {flight.id for flight in flights}
    missing = [flight for flight in flights if flight.id not in shown]
    return Dispute(fields, missing, [id_ for id_ in shown if id_ not in ids])


def short_clock(request: Request, airport: str, minute: int) -> str:
    """The local time, with its date only if that is not the day on which the trip starts."""
    network = request.network
    local = network.local_time(airport, minute)
    first = network.local_time(request.origin, request.ready)
    if local and first and local.date() == first.date():
        return f"{local:%H:%M %Z}"
    return network.clock_text(airport, minute)


def _short(code: str) -> str:
    return code if len(code) <= LONGEST_NAME else f"{code[: LONGEST_NAME - 1]}…"


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value} min"
    return "none" if value is None else f"{value!s:.80}"

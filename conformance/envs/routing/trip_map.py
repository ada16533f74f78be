"""A schematic map, on which each airport has a cell of its own for its dot and its name."""

import math
from collections.abc import Collection, Sequence
from itertools import chain

from flightspec.reference.routing import Network

WIDTH, MARGIN, ROW = 480, 14, 46
LONGEST_NAME, LETTER = 10, 13
FEWEST_ROWS, MOST_ROWS, CELLS_EACH = 4, 8, 1.8
LABEL_BELOW, LABEL_HEIGHT = 22, 16
ELBOW_ROOM, MARK_ROOM = 40, 11
BOWS = (0.12, -0.12, 0.25, -0.25)


class TripMap:
    """One layout for several views, each the airports of one step, so that none of them moves."""

    def __init__(self, network: Network, views: Sequence[Collection[str]]) -> None:
        """Give each airport a cell, and earlier ones those nearest to where they really are."""
        codes = list(dict.fromkeys(chain(*views)))
        longest = min(max(3, *map(len, codes)), LONGEST_NAME)
        columns = (WIDTH - 2 * MARGIN) // (LETTER * longest + 10)
        roomy = min(max(FEWEST_ROWS, math.ceil(CELLS_EACH * len(codes) / columns)), MOST_ROWS)
        rows = max(roomy, math.ceil(max(map(len, views)) / columns))
        self.height = rows * ROW + 2 * MARGIN + 20
        step = (WIDTH - 2 * MARGIN) / columns
        cells = [
            complex(MARGIN + step * (column + 0.5), MARGIN + 24 + ROW * row)
            for row in range(rows)
            for column in range(columns)
        ]
        self.at: dict[str, complex] = {}
        for code, wanted in _geography(network, codes, cells[0], cells[-1]).items():
            # When cells run out, airports that are never shown together share one.
            beside = {self.at.get(other) for view in views if code in view for other in view}
            used = set(self.at.values())
            self.at[code] = min(
                (c in beside, c in used, abs(c - wanted), n, c) for n, c in enumerate(cells)
            )[-1]
        self._bends: dict[tuple[str, str], complex] = {}

    def path(self, origin: str, dest: str) -> str:
        points = self.at[origin], self._bend(origin, dest), self.at[dest]
        return "M{}Q{} {}".format(*map(coordinates, points))

    def halfway(self, origin: str, dest: str, view: Collection[str] = ()) -> complex:
        """The point nearest a flight's middle at which a mark covers no airport of `view`."""
        curve = self.at[origin], self._bend(origin, dest), self.at[dest]
        points = (_along(*curve, 0.5 + n / 40) for n in sorted(range(-17, 18), key=abs))
        return max(points, key=lambda p: min([MARK_ROOM, *(self._gap(p, code) for code in view)]))

    def _gap(self, point: complex, code: str) -> float:
        """How far a point is from an airport's dot or name, whichever is nearer."""
        offset = point - self.at[code]
        across = abs(offset.real) - LETTER * min(len(code), LONGEST_NAME) / 2
        down = abs(offset.imag - LABEL_BELOW) - LABEL_HEIGHT / 2
        return min(abs(offset), math.hypot(max(across, 0), max(down, 0)))

    def _bend(self, origin: str, dest: str) -> complex:
        """The control point of a curve that does not seem to call at an airport on the way."""
        if (origin, dest) not in self._bends:
            start, end = self.at[origin], self.at[dest]
            others = set(self.at.values()) - {start, end}
            upwards = (end - start) * (-1j if end.real >= start.real else 1j)

            def room(bend: complex) -> float:
                points = [_along(start, bend, end, n / 12) for n in range(2, 11)]
                edges = (2 * min(p.imag, self.height - p.imag) for p in points)
                return min(ELBOW_ROOM, *edges, *(abs(p - o) for p in points for o in others))

            bends = ((start + end) / 2 + bow * upwards for bow in BOWS)
            back = self._bends.get((dest, origin))  # the way back must not hide the way out
            self._bends[origin, dest] = max((b for b in bends if b != back), key=room)
        return self._bends[origin, dest]


def coordinates(point: complex) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"


def _along(start: complex, bend: complex, end: complex, t: float) -> complex:
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end


def _geography(
    network: Network, codes: list[str], low: complex, high: complex
) -> dict[str, complex]:
    """Each airport's place as on a map, or in a ring if one does not say where it is."""
    points = [
        (port.longitude, -port.latitude)
        for port in (network.airports[code] for code in codes)
        if port.longitude is not None and port.latitude is not None
    ]
    if len(points) < len(codes):
        turn = math.tau / len(codes)
        points = [(-math.cos(n * turn), -math.sin(n * turn)) for n in range(len(codes))]
    xs, ys = zip(*points, strict=True)
    places = map(complex, _stretch(xs, low.real, high.real), _stretch(ys, low.imag, high.imag))
    return dict(zip(codes, places, strict=True))


def _stretch(values: Sequence[float], low: float, high: float) -> list[float]:
    """Spread values half by size and half by rank, so that a far one does not crowd the rest."""
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    least, span = min(values), max(values) - min(values)
    shares = [
        ((v - least) / span + ranks[v] / (len(ranks) - 1)) / 2 if span else 0.5 for v in values
    ]
    return [low + (high - low) * share for share in shares]

"""A close-up of aircraft that the sector's own scale would draw as one blob."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from flightspec.reference.flight4d import Flight
from flightspec.reference.flight4d.constants import D_SEP

NEAR = 1.5 * D_SEP  # metres, within which two symbols and their numbers run together
MOST_SHOWN = 10
REACH, TAG_REACH = 52, 104  # drawing units from the centre, to the farthest aircraft and to tags
SMALLEST = 50  # metres from the centre that are always in view


class Tag(NamedTuple):
    """An aircraft where it is, and its number out at the rim, where nothing covers it."""

    number: int
    place: str
    turn: int
    rim: str
    on_left: bool
    level: float


class CloseUp(NamedTuple):
    tags: list[Tag]
    bar: tuple[int, int]
    """The scale: a length in drawing units, and in metres."""


def close_up(flights: Sequence[Flight], focus: Sequence[int]) -> CloseUp | None:
    """Of the crowd around an aircraft in `focus`, or else the largest. None if all stand apart."""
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

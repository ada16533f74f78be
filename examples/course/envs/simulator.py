"""Aircraft on straight tracks, and the conflicts between them."""

import math
from collections import namedtuple
from dataclasses import dataclass
from itertools import combinations

import numpy as np

DT, DALT, DVEL, ALT_MIN_SEP, N_ALTS = 2, 12, 35, 24, 10
LEVELS = [290 + DALT * j for j in range(N_ALTS)]
SPEEDS = [200 + DVEL * j for j in range(10)]
Conflict = namedtuple("Conflict", "i j t_enter t_cpa duration d_cpa d_alt center radius severity")


@dataclass
class Flight:
    heading: float
    velocity: float
    altitude: float
    x: float
    y: float

    TUPLE5KEYS = ("x", "y", "altitude", "velocity", "heading")

    def get_heading_unit_vectors(self):
        return math.cos(math.radians(self.heading)), math.sin(math.radians(self.heading))

    def get_5_tuple(self):
        return self.x, self.y, self.altitude, self.velocity, self.heading

    def get_5_tuple_dict(self):
        return dict(zip(self.TUPLE5KEYS, self.get_5_tuple(), strict=True))

    def advance_clock(self, dt):
        ux, uy = self.get_heading_unit_vectors()
        self.x, self.y = self.x + self.velocity * dt * ux, self.y + self.velocity * dt * uy

    def change_altitude(self, delta):
        self.altitude += delta

    def change_velocity(self, delta):
        self.velocity = max(self.velocity + delta, SPEEDS[0])


def within(a, b, metres, altitude):
    return abs(a.altitude - b.altitude) < altitude and math.hypot(a.x - b.x, a.y - b.y) <= metres


def _scaling(low, span):
    """A normalising method and its inverse."""
    return (lambda self, value: (value - low) / span), (lambda self, share: low + share * span)


class CollisionCourseSimulator:
    norm_alt, denorm_alt = _scaling(LEVELS[0], LEVELS[-1] - LEVELS[0])
    norm_vel, denorm_vel = _scaling(SPEEDS[0], SPEEDS[-1] - SPEEDS[0])
    norm_heading, denorm_heading = _scaling(0, 360)

    def __init__(self, n, m, airspace_limit=10000, init_flights=True, rng=None):
        self.n, self.m, self.airspace_limit = n, m, airspace_limit
        self.hotspot_limit = 0.1 * airspace_limit
        self.flights = []
        if init_flights:
            self._spawn(np.random.default_rng(rng))
            self.advance_into_airspace()

    def norm_pos(self, metres):
        return metres / self.airspace_limit

    def denorm_pos(self, share):
        return share * self.airspace_limit

    def _spawn(self, rng):
        limit, radius = self.airspace_limit, self.hotspot_limit
        hotspot, level = rng.uniform(-radius, radius, 2).tolist(), int(rng.choice(LEVELS))
        for _ in range(self.n):
            self.flights.append(
                Flight(rng.uniform(0, 360), int(rng.choice(SPEEDS)), level, *hotspot)
            )
        self._rewind(self.flights)
        for flight in self.flights:
            flight.x += rng.uniform(-0.001 * limit, 0.001 * limit)
            flight.y += rng.uniform(-0.001 * limit, 0.001 * limit)
        for _ in range(self.m):
            place = hotspot
            while math.dist(place, hotspot) < radius:
                place = rng.uniform(-0.9 * limit, 0.9 * limit, 2).tolist()
            altitude = int(rng.choice([other for other in LEVELS if other != level]))
            speed = int(rng.choice(SPEEDS))
            self.flights.append(Flight(rng.uniform(0, 360), speed, altitude, *place))
            self._rewind(self.flights[-1:])
            self.flights[-1].advance_clock(-DT * int(rng.choice(10)))

    def _inside(self, flight):
        return max(abs(flight.x), abs(flight.y)) < self.airspace_limit

    def _rewind(self, group):
        """Back to the last tick at which any of the group is inside."""
        while any(map(self._inside, group)):
            for flight in group:
                flight.advance_clock(-DT)
        for flight in group:
            flight.advance_clock(DT)

    def advance_clock(self):
        for flight in self.flights:
            flight.advance_clock(DT)

    def advance_into_airspace(self, max_shift=200):
        for _ in range(max_shift):
            if all(map(self._inside, self.flights)):
                break
            self.advance_clock()

    def find_congestion(self, flights):
        centres, levels = [], []
        for i, first in enumerate(flights):
            near = [f for f in flights[i:] if within(first, f, self.hotspot_limit, ALT_MIN_SEP)]
            if len(near) > 1:
                x, y, level = np.mean([flight.get_5_tuple()[:3] for flight in near], axis=0)
                centres.append((x, y))
                levels.append(level)
        return centres, levels

    def predict_conflicts(self, horizon, flights=None):
        pairs = combinations(enumerate(self.flights if flights is None else flights), 2)
        found = (self._conflict(*first, *second, horizon) for first, second in pairs)
        return [conflict for conflict in found if conflict]

    def _conflict(self, i, a, j, b, horizon):
        """Points of the plane are complex numbers here."""
        d_alt, radius = abs(a.altitude - b.altitude), self.hotspot_limit
        if d_alt >= ALT_MIN_SEP:
            return None
        pa, pb = complex(a.x, a.y), complex(b.x, b.y)
        va, vb = (f.velocity * complex(*f.get_heading_unit_vectors()) for f in (a, b))
        gap, closing = pb - pa, vb - va
        if abs(closing) ** 2 < 1e-12:
            closest, half = 0.0, math.inf if abs(gap) <= radius else 0.0
        else:
            closest = -(gap / closing).real
            half = math.sqrt(max(radius**2 - abs(gap + closing * closest) ** 2, 0)) / abs(closing)
        start, end = max(closest - half, 0.0), min(closest + half, horizon)
        if end <= start:
            return None
        t_cpa = min(max(closest, start), end)
        d_cpa, middle = abs(gap + closing * t_cpa), (pa + pb + (va + vb) * t_cpa) / 2
        severity = math.exp(-d_cpa / radius - d_alt / ALT_MIN_SEP)
        center = middle.real, middle.imag
        return Conflict(i, j, start, t_cpa, end - start, d_cpa, d_alt, center, radius, severity)

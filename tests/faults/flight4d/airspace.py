"""The aircraft and the simulator of the engine that the faults subclass."""

import math
from collections import namedtuple
from itertools import combinations

import numpy as np

DT, DALT, DVEL, ALT_MIN_SEP, AIRSPACE = 2, 12, 35, 24, 10_000
ALT_MIN, ALT_MAX, VEL_MIN, VEL_MAX = 290, 398, 200, 515
LEVELS = range(ALT_MIN, ALT_MAX + 1, DALT)
SPEEDS = range(VEL_MIN, VEL_MAX + 1, DVEL)
TINY = 1e-12

Conflict = namedtuple("Conflict", "i j t_enter t_cpa duration d_cpa d_alt center radius severity")


def pick(options, rng):
    return float(options[rng.integers(len(options))])


def draw_point(reach, rng):
    return rng.uniform(-reach, reach), rng.uniform(-reach, reach)


def close_pairs(flights, metres, altitude_gap):
    return [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(flights), 2)
        if abs(a.altitude - b.altitude) < altitude_gap
        and math.hypot(a.x - b.x, a.y - b.y) <= metres
    ]


class Flight:
    TUPLE5KEYS = ("x", "y", "altitude", "velocity", "heading")
    slowest, fastest = VEL_MIN, math.inf

    def __init__(self, heading, velocity, altitude, x=0.0, y=0.0):
        self.x, self.y, self.altitude, self.velocity = x, y, altitude, velocity
        self.turn_to(heading)

    def turn_to(self, heading):
        self.heading = heading
        self.ux, self.uy = math.cos(math.radians(heading)), math.sin(math.radians(heading))

    def advance_clock(self, delta_time=DT):
        metres = self.velocity * delta_time
        self.x += metres * self.ux
        self.y += metres * self.uy

    def change_altitude(self, change):
        self.altitude += change

    def change_velocity(self, change):
        self.velocity = max(min(self.velocity + change, self.fastest), self.slowest)

    def get_heading_unit_vectors(self):
        return self.ux, self.uy

    def get_5_tuple(self):
        return self.x, self.y, self.altitude, self.velocity, self.heading

    def get_5_tuple_dict(self):
        return dict(zip(self.TUPLE5KEYS, self.get_5_tuple(), strict=True))


class Simulator:
    Flight, Conflict = Flight, Conflict
    tick = DT

    def __init__(self, n, m, airspace_limit=AIRSPACE, init_flights=True, rng=None):
        self.n, self.m, self.flights = n, m, []
        self.airspace_limit, self.hotspot_limit = airspace_limit, 0.1 * airspace_limit
        if init_flights:
            self.draw_flights(np.random.default_rng(rng))
            self.advance_into_airspace()

    # From a generator to traffic

    def draw_flights(self, rng):
        self.hotspot, self.busy_level = draw_point(self.hotspot_limit, rng), pick(LEVELS, rng)
        self.flights = [self.converging_flight(rng) for _ in range(self.n)]
        self.rewind(self.flights)
        for flight in self.flights:
            dx, dy = draw_point(self.jitter(), rng)
            flight.x, flight.y = flight.x + dx, flight.y + dy
        self.flights += [self.background_flight(rng) for _ in range(self.m)]

    def converging_flight(self, rng):
        return self.Flight(rng.uniform(0, 360), pick(SPEEDS, rng), self.busy_level, *self.hotspot)

    def jitter(self):
        return 0.001 * self.airspace_limit

    def background_flight(self, rng):
        point, level = self.background_point(rng), self.background_level(rng)
        speed = self.background_speed(rng)
        flight = self.Flight(rng.uniform(0, 360), speed, level, *point)
        self.rewind([flight])
        flight.advance_clock(-DT * pick(range(10), rng))
        return flight

    def background_point(self, rng):
        point = self.any_point(rng)
        while self.on_the_hotspot(point):
            point = self.any_point(rng)
        return point

    def any_point(self, rng):
        return draw_point(0.9 * self.airspace_limit, rng)

    def on_the_hotspot(self, point):
        return math.dist(point, self.hotspot) < self.hotspot_limit

    def background_level(self, rng):
        return pick([level for level in LEVELS if level != self.busy_level], rng)

    def background_speed(self, rng):
        return pick(SPEEDS, rng)

    def rewind(self, group):
        """Go back to the last tick before all of the group would be outside."""
        ticks = [math.ceil(self.to_boundary(f, way=-1) / (f.velocity * DT)) for f in group]
        for flight in group:
            flight.advance_clock(-DT * (max(ticks) - 1))

    # Motion

    def to_boundary(self, flight, way=1):
        """Metres to the first of the four lines that bound the sector, ahead or behind."""
        crossings = [
            (side - position) / (way * direction)
            for position, direction in ((flight.x, flight.ux), (flight.y, flight.uy))
            for side in (-self.airspace_limit, self.airspace_limit)
            if abs(direction) >= TINY
        ]
        return min((metres for metres in crossings if metres > 0), default=self.run_when_lost())

    def run_when_lost(self):
        return 2 * self.airspace_limit

    def all_inside(self):
        limit = self.airspace_limit
        return all(-limit < f.x < limit and -limit < f.y < limit for f in self.flights)

    def advance_clock(self):
        for flight in self.flights:
            flight.advance_clock(self.tick)

    def advance_into_airspace(self, max_shift=200):
        for _ in range(max_shift):
            if self.all_inside():
                break
            self.advance_clock()

    # Separation, now and to come

    def congested_pairs(self, flights):
        return close_pairs(flights, self.hotspot_limit, ALT_MIN_SEP)

    def congested_groups(self, flights):
        groups = {}
        for i, j in self.congested_pairs(flights):
            groups.setdefault(i, [i]).append(j)
        return groups.values()

    def find_congestion(self, flights):
        places = np.array([(flight.x, flight.y, flight.altitude) for flight in flights])
        means = [places[list(group)].mean(axis=0) for group in self.congested_groups(flights)]
        return [mean[:2] for mean in means], [mean[2] for mean in means]

    def predict_conflicts(self, horizon, flights=None):
        numbered = enumerate(self.flights if flights is None else flights)
        return [
            conflict
            for (i, a), (j, b) in combinations(numbered, 2)
            if abs(a.altitude - b.altitude) < ALT_MIN_SEP
            and (conflict := self.conflict(i, j, a, b, horizon, self.hotspot_limit))
        ]

    def conflict(self, i, j, a, b, horizon, radius):
        x, y = b.x - a.x, b.y - a.y
        vx, vy = b.velocity * b.ux - a.velocity * a.ux, b.velocity * b.uy - a.velocity * a.uy
        closing, outside = vx * vx + vy * vy, x * x + y * y - radius * radius
        if closing < TINY:
            closest, half_width = 0.0, self.half_window_in_formation(outside)
        else:
            closest = -(x * vx + y * vy) / closing
            half_width = math.sqrt(max(closest * closest - outside / closing, 0.0))
        start, end = max(closest - half_width, 0.0), min(closest + half_width, horizon)
        if end <= start:
            return None
        t_cpa = min(max(closest, start), end)
        dx, dy = x + vx * t_cpa, y + vy * t_cpa
        d_cpa, d_alt, flown = math.hypot(dx, dy), abs(a.altitude - b.altitude), a.velocity * t_cpa
        center = a.x + flown * a.ux + dx / 2, a.y + flown * a.uy + dy / 2
        severity = self.severity(d_cpa, d_alt, radius)
        return self.Conflict(
            i, j, start, t_cpa, end - start, d_cpa, d_alt, center, radius, severity
        )

    def half_window_in_formation(self, outside):
        """A pair that keeps its distance is too close always or never."""
        return 0.0 if outside > 0 else math.inf

    def severity(self, d_cpa, d_alt, radius):
        return math.exp(-d_cpa / radius) * math.exp(-d_alt / ALT_MIN_SEP)

    # Scalings

    def norm_alt(self, altitude):
        return (altitude - ALT_MIN) / (ALT_MAX - ALT_MIN)

    def denorm_alt(self, share):
        return ALT_MIN + share * (ALT_MAX - ALT_MIN)

    def norm_vel(self, velocity):
        return (velocity - VEL_MIN) / (VEL_MAX - VEL_MIN)

    def denorm_vel(self, share):
        return VEL_MIN + share * (VEL_MAX - VEL_MIN)

    def norm_pos(self, pos):
        return pos / self.airspace_limit

    def denorm_pos(self, share):
        return share * self.airspace_limit

    def norm_heading(self, heading):
        return heading / 360

    def denorm_heading(self, share):
        return share * 360

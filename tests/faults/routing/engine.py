"""A second routing implementation, written from the spec and sharing no code with ours.

Each decision is a small method, so that a fault or a variety overrides one.
"""

import json
from pathlib import Path

import gymnasium
import numpy as np

NETWORKS = Path(__file__).parents[3] / "spec" / "routing" / "networks"
LAB = {path.stem: json.loads(path.read_text()) for path in NETWORKS.glob("lab-*.json")}
DEFAULTS = {"ready": 0, "deadline": 540, "horizon": 960, "buffer": 30, "max_attempts": 4}
LIMITS = {
    **{"ready": (0, 1440), "deadline": (1, 1440), "horizon": (60, 1440), "buffer": (0, 1440)},
    **{"max_attempts": (1, 6), "rebook_delay": (1, 1440)},
}
ON_SCHEDULE = {
    **{"cancelled": False, "diverted": False, "reached": False, "dep_delay": 0, "arr_delay": 0},
    **{"div_delay": None, "div_elapsed": None, "div_airport": None},
}
WEEK = 7 * 24 * 60
NO_TERMS = {"deadline": 0.0, "arrival": 0.0, "earliness": 0.0}


class Routing(gymnasium.Env):
    defaults = DEFAULTS
    itinerary = ()
    rebook_delay = None
    low = -1.0

    def __init__(self, scenario="west-east", profile="balanced", network=None, **given):
        self.custom = network is not None
        self.network = network or LAB[f"lab-{scenario}-{profile}"]
        settings = self.settings(given)
        self.validate(settings)
        vars(self).update(settings)
        self.slots = self.network["slots"]
        self.action_space = gymnasium.spaces.Discrete(self.slots)
        self.observation_space = gymnasium.spaces.Box(self.low, 1.0, (self.size(),), np.float32)

    def settings(self, given):
        return self.defaults | self.network["request"] | given

    def validate(self, settings):
        limits = LIMITS | self.network.get("limits", {})
        for name in settings.keys() - {"origin", "destination", "itinerary"}:
            low, high = limits[name]
            if settings[name] not in range(low, high + 1):
                raise ValueError(f"{name} is out of range")
        if settings["deadline"] > settings["horizon"]:
            raise ValueError("the deadline is after the horizon")
        self.validate_the_day(settings)
        self.validate_the_route(settings)

    def validate_the_day(self, settings):
        if not settings["horizon"] - WEEK <= settings["ready"] < settings["deadline"]:
            raise ValueError("the ready time does not fit")

    def validate_the_route(self, settings):
        ends = settings["origin"], settings["destination"]
        if len(set(ends) & self.network["airports"].keys()) < 2:
            raise ValueError("the route needs two of the network's airports")
        flights = {flight["id"]: flight for flight in self.network["flights"]}
        legs = [flights[name] for name in settings.get("itinerary", ())]
        if legs and [ends[0], *(f["dest"] for f in legs)] != [
            *(f["origin"] for f in legs),
            ends[1],
        ]:
            raise ValueError("the itinerary is not a way there")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.world = self.unseeded_world() if seed is None else self.seeded_world(seed)
        self.begin()
        return self.observe(), self.info()

    def seeded_world(self, seed):
        return seed % 2**31

    def unseeded_world(self):
        return int(self.np_random.integers(0, 2**31))

    def begin(self):
        self.airport, self.clock, self.attempts = self.origin, self.ready, 0
        self.reason, self.leg, self.row = "in_progress", None, None
        self.booked, self.flight = list(self.itinerary), None

    # Which flights are bookable

    def here(self, flight):
        return flight["id"] == self.booked[0] if self.booked else flight["origin"] == self.airport

    def in_reach(self, flight):
        return flight["depart"] >= self.clock + self.buffer

    def in_the_day(self, flight):
        return flight["depart"] <= self.horizon

    def order(self, flight):
        return flight["depart"], flight["arrive"], flight["id"]

    def onward(self):
        tests = (self.here, self.in_reach, self.in_the_day)
        flights = [f for f in self.network["flights"] if all(test(f) for test in tests)]
        return sorted(flights, key=self.order)[: self.slots]

    def bookable(self):
        return self.onward() if self.reason == "in_progress" else []

    def action_masks(self):
        return np.arange(self.slots) < len(self.bookable())

    # Which row a world draws

    def key(self, flight):
        return f"{self.world}:{flight['id']}".encode()

    def hash(self, key):
        value = 0x811C9DC5
        for byte in key:
            value = ((value ^ byte) * 0x01000193) & 0xFFFFFFFF
        value = ((value ^ (value >> 16)) * 0x7FEB352D) & 0xFFFFFFFF
        value = ((value ^ (value >> 15)) * 0x846CA68B) & 0xFFFFFFFF
        return value ^ (value >> 16)

    def place(self, flight, rows):
        return int(self.hash(self.key(flight)) / 2**32 * rows)

    def pool(self, flight):
        return [ON_SCHEDULE | row for row in self.network["pools"][flight["pool"]]["rows"]]

    def planning_pool(self, flight):
        name = flight.get("planning_pool", flight["pool"])
        return [ON_SCHEDULE | row for row in self.network["pools"][name]["rows"]]

    def draw(self, flight):
        rows = self.pool(flight)
        return rows[self.place(flight, len(rows))]

    # A step

    def step(self, action):
        slot = self.slot(action)
        self.refuse_if_ended()
        flights, self.leg, self.row = self.bookable(), None, None
        if slot < len(flights):
            self.take(self.pick(flights, slot))
        else:
            self.empty_slot(flights)
        return self.observe(), self.reward(), *self.flags(), self.info()

    def slot(self, action):
        slot = int(np.asarray(action).item())
        if not 0 <= slot < self.slots:
            raise ValueError("no such slot")
        return slot

    def refuse_if_ended(self):
        if self.reason != "in_progress":
            raise RuntimeError("the trip has ended")

    def pick(self, flights, slot):
        return flights[slot]

    def empty_slot(self, flights):
        self.reason = "invalid_action" if flights else "no_candidates"

    def take(self, flight):
        self.flight, self.row, self.booked = flight, self.draw(flight), self.booked[1:]
        self.attempts += 1
        self.leg = {"flight": flight["id"], "departure": None, "arrival": None}
        self.leg["resolved_airport"] = None
        if self.is_cancelled():
            self.leg["resolved_airport"] = self.airport
            self.cancel()
        elif self.lacks_a_time():
            self.end("invalid_outcome", flight["depart"])
        else:
            resolved = self.row["div_airport"] if self.is_lost() else flight["dest"]
            self.leg |= {"departure": self.departure(), "arrival": self.arrival()}
            self.leg["resolved_airport"] = resolved
            self.fly(self.departure(), self.arrival())

    def is_cancelled(self):
        return self.row["cancelled"]

    def is_lost(self):
        return self.row["diverted"] and not self.row["reached"]

    def allows_untimed(self):
        return self.network.get("untimed_diversion") == "unresolved_diversion"

    def lacks_a_time(self):
        if self.row["dep_delay"] is None:
            return True
        return self.arrival() is None and not (self.is_lost() and self.allows_untimed())

    def departure(self):
        return self.flight["depart"] + self.row["dep_delay"]

    def delay(self):
        return self.row["div_delay" if self.row["diverted"] else "arr_delay"]

    def arrival(self):
        if self.delay() is not None:
            return self.flight["arrive"] + self.delay()
        if self.row["diverted"] and self.row["div_elapsed"] is not None:
            return self.by_elapsed_time()
        return None

    def by_elapsed_time(self):
        return self.departure() + self.row["div_elapsed"]

    def end(self, reason, clock):
        self.reason, self.clock = reason, min(clock, self.horizon)

    def cancel(self):
        if self.rebook_delay is None:
            self.end("cancelled", self.flight["depart"])
        else:
            self.rebook()
            self.reason = self.standing()

    def rebook(self):
        self.clock = min(self.flight["depart"] + self.rebook_delay, self.horizon)
        self.booked = []

    def is_missed(self, departure):
        return departure < self.clock

    def is_impossible(self, departure, arrival):
        return arrival <= departure

    def is_too_late(self, arrival):
        return arrival > self.horizon

    def fly(self, departure, arrival):
        if self.is_missed(departure):
            self.end("missed_departure", self.clock)
        elif arrival is None:
            self.end("unresolved_diversion", departure)
        elif self.is_impossible(departure, arrival):
            self.end("invalid_outcome", departure)
        elif self.is_lost():
            self.end("unresolved_diversion", arrival)
        elif self.is_too_late(arrival):
            self.end("horizon", arrival)
        else:
            self.land(arrival)
            self.reason = self.standing()

    def land(self, arrival):
        self.airport, self.clock = self.flight["dest"], arrival

    def misses_connection(self):
        return bool(self.booked) and not any(
            self.in_reach(flight) for flight in self.network["flights"] if self.here(flight)
        )

    def endings(self):
        return {
            "arrived": self.airport == self.destination,
            "horizon": self.clock == self.horizon,
            "max_attempts": self.attempts >= self.max_attempts,
            "missed_connection": self.misses_connection(),
            "no_candidates": not self.onward(),
        }

    def standing(self):
        return next((reason for reason, holds in self.endings().items() if holds), "in_progress")

    # What a step returns

    def flags(self):
        return self.reason != "in_progress", False

    def terms(self):
        return self.arrival_terms() if self.reason == "arrived" else dict(NO_TERMS)

    def arrival_terms(self):
        left = 1 - (self.clock - self.ready) / (self.horizon - self.ready)
        on_time = self.clock <= self.deadline
        return {"deadline": 0.8 if on_time else 0.0, "arrival": 0.1, "earliness": left / 10}

    def reward(self):
        return sum(reversed(self.terms().values()))

    def show(self, flight):
        return {name: flight[name] for name in ("id", "origin", "dest", "depart", "arrive")}

    def info(self):
        return {
            **{name: getattr(self, name) for name in ("reason", "airport", "clock", "attempts")},
            "world": self.world,
            "bookable": [self.show(flight) for flight in self.bookable()],
            "leg": self.leg and dict(self.leg),
            "outcome": self.row and dict(self.row),
            "reward_terms": self.terms(),
            "booked": list(self.booked),
        }

    def size(self):
        return 4 + 8 * self.slots

    def share(self, minutes):
        return max(-1, min(1, minutes / (self.horizon - self.ready)))

    def trip_features(self):
        codes = sorted(self.network["airports"])
        times = (self.clock - self.ready, self.deadline - self.clock)
        place = codes.index(self.airport) / len(codes)
        return [place, *map(self.share, times), self.attempts / self.max_attempts]

    def slot_features(self, flight):
        rows = self.planning_pool(flight)
        flown = [row for row in rows if not row["cancelled"]]
        direct = [row for row in flown if not row["diverted"]]
        delays = [row["arr_delay"] for row in direct if row["arr_delay"] is not None]
        return [
            flight["dest"] == self.destination,
            self.share(flight["depart"] - self.clock),
            self.share(flight["arrive"] - self.clock),
            self.share(self.deadline - flight["arrive"]),
            (len(rows) - len(flown)) / max(len(rows), 1),
            (len(flown) - len(direct)) / max(len(rows), 1),
            self.share(sum(delays) / max(len(delays), 1)),
        ]

    def features(self):
        return self.trip_features() + [x for f in self.bookable() for x in self.slot_features(f)]

    def observe(self):
        observation, features = np.zeros(self.size(), np.float32), self.features()
        observation[: len(features)] = features
        observation[-self.slots :] = self.action_masks()
        return observation

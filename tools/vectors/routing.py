"""The choice of routing's trips."""

from collections.abc import Iterator
from functools import partial

from flightspec.reference.routing import POLICIES, load_network
from flightspec.spec import load
from tools.vectors.replay import Json
from tools.vectors.routing_play import staged, trip

SPEC = load("routing")
TOLERANCES = {"observation": "observation", "reward": "reward", "info": "reward"}
CROSSROADS = SPEC.file("networks/crossroads.json")


def files() -> dict[str, Json]:
    networks = {crossroads: {"network": CROSSROADS}, oddities: {"network": ODDITIES}}
    groups = (lab, lab_rows, routes, prebooked, rebooking, crossroads, oddities)
    return {
        group.__name__.replace("_", "-"): {
            "description": group.__doc__,
            **networks.get(group, {}),
            "episodes": list(group()),
        }
        for group in groups
    }


# fmt: off
def lab() -> Iterator[Json]:
    """The lab's six arguments, on both sides of each threshold."""
    for arrival in (479, 480, 481):
        yield staged(f"deadline-{arrival}", "F3 lands at 480.", "F3/2", deadline=arrival)
        yield staged(f"horizon-{arrival}", "F3 lands at 480.", "F3/2", deadline=9, horizon=arrival)
    for minute in (199, 200, 201, 259, 260):
        yield staged(f"horizon-{minute}", "F2 lands at 200, and F5 leaves at 260.", "F2/2",
                     deadline=100, horizon=minute)
    for minute in (149, 150):
        yield staged(f"horizon-{minute}", "F3 leaves at 150.", "2", deadline=100, horizon=minute)
    for buffer in (0, 45, 46, 60, 61, 90):
        yield staged(f"buffer-{buffer}", "F1 leaves at 45, and F5 an hour after F2 lands.", "F2/2",
                     buffer=buffer)
    yield staged("defaults", "Two legs, with every argument left out.", "F2/2 F5/2")
    yield staged("no-buffer", "A flight that leaves as the last one lands.", "F2/5 F5/6",
                 profile="storm", buffer=0)
    yield staged("late-inbound", "A late landing leaves only the later flight.", "F2/5 F6/6",
                 profile="storm")
    yield staged("nothing-bookable", "The trip starts in progress, and any slot ends it.", "5",
                 buffer=301)
    yield staged("empty-slot", "The first empty slot.", "4")
    yield staged("empty-slot-later", "The last slot, after a leg.", "F2/2 7")
    yield staged("last-attempt-arrives", "Arriving comes before running out.", "F2/2 F5/2",
                 max_attempts=2)
    yield staged("last-attempt-connects", "Flights are left, no attempt.", "F2/2", max_attempts=1)
    yield staged("last-attempt-strands", "Running out comes before no flights.", "F1/2",
                 max_attempts=1)
    yield staged("last-attempt-on-the-horizon", "The horizon comes before running out.", "F2/2",
                 max_attempts=1, deadline=200, horizon=200)
    yield staged("diversion-past-the-horizon", "The reason stands, and the clock is cut.", "F4/1",
                 horizon=620)
    yield staged("widest", "The top of each range.", "F2/2 F6/1", deadline=1440, horizon=1440,
                 max_attempts=6)
    yield staged("narrowest", "The shortest day clips features.", "F1/2", deadline=1, horizon=60)
    for seed in (0, 2**31 - 1, 2**31, 2**32 + 2**31 + 5, 2**53 - 1, 2717301):
        why = "A rank that float32 rounds up." if seed == 2717301 else "Seeds wrap at WORLDS."
        head = {"name": f"seed-{seed}", "description": why, "config": {}, "seed": seed}
        yield trip(head, POLICIES["nonstop"]().choose)
    names = ("scenario", "profile", "deadline", "horizon", "buffer", "max_attempts")
    for policy, seed, *values in (
        ("nonstop", 1454488158, "west-east", "clear", 481, 539, 30, 1),
        ("greedy", 1679434637, "east-west", "balanced", 862, 1052, 30, 3),
        ("greedy", 855589296, "west-east", "storm", 529, 889, 44, 1),
        ("lookahead", 1021888287, "east-west", "storm", 659, 660, 154, 2),
        ("random", 2147483647, "west-east", "storm", 539, 714, 45, 3),
        ("random", 597336575, "east-west", "clear", 1420, 1435, 89, 2),
        ("random", 200843744, "west-east", "balanced", 960, 960, 30, 3),
    ):
        head = {"name": f"{policy}-{seed}", "description": f"The {policy} policy's trip.",
                "config": dict(zip(names, values, strict=True)), "seed": seed}
        yield trip(head, POLICIES[policy]().choose)


def lab_rows() -> Iterator[Json]:
    """Each distinct row of each flight, in the lab's six networks."""
    for scenario in SPEC.parameters["scenario"].choices:
        for profile in SPEC.parameters["profile"].choices:
            network = load_network(f"lab-{scenario}-{profile}")
            for flight in network.flights.values():
                lead = "" if flight.origin == network.request["origin"] else "F2/9"
                distinct = {row[1:]: place for place, row in enumerate(flight.pool.rows)}
                for place in distinct.values():
                    yield staged(f"{scenario}-{profile}-{flight.id}-{place}",
                                 f"Row {place} of {flight.id}.", f"{lead} {flight.id}/{place}",
                                 scenario=scenario, profile=profile)


def routes() -> Iterator[Json]:
    """The feature `routes`, on the lab's networks."""
    yield staged("from-denver", "Another origin.", "F6/2", origin="DEN")
    yield staged("to-denver", "Another destination.", "F2/1", destination="DEN")
    yield staged("past-the-destination", "JFK is now a dead end.", "F3/2", destination="ORD")
    yield staged("ready-on-the-buffer", "F2 is just within reach.", "F2/2 F5/2", ready=60)
    yield staged("ready-past-the-buffer", "F2 is just out of reach.", "F3/1", ready=61)
    yield staged("ready-too-late", "Every flight has gone.", "0", ready=400)


def prebooked() -> Iterator[Json]:
    """The feature `prebooked`, on the lab's networks."""
    booked = partial(staged, itinerary=["F2", "F5"])
    yield booked("as-booked", "Only the next booked flight is offered.", "F2/2 F5/2")
    yield booked("just-connects", "Landing plus buffer equals departure.", "F2/2", buffer=60)
    yield booked("just-misses", "It is a minute later.", "F2/2", buffer=61)
    yield booked("late-inbound", "A later flight is no help.", "F2/1")
    yield booked("cancelled", "What was booked stays in the info.", "F2/0")
    yield booked("off-the-itinerary", "Slot 1 is empty.", "1")
    yield booked("first-out-of-reach", "This is not a missed connection.", "0", buffer=91)
    yield booked("out-of-attempts", "Running out comes before missing.", "F2/1", max_attempts=1)
    yield booked("onward-past-the-horizon", "The connection holds, but is not bookable.", "F2/2",
                 deadline=200, horizon=259)
    yield staged("one-flight", "The last flight of the day is in slot 0.", "F4/2", itinerary=["F4"])


def rebooking() -> Iterator[Json]:
    """The feature `rebooking`, on the lab's networks. Two trips are prebooked too."""
    for delay in (1, 30, 31):
        yield staged(f"delay-{delay}", "F2 is cancelled at 90, and F3 leaves at 150.", "F2/0",
                     rebook_delay=delay)
    yield staged("twice", "Each cancellation takes an attempt.", "F1/0 F2/0 F3/2", rebook_delay=5)
    yield staged("on-the-way", "The passenger stays in Denver.", "F2/2 F5/0 F6/2", rebook_delay=120)
    yield staged("stranded", "Nothing later leaves.", "F4/0", rebook_delay=10)
    yield staged("out-of-attempts", "None is left.", "F1/0", rebook_delay=10, max_attempts=1)
    yield staged("past-the-horizon", "The clock is cut.", "F1/0", rebook_delay=1440)
    yield staged("diverted", "Only a cancellation rebooks.", "F4/1", rebook_delay=10)
    yield staged("voids-the-itinerary", "The trip is adaptive afterwards.", "F2/0 F4/2",
                 rebook_delay=10, itinerary=["F2", "F5"])
    yield staged("missed-connection", "A missed connection does not rebook.", "F2/1",
                 rebook_delay=10, itinerary=["F2", "F5"])


def crossroads() -> Iterator[Json]:
    """The feature `networks`, on the shipped network. The last trips use the other features."""
    on = partial(staged, network=CROSSROADS)
    for flight, rows in (("A0", 5), ("A2", 7), ("A4", 4)):
        for place in range(rows):
            yield on(f"{flight}-{place}", f"Row {place} of {flight}.", f"{flight}/{place}")
    yield on("three-legs", "C10 sorts before C9.", "A1/0 B1/0 C9/1")
    yield on("out-of-attempts", "Back where it began.", "A1/0 B2/0", max_attempts=2)
    yield on("missed-onward", "A flight leaves before the passenger lands.", "A2/2 C2/1")
    yield on("untimed-past-the-horizon", "The clock is cut.", "A2/5", deadline=400, horizon=450)
    yield on("impossible-past-the-horizon", "The clock is cut.", "A2/0 C2/4", horizon=1000)
    yield on("wider-limits", "The network allows a longer day.", "A2/0 C3/2", deadline=2000,
             horizon=2880)
    yield on("fifth-flight", "A later start lets A3 into the slots.", "A3/0", ready=376)
    yield on("ready-at-zero", "0 is not the default.", "A4/0", ready=0)
    yield on("another-route", "From the middle.", "B1/3", origin="SLC", destination="MSP")
    yield on("three-booked", "An itinerary of three.", "A1/0 B1/0 C10/2",
             itinerary=["A1", "B1", "C10"])
    yield on("cancelled-and-diverted", "It counts as cancelled, and rebooks.", "A2/0 C10/6 C3/0",
             rebook_delay=100)


TIED = ("\U0001f6eb", "\uff21", "\u00e9", "a", "Z")
ODD_ROWS = [
    {"id": "leaves-on-the-clock", "dep_delay": -100, "arr_delay": -100},
    {"id": "leaves-before-the-clock", "dep_delay": -101, "arr_delay": -101},
    {"id": "takes-no-time", "dep_delay": 100},
    {"id": "takes-a-minute", "dep_delay": 99},
    {"id": "untimed", "diverted": True, "div_airport": "far"},
    {"id": "reached-untimed", "diverted": True, "reached": True},
    {"id": "diverted-by-0", "diverted": True, "reached": True, "div_delay": 0, "div_elapsed": 300},
    {"id": "lost-by-elapsed", "diverted": True, "dep_delay": 7, "div_elapsed": 150},
    {"id": "lost-in-no-time", "diverted": True, "div_elapsed": 0, "div_airport": "ZED"},
    {"id": "lost-and-missed", "diverted": True, "dep_delay": -200, "div_delay": 5},
    {"id": "early-but-incomplete", "dep_delay": -200, "arr_delay": None},
    {"id": "stray-diversion-times", "reached": True, "arr_delay": 3, "div_delay": 90},
    {"id": "stray-elapsed-time", "arr_delay": None, "div_elapsed": 90},
    {"id": "cancelled-with-times", "cancelled": True, "dep_delay": -200, "arr_delay": 40},
]
ODDITIES = {
    "format": CROSSROADS["format"],
    "name": "oddities",
    "slots": 7,
    "request": {"origin": "ZED", "destination": "abe", "deadline": 200, "horizon": 400},
    "airports": {"abe": {}, "ZED": {}, "Unserved": {}},
    "flights": [
        {"id": "odd", "origin": "ZED", "dest": "abe", "depart": 100, "arrive": 200, "pool": "odd"},
        *({"id": id_, "origin": "ZED", "dest": "abe", "depart": 50, "arrive": 90, "pool": "late",
           "planning_pool": "empty"} for id_ in TIED),
    ],
    "pools": {
        "odd": {"rows": ODD_ROWS},
        "late": {"rows": [{"id": f"late-{delay}", "arr_delay": delay} for delay in range(97)]},
        "empty": {"rows": []},
    },
}


def oddities() -> Iterator[Json]:
    """The feature `networks`: rows at the edge of each ending, and ids beyond ASCII."""
    for place, row in enumerate(ODD_ROWS):
        yield staged(row["id"], f"Row {place} of the flight odd.", f"odd/{place}", ODDITIES)
    for place, id_ in enumerate(TIED):
        yield staged(f"tied-{place}", "Ids sort by code point, and are hashed as UTF-8.",
                     f"{id_}/{20 * place}", ODDITIES)
# fmt: on

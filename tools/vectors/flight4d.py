"""The choice of Flight4D's episodes.

One that sits on a threshold flies at heading 0 with whole numbers, where arithmetic is exact.
The others keep clear of rounding, so that a correct port cannot fall on the other side.
"""

from collections.abc import Iterator

from tools.vectors.flight4d_play import SPEC, aircraft, at_random, following, seeded, staged
from tools.vectors.replay import Json

TOLERANCES = {"observation": "observation", "reward": "state", "info": "state"}
EDGE = SPEC.constants["AIRSPACE"]
CROSSING = aircraft(-9000, -7000, heading=37)
HEAD_ON = [aircraft(-2040, 10), aircraft(2040, -20, heading=180)]  # a mid-air on step 3


def files() -> dict[str, Json]:
    groups = (clearances, exits, separation, conflicts, endings, seeds)
    return {g.__name__: {"description": g.__doc__, "episodes": list(g())} for g in groups}


# fmt: off
def clearances() -> Iterator[Json]:
    """What each clearance does, and when the rails or a manoeuvre mask it."""
    yield staged("levels", "Climbs and descents stay, and RESUME undoes them all at once.",
                 [CROSSING], "RESUME FL_INC*3 idle RESUME RESUME FL_DEC*2 FL_INC*2 RESUME")
    yield staged("rails", "An aircraft is walked into both rails, and takes over six clearances.",
                 [aircraft(-9000, level=0, speed=235, heading=350)],
                 "FL_DEC FL_DEC2_T FL_INC FL_DEC2_T FL_INC*7 FL_INC2_T FL_INC*2 FL_INC2_T RESUME")
    yield staged("holds", "A hold starts from the present level, masks all, and ends on the plan.",
                 [CROSSING], "FL_INC FL_INC2_T RESUME FL_DEC SPD_UP_T FL_INC2_T FL_DEC2_T idle*5")
    yield staged("pulses", "Both pulses keep the schedule. The end of one undoes a climb.",
                 [aircraft(-9500, -9000, speed=270, heading=44)],
                 "FL_INC SPD_UP_T RESUME idle*9 FL_DEC SPD_DN_T idle*11")
    yield staged("one-step-holds", "With hold_steps 1, a hold is charged and never seen.",
                 [CROSSING], "FL_INC2_T FL_DEC FL_DEC2_T SPD_UP_T idle*2 SPD_DN_T*4", hold_steps=1)
    yield staged("long-manoeuvres", "Counters of several hundred steps.",
                 [aircraft(-9000), aircraft(-900_000, 500, level=8)],
                 "FL_DEC2_T SPD_UP_T:1 idle", hold_steps=300)
    yield staged("floor-pulse", "A pulse at vel_min stays early, so a second misses the slot.",
                 [aircraft(-9000, 3000, speed=200, heading=341)],
                 "SPD_DN_T SPD_UP_T idle*6 SPD_UP_T idle", hold_steps=3)
    yield staged("ceiling-pulse", "A pulse at vel_max flies its second half above the rail.",
                 [aircraft(8000, 9000, speed=515, heading=229)],
                 "SPD_UP_T SPD_DN_T idle*6 SPD_DN_T", hold_steps=3)
    yield staged("speeds-off-the-list", "A given scenario may have any speed between the rails.",
                 [aircraft(-9000, speed=220.5), aircraft(-9000, 4000, speed=490)],
                 "SPD_DN_T SPD_UP_T SPD_UP_T:1 SPD_DN_T:1 idle*4", hold_steps=2)
    yield staged("own-aircraft", "Each clearance reaches only the aircraft that it names.",
                 [aircraft(-8000, 3000 * i - 3000, 3 + i, 270 + 35 * i, 5 * i) for i in range(3)],
                 "FL_INC FL_DEC2_T:1 SPD_DN_T:2 FL_DEC RESUME:1 FL_INC:1 RESUME idle",
                 hold_steps=2, w_safe=7.5, w_clearance=0.4)
    yield staged("greatest-deviation", "An aircraft nine levels off and late costs no more than 1.",
                 [aircraft(-9000, level=0, speed=235)], "FL_INC*9 SPD_DN_T idle")
    yield staged("many-clearances", "One aircraft takes more clearances than a byte can count.",
                 [aircraft(-9000)], "FL_INC FL_DEC " * 129, max_clearances=258)


def exits() -> Iterator[Json]:
    """Exit slots, the slot test, and aircraft that have left."""
    yield staged("exit-on-a-step", "A pulse that just fits is legal; the exit is on a step's end.",
                 [aircraft(EDGE - 340 * 10)], "idle*5 SPD_UP_T idle*4", hold_steps=2)
    yield staged("slot-slack", "Slots within SLOT_SLACK of a pulse's length, and just beyond it.",
                 [aircraft(EDGE - 340 * (20 + late), 2000 * i - 4000, 2 * i)
                  for i, late in enumerate([-5e-7, -2e-6, -5e-4, 5e-7, 0.04])])
    yield staged("rail-ties", "On schedule at either rail, only the slack passes the slot test.",
                 [aircraft(-7000.3 + 777.7 * i, 2000 * i - 6000, i, (200, 515)[i % 2], 3.3 + 11 * i)
                  for i in range(6)], "idle*2")
    slow = [200 + (70 + spare) / 36 for spare in (-0.01, 0.01)]
    yield staged("short-of-the-slot", "Pulses leave one slot 1 cm out of reach, and one 1 cm in.",
                 [aircraft(EDGE - v * (44 + 2 * i), 3000 * i, speed=v) for i, v in enumerate(slow)],
                 "SPD_UP_T SPD_UP_T:1 idle*2", hold_steps=1)
    yield staged("clamped-distance", "An early aircraft may pulse, as distance_after stops at 0.",
                 [aircraft(EDGE - 200 * (10 + 2e-9), speed=200)], "SPD_UP_T idle*2", hold_steps=1)
    yield staged("exit-during-a-pulse", "An aircraft leaves early, in a floor pulse's second half.",
                 [aircraft(EDGE - 200 * 20.3, speed=200)], "SPD_UP_T idle*12")
    yield staged("left-before-its-slot", "Pulses are legal after an early exit, slot or no slot.",
                 [aircraft(EDGE - 200 * 42.5, speed=200)], "SPD_UP_T idle*21", hold_steps=10)
    yield staged("after-the-exit", "Every clearance is still flown, and only dt_exit is frozen.",
                 [aircraft(9000, 2000, heading=20)],
                 "FL_INC idle FL_INC RESUME SPD_DN_T idle*4 FL_DEC2_T idle FL_DEC SPD_UP_T idle*4",
                 hold_steps=2)
    yield staged("exit-during-a-hold", "A hold runs out as usual after the exit.",
                 [aircraft(-2000, -9000, heading=260)], "FL_INC2_T idle*4")
    yield staged("starts-outside", "Slots from outside, the edge and a corner, and along an axis.",
                 [aircraft(-11000), aircraft(12000, 3000, 0), aircraft(-EDGE, 6000, 2),
                  aircraft(EDGE, -6000, 6), aircraft(9000, 30000, 8, heading=10),
                  aircraft(9500, 9400, 0, heading=45), aircraft(0, -9000, 2, heading=270),
                  aircraft(-15000, 12000, 6, heading=179.999)],
                 "SPD_UP_T:1 SPD_DN_T:3 SPD_DN_T:7", hold_steps=2)


def separation() -> Iterator[Json]:
    """Congestion and mid-airs, on both sides of each threshold."""
    def in_trail(*pairs: tuple[float, int]) -> list:
        """Pairs in formation, far from each other, each so many metres and levels apart."""
        return [aircraft(-5000 + ahead, 3000 * i - 6000, 4 + above)
                for i, apart in enumerate(pairs) for ahead, above in ((0, 0), apart)]

    yield staged("congestion-edge", "Pairs in formation at D_SEP, and a centimetre to either side.",
                 in_trail((1000, 0), (1000.01, 0), (999.99, 0)), "idle")
    yield staged("levels-apart", "One level apart is congested but no mid-air; two is neither.",
                 in_trail((0, 1), (50, -1), (0, 2), (400, -2)), "idle")
    yield staged("mid-air-edge", "A pair at exactly COLLISION_RADIUS collides, but not at reset.",
                 in_trail((100, 0)), max_steps=5)
    yield staged("near-miss", "A pair a centimetre outside COLLISION_RADIUS flies on.",
                 in_trail((100.01, 0)), "idle")
    yield staged("passing-through", "A head-on pair swaps places between steps, unharmed.",
                 [aircraft(-1020), aircraft(1020, heading=180)], "idle*3")
    yield staged("dodged", "A climb on the very step of a mid-air avoids it.",
                 HEAD_ON, "idle*2 FL_INC idle")
    yield staged("mid-air-outside", "A pair is congested and collides after both have left.",
                 [aircraft(9900, 1500, heading=330), aircraft(9900, -1900, heading=30)],
                 max_steps=9)
    yield staged("pile-up", "Hundreds of pairs are congested, and actions pass what a byte holds.",
                 [aircraft(-5000 + 110 * (i % 7), 110 * (i // 7), 4 + i % 2) for i in range(40)],
                 "FL_INC2_T:39 SPD_UP_T:37")


def conflicts() -> Iterator[Json]:
    """Predicted conflicts: their windows, their severity, and which is the worst."""
    yield staged("beyond-the-horizon", "One pair is still closing at the end; one meets later.",
                 [aircraft(-3000), aircraft(3000, 300, heading=180),
                  aircraft(-4000, 5000, 8), aircraft(4000, 5000, 8, heading=180)], max_steps=4)
    yield staged("window-edges", "Windows that open on the horizon, close now, or only touch.",
                 [aircraft(-5000, 0, 0, 450), aircraft(-3000, 0, 0, 200),
                  aircraft(-4000, 0, 4, 450), aircraft(-5000, 0, 4, 200),
                  aircraft(-5000, 0, 8, 450), aircraft(-4500, 1000, 8, 200)], max_steps=2)
    yield staged("grazing", "Tracks that pass a centimetre inside D_SEP, and outside it.",
                 [aircraft(-1500), aircraft(1500, 999.99, heading=180),
                  aircraft(-1500, 0, 8), aircraft(1500, 1000.01, 8, heading=180)], max_steps=4)
    yield staged("equal-severities", "Of two equal conflicts, the first pair's is the worst.",
                 [aircraft(-5000, speed=450), aircraft(-1000, level=5, speed=200),
                  aircraft(-3000, level=3, speed=200)], "FL_INC2_T:1", max_steps=20,
                 max_clearances=1)
    yield staged("worst-of-three", "The worst conflict is not the first, the last or the soonest.",
                 [aircraft(-5000), aircraft(-2000, 700, heading=180),
                  aircraft(2000, 200, heading=180), aircraft(4000, 0, 5, heading=180)],
                 "idle*3 FL_DEC", max_steps=30, max_clearances=1)
    yield staged("distant-conflicts", "Nearly parallel pairs meet in 15 minutes and in 4 hours.",
                 [aircraft(0), aircraft(0, 1600, heading=359.7),
                  aircraft(0, 0, 8), aircraft(0, 1700, 8, heading=359.98)],
                 "idle FL_DEC", max_steps=10_000, max_clearances=1)


def endings() -> Iterator[Json]:
    """The horizon, the budget and a mid-air, alone and on the same step."""
    bystander = [*HEAD_ON, aircraft(-5000, 6000, 8, heading=300)]
    yield staged("one-step", "The shortest episode.", HEAD_ON)
    yield staged("mid-air-charge", "A mid-air is charged for each step not flown.",
                 HEAD_ON, max_steps=17, w_safe=2.5, collision_rate=0.7, gamma=0.5)
    yield staged("mid-air-on-the-horizon", "Both flags are set, and nothing is charged.",
                 HEAD_ON, max_steps=3)
    yield staged("mid-air-on-the-budget", "Both flags are set, and the mid-air is charged.",
                 bystander, "idle*2 FL_DEC:2", max_steps=9, max_clearances=1)
    yield staged("budget", "Masked actions spend none of the budget, and RESUME does.",
                 [CROSSING], "RESUME*3 FL_INC idle RESUME*2 FL_DEC", max_steps=20, max_clearances=3)
    yield staged("no-weights", "A weight of 0 is not its default.",
                 bystander, "FL_DEC:2", max_steps=9, w_safe=0, w_clearance=0)
    yield staged("large-weights", "Costs are not clipped.",
                 bystander, "FL_DEC:2", max_steps=9, w_safe=1e6, w_clearance=1e4, collision_rate=99)


def seeds() -> Iterator[Json]:
    """The original's own scenarios, at the defaults and in other configurations."""
    for name in ("mid-air", "horizon", "budget", "mid-air-on-last-step", "free-last-step"):
        case = SPEC.cases[name]
        yield seeded(f"case-{name}", case["statement"], case["seed"], following(case["actions"]),
                     **case["config"])
    yield seeded("left-alone", "The default sector, left alone.", 1835410538, following([]))
    yield seeded("lost", "A lost scenario: the traffic starts far away.", 48, at_random(48),
                 max_steps=12)
    yield seeded("lost-for-hours", "One aircraft's slot is 20 hours away.", 7378, at_random(7378),
                 max_steps=12, hold_steps=2)
    yield seeded("starts-congested", "Congestion at reset is first counted after step 1.", 5,
                 at_random(5), max_steps=4)
    for seed, config in enumerate([
        {},
        {"n_flights": 2, "n_range": [1, 2], "max_steps": 60, "hold_steps": 3, "max_clearances": 99},
        {"n_flights": 3, "n_range": [2, 3], "max_steps": 40, "hold_steps": 8, "w_safe": 30},
        {"n_flights": 4, "n_range": [4, 4], "max_steps": 35, "hold_steps": 1, "w_clearance": 1},
        {"n_flights": 12, "n_range": [4, 8], "max_steps": 14, "hold_steps": 2},
    ], start=100):
        yield seeded(f"random-{seed}", "Random actions, some of them masked.", seed,
                     at_random(seed), **config)
# fmt: on

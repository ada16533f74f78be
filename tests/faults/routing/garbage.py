"""An implementation that now and then returns nonsense, which must never trip up the judge."""

import random

import numpy as np

from tests.faults.routing.engine import Routing

WELL_TYPED = {
    "reason": ["arrived", "in_progress", "missed_connection"],
    "airport": ["", "XXX", "ORD"],
    "clock": [-5, 10**30, np.array(300)],
    "attempts": [-1, 99, np.array(1)],
    "world": [-1, 2**70, np.array(4)],
    "bookable": [[], [{"id": "?", "origin": "", "dest": "", "depart": 0, "arrive": 0}] * 20],
    "leg": [None],
    "outcome": [None],
    "booked": [["?"], []],
}
ILL_TYPED = [None, "x", 1.5, float("nan"), [None], {}, np.zeros(3)]


class Garbage(Routing):
    chance = random.Random(0)

    def info(self):
        info, chance = super().info(), self.chance
        if chance.random() < 0.2:
            key = chance.choice(list(WELL_TYPED))
            info[key] = chance.choice(WELL_TYPED[key])
        if info["outcome"] and chance.random() < 0.1:
            key = chance.choice(["dep_delay", "arr_delay", "div_delay"])
            info["outcome"][key] = chance.choice([None, -999, np.array(7)])
        if chance.random() < 0.01:
            info[chance.choice(list(info))] = chance.choice(ILL_TYPED)
        return info

    def observe(self):
        return self.chance.choice(ILL_TYPED) if self.chance.random() < 0.02 else super().observe()

    def reward(self):
        return self.chance.choice([float("nan"), 10**30, super().reward(), super().reward()])

"""Public environments with a goal, and how soon the search or random play reaches it."""

import gymnasium

from flightspec.conformance.core.explorer.lines import LineMarks
from flightspec.conformance.core.explorer.player import Interrupted
from tests.search.searching import search_in_process

WINS = {
    "minigrid:MiniGrid-DoorKey-5x5-v0": 0,
    "minigrid:MiniGrid-DoorKey-8x8-v0": 0,
    "FrozenLake8x8-v1": 0,
    next(name for name in gymnasium.registry if name.startswith("Taxi")): 0,
    "MountainCar-v0": -2,
    "MountainCarContinuous-v0": 0,
    "Acrobot-v1": -1,
    "LunarLander-v3": 0,
}
"""An episode is won if it terminates with a reward above this."""


class UntilWon(gymnasium.Wrapper):
    steps = 0  # of the class, as going back to a snapshot would turn back an instance's

    def __init__(self, name):
        super().__init__(gymnasium.make(name, disable_env_checker=True))
        self.least, UntilWon.steps = WINS[name], 0

    def step(self, action):
        UntilWon.steps += 1
        result = self.env.step(action)
        if result[2] and result[1] > self.least:
            raise Interrupted
        return result


def steps_to_win(name, budget, seed):
    """None if the search does not win. It reads the environment's code, as it does in a check."""
    env = UntilWon(name)
    try:
        search_in_process(env, budget, str(seed), LineMarks(env.env).comparisons)
    except Interrupted:
        return env.steps
    return None


def random_wins(name, budget, seeds):
    """On how many seeds uniform random play wins within the budget."""
    wins = 0
    for seed in seeds:
        env = UntilWon(name)
        env.action_space.seed(seed)
        env.reset(seed=seed)
        try:
            while env.steps < budget:
                if any(env.step(env.action_space.sample())[2:4]):
                    env.reset()
        except Interrupted:
            wins += 1
    return wins

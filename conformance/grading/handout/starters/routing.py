"""FlightRoutingEnv: get a passenger to the destination by a deadline, one flight at a time.

Replace each `raise NotImplementedError` with your code. Keep the names and the signatures, since
the checks use them; add whatever else you need. The lab's published page has the details:
PUBLISHED_PAGE

The flights and their pools of outcomes are in `networks/lab-SCENARIO-PROFILE.json`, beside this
file. Hand that folder in with your code. All times are minutes from midnight.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

SLOTS = 8
WORLDS = 2**31


class FlightRoutingEnv(gymnasium.Env[NDArray[np.float32], int]):
    """One passenger's trip. An action is the slot of the bookable flight to take."""

    def __init__(
        self,
        scenario: str = "west-east",
        profile: str = "balanced",
        deadline: int = 540,
        horizon: int = 960,
        buffer: int = 30,
        max_attempts: int = 4,
    ) -> None:
        """Keep the settings, and make `action_space` and `observation_space`.

        Args:
            scenario: The route, `west-east` or `east-west`.
            profile: The pools of outcomes, `clear`, `balanced` or `storm`.
            deadline: An arrival at this minute or before is on time.
            horizon: The minute at which the day ends.
            buffer: The fewest minutes between the clock and a bookable departure.
            max_attempts: The most flights that one trip may try.
        """
        raise NotImplementedError

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Start a trip in the world `seed % WORLDS`, and return `(observation, info)`.

        Call `super().reset(seed=seed)` first. With no seed, draw the world from `self.np_random`.

        The observation is a flat array that ends with the mask, and shows nothing of the world.
        `info` has `reason`, `airport`, `clock`, `attempts`, `world`, `bookable`, `leg`, `outcome`
        and `reward_terms`, in the forms that `info.schema.json`, beside this file, gives.
        """
        raise NotImplementedError

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Take a slot's flight, and return `(observation, reward, terminated, truncated, info)`.

        The flight reveals one whole row of its pool, which the world and the flight alone decide.
        An empty slot ends the trip. The reward is paid once, on arrival.
        """
        raise NotImplementedError

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each of the `SLOTS` slots that holds a bookable flight."""
        raise NotImplementedError

"""The one parser of what `reset` and `step` return."""

import sys
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.candidates.process import Message


class Transition(NamedTuple):
    """What a reset or a step returned."""

    observation: Any
    info: dict[str, Any]
    state: Any = None
    """What a probe then saw, if one looked."""
    reward: Any = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


def read_transition(reply: Message, stepped: bool, any_reward: bool = False) -> Transition | None:
    """The transition in a reply to `step` or else to `reset`; None unless it is well formed.

    With `any_reward`, the reward may also be a flag, or an array or list of several numbers.
    """
    values, state = reply.get("value"), watched(reply, "state")
    if type(values) is not list or len(values) != (5 if stepped else 2):
        return None
    if type(values[-1]) is not dict:
        return None
    if not stepped:
        return Transition(values[0], values[1], state)
    observation, reward, terminated, truncated, info = values
    fits = is_any_reward(reward) if any_reward else is_reward(reward)
    if fits and type(terminated) is type(truncated) is bool:
        reward = np.array(reward, float) if type(reward) is list else reward
        return Transition(observation, info, state, reward, terminated, truncated)
    return None


def watched(reply: Message, name: str) -> Any:
    """The value of the `mask` or `state` that came with a reply, or None."""
    part = reply.get(name)
    return part.get("value") if isinstance(part, dict) else None


def is_reward(value: Any) -> bool:
    if type(value) is int:
        return abs(value) <= sys.float_info.max
    return isinstance(value, (float, np.floating))


def is_any_reward(value: Any) -> bool:
    """A list of one is none, since a stray comma is its likelier cause."""
    if type(value) is list:
        return len(value) > 1 and all(type(part) is bool or is_reward(part) for part in value)
    return is_reward(value) or isinstance(value, bool | np.ndarray)

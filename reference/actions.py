"""Actions, in the forms in which learners hand them over."""

from typing import Any

import numpy as np

from flightspec.spec import InputError


def read_action(action: Any, n_actions: int) -> int:
    """An action as an int, from a whole number or an array that holds one."""
    if type(action) is int and 0 <= action < n_actions:
        return action
    try:
        number: Any = np.asarray(action).item()
    except ValueError:
        number = None
    if type(number) not in (int, float) or not 0 <= number < n_actions or number % 1:
        raise InputError(
            f"An action is one whole number from 0 to {n_actions - 1}, not {action!r:.60}."
        )
    return int(number)

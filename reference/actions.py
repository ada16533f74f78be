"""Actions, in the forms in which learners hand them over."""

from typing import Any

import numpy as np

from flightspec.spec import InputError


class ActionPastTheEnd(InputError, IndexError):
    """An action beyond the last. The original Flight4DEnv raises an `IndexError` for it."""


def read_action(action: Any, n_actions: int) -> int:
    """An action as an int, from a whole number or an array that holds one."""
    if type(action) is int and 0 <= action < n_actions:
        return action
    try:
        number: Any = np.asarray(action).item()
    except ValueError:
        number = None
    is_whole = type(number) in (int, float) and number % 1 == 0
    if not is_whole or not 0 <= number < n_actions:
        error = ActionPastTheEnd if is_whole and number >= n_actions else InputError
        raise error(f"An action is one whole number from 0 to {n_actions - 1}, not {action!r:.60}.")
    return int(number)

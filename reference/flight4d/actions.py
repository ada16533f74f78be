"""The flat action space: idle, then each aircraft's clearances in turn."""

from typing import Any

import numpy as np

from flightspec.reference.flight4d.constants import CLEARANCE_NAMES, N_CLEARANCES
from flightspec.spec import InputError

IDLE = 0


def count_actions(n_flights: int) -> int:
    return 1 + N_CLEARANCES * n_flights


def action_for(aircraft: int, clearance: int) -> int:
    return 1 + N_CLEARANCES * aircraft + clearance


def split_action(action: int) -> tuple[int, int]:
    """The aircraft and the clearance of any action but idle."""
    return divmod(action - 1, N_CLEARANCES)


def name_action(action: int) -> str:
    """An action as people read it: `idle`, or `SPD_UP_T(2)`."""
    if action == IDLE:
        return "idle"
    aircraft, clearance = split_action(action)
    return f"{CLEARANCE_NAMES[clearance]}({aircraft})"


def read_action(action: Any, n_actions: int) -> int:
    """An action as an int, from a whole number or an array that holds one."""
    number = action
    if isinstance(action, np.ndarray | np.generic) and action.size == 1:
        number = action.item()
    if type(number) not in (int, float) or not 0 <= number < n_actions or number % 1:
        raise InputError(
            f"An action must be one whole number from 0 to {n_actions - 1}, not {action!r:.80}."
        )
    return int(number)

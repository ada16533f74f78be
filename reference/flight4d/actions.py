"""The flat action space: idle, then each aircraft's clearances in turn."""

from flightspec.reference.flight4d.constants import CLEARANCE_NAMES, N_CLEARANCES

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

"""The one error for a wrong call or unreadable input."""


class InputError(ValueError):
    """Something the user gave us is wrong. Commands print the message and exit with 2."""

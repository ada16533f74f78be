"""The spec's figures for flight history."""

from typing import Any

from flightspec.spec import load

_SETTINGS = load("routing").file("history.toml")
LIMITS: dict[str, int] = _SETTINGS["limits"]
POOLS: dict[str, Any] = _SETTINGS["pools"]
REQUEST: dict[str, Any] = _SETTINGS["request"]
AIRPORTS: dict[str, Any] = _SETTINGS["airports"]

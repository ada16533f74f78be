"""Broken routing implementations. Each names the rule that the report must lead with."""

import importlib

from tests.faults.routing.engine import Routing

MODULES = ("interface", "documented", "exact", "networks", "trip_modes")
_FAULTS = {}


def faults():
    """The rule of each fault, by the fault's name as a candidate."""
    for module in MODULES:
        importlib.import_module(f"tests.faults.routing.{module}")
    return _FAULTS


def breaks(rule):
    def register(fault):
        _FAULTS[f"{fault.__module__}:{fault.__name__}"] = f"routing.{rule}"
        return fault

    return register


def renaming(old, new):
    class Renamed(Routing):
        def info(self):
            return super().info() | {"reason": new if self.reason == old else self.reason}

    return Renamed

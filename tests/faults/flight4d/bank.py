"""Broken Flight4D implementations. Each names the rule that the report must lead with.

To add one, subclass the engine in the module of the rule's topic:

    @breaks("termination.mid-air")
    class MidAirAt90Metres(Flight4D):
        mid_air_radius = 90.0
"""

import importlib

PACKAGE = "tests.faults.flight4d"
MODULES = (
    *("api", "surface", "sorted_names", "scenario", "dynamics"),
    *("mask", "observation", "reward", "termination", "info", "ports"),
)
UNLOADABLE = f"{PACKAGE}.unloadable:MissingImport"
_FAULTS = {UNLOADABLE: "flight4d.api.loads"}


def faults():
    """The rule of each fault, by the fault's name as a candidate."""
    for module in MODULES:
        importlib.import_module(f"{PACKAGE}.{module}")
    return _FAULTS


def breaks(rule):
    def register(fault):
        _FAULTS[f"{fault.__module__}:{fault.__name__}"] = f"flight4d.{rule}"
        return fault

    return register

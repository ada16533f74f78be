"""How many behaviour faults the vectors alone catch: `python -m tools.vectors.detection`."""

from pkgutil import resolve_name
from typing import Any

from flightspec.spec import NAMES
from tools.vectors.files import read
from tools.vectors.replay import Json, replay

# A fault counts if its rule is about what follows from a given start.
TOPICS = ("dynamics", "mask", "observation", "reward", "termination", "info")
GIVEN_START = {
    "flight4d": ("exit-slot",),
    "routing": ("start", "world", "schedule", "hash", "network", "network-rows", "route"),
}
# These are about Python's types, spaces and helper methods, which JSON cannot show.
PYTHON_SURFACE = (
    *("mask.well-formed", "observation.space", "observation.layout"),
    *("info.arrays", "info.float64", "reward.collision-charge-method"),
)


def is_behaviour(rule_id: str) -> bool:
    spec, topic, name = rule_id.split(".")
    if topic == "scenario":
        return name in GIVEN_START[spec]
    return topic in TOPICS and f"{topic}.{name}" not in PYTHON_SURFACE


def is_caught(fault: Any, files: list[Json]) -> bool:
    """Whether an implementation differs from any vector, or raises an error on one."""
    try:
        return any(next(replay(fault, vectors), None) for vectors in files)
    except Exception:
        return True


def measure(name: str) -> dict[str, bool]:
    """Whether each of a bank's behaviour faults is caught."""
    faults, files = resolve_name(f"tests.faults.{name}.bank:faults")(), list(read(name).values())
    counted = [fault for fault, rule in faults.items() if is_behaviour(rule)]
    return {fault: is_caught(resolve_name(fault), files) for fault in counted}


if __name__ == "__main__":
    for name in NAMES:
        caught = measure(name)
        print(f"{name}: {sum(caught.values())} of {len(caught)} behaviour faults are caught")
        for fault in (fault for fault in caught if not caught[fault]):
            print(f"  missed: {fault}")

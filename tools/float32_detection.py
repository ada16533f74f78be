"""The behaviour faults that pass under float32: `python -m tools.float32_detection`."""

from concurrent.futures import ProcessPoolExecutor

from flightspec.conformance.checks import check
from flightspec.spec import load
from tests.faults.flight4d.bank import faults


def passes(fault: str) -> bool:
    cheaply = {"exitfirst": True, "shrinking": False, "side_by_side": False}
    return check(fault, behaviour=True, precision="float32", **cheaply).passed


if __name__ == "__main__":
    rules = load("flight4d").rules
    counted = [fault for fault, rule in faults().items() if rules[rule].aspect == "behaviour"]
    with ProcessPoolExecutor() as pool:
        passed = dict(zip(counted, pool.map(passes, counted), strict=True))
    print(f"{sum(passed.values())} of {len(passed)} behaviour faults pass under float32")
    for fault in filter(passed.get, passed):
        print(f"  let through: {fault}")

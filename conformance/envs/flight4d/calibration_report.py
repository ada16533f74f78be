"""A calibration for the terminal."""

from flightspec.conformance.envs.flight4d.calibration import LESSER_TERMS, Calibration, Split, ratio
from flightspec.conformance.output.terminal import columns
from flightspec.spec.support.words import counted

WEIGHTS = ("w_safe", "w_clearance", "collision_rate", "gamma")
UNITS = {
    "safety": "a step with one conflict of severity 1",
    "timeliness": "a step with the whole fleet at its worst deviation",
    "clearance": "one clearance",
    "mid_air": "each step that a mid-air leaves unflown",
}


def calibration_lines(calibration: Calibration) -> list[str]:
    weights = ", ".join(f"{name}={calibration.config[name]:g}" for name in WEIGHTS)
    prices, worlds = calibration.prices, len(calibration.seeds)
    by_design = [
        [
            _label(term),
            f"{price:g}",
            ratio(prices["safety"], price) * (term != "safety"),
            UNITS[term],
        ]
        for term, price in prices.items()
    ]
    measured = ["policy", *map(_label, prices), "total", *(f"safety:{t}" for t in LESSER_TERMS)]
    return [
        f"Flight4DEnv with {weights}",
        "",
        *columns([["term", "price", "safety:term", "paid for"], *by_design], words=(0, -1)),
        "",
        f"Mean discounted cost of an episode, over the same {counted(worlds, 'world')}",
        *columns([measured, *map(_row, calibration.splits)]),
        "",
        *(
            f"{s.policy}: a mid-air in {s.mid_airs} of {worlds}, {s.clearances:.1f} clearances each"
            for s in calibration.splits
        ),
    ]


def _row(split: Split) -> list[str]:
    costs = {term: round(cost, 9) for term, cost in split.costs.items()}
    ratios = [ratio(costs["safety"], costs[term]) if costs[term] else "-" for term in LESSER_TERMS]
    return [split.policy, *(f"{c:.2f}" for c in (*costs.values(), sum(costs.values()))), *ratios]


def _label(term: str) -> str:
    return term.replace("_", "-")

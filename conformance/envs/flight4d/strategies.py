"""Scripts for Hypothesis to vary: two instances, any configuration, calls in any order."""

from typing import Any

from hypothesis import strategies as st

from flightspec.conformance.core.script import Invoke, Make, Reset, Script, Step
from flightspec.reference.flight4d.actions import IDLE, count_actions

NAMES = ("env", "other")
seeds = st.integers(0, 2**64)
weights = st.integers(0, 10**5).map(lambda hundredths: hundredths / 100)


@st.composite
def ranges(draw: st.DrawFn, n_flights: int) -> tuple[int, int]:
    lo = draw(st.integers(1, n_flights))
    return lo, draw(st.integers(lo, n_flights))


@st.composite
def configs(draw: st.DrawFn) -> dict[str, Any]:
    n_flights = draw(st.integers(1, 16))
    optional = {
        "max_steps": st.integers(1, 150),
        "hold_steps": st.integers(1, 25),
        "w_safe": weights,
        "w_clearance": weights,
        "collision_rate": weights,
        "gamma": st.floats(0, 1),
        "max_clearances": st.integers(1, 100),
        "seed": st.integers(0, 2**32 - 1),
    }
    fixed = {"n_flights": st.just(n_flights), "n_range": ranges(n_flights)}
    config: dict[str, Any] = draw(st.fixed_dictionaries(fixed, optional=optional))
    return config


@st.composite
def scripts(draw: st.DrawFn) -> Script:
    sectors = {name: draw(configs()) for name in NAMES[: draw(st.integers(1, len(NAMES)))]}
    script: Script = []
    for name, config in sectors.items():
        script += [Make(name, config), Reset(name, draw(seeds))]
    for _ in range(draw(st.integers(2, 10))):
        name = draw(st.sampled_from(list(sectors)))
        n_flights = sectors[name]["n_flights"]
        match draw(st.sampled_from(["play"] * 5 + ["reset", "range", "mask"])):
            case "play":
                actions = st.integers(0, count_actions(n_flights) - 1)
                played = draw(st.lists(actions, min_size=1, max_size=6))
                script += [Step(name, a) for a in played + [IDLE] * draw(st.integers(0, 12))]
            case "reset":
                script.append(Reset(name, draw(st.none() | seeds)))
            case "range":
                script.append(Invoke(name, "set_n_range", draw(ranges(n_flights))))
            case _:
                script.append(Invoke(name, "action_masks"))
    return script

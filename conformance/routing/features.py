"""Which optional features a candidate has."""

import re
from typing import Any

from flightspec.conformance.candidates import Breakdown
from flightspec.conformance.checks.environment import Config
from flightspec.conformance.checks.script import Make, Reset, Script, Step
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.routing.arguments import FEATURES
from flightspec.reference.routing import load_network

NONSENSE = "layovers"
_SAYS_SO = re.compile(r"not\W*(yet )?(support|implement)|unsupported", re.IGNORECASE)
_TRIALS = 60  # enough trips to meet a cancellation, under any fair hash


def find_lacks(stage: Stage) -> set[str]:
    """The features that are declared missing, or have an argument that is not known."""
    samples = {
        "network": load_network("crossroads").data(),
        "origin": "DEN",
        "destination": "DEN",
        "ready": 20,
        "itinerary": ["F3"],
        "rebook_delay": 10,
    }
    lacks = {
        feature
        for feature, names in FEATURES.items()
        if {feature, "arguments"} & stage.lacks
        or any(_is_unknown(stage, name, samples[name]) for name in names)
    }
    stage.refused.update(name for feature in lacks for name in FEATURES[feature])
    return lacks


def _is_unknown(stage: Stage, name: str, value: Any) -> bool:
    """Whether it is treated as a nonsense argument is. Any other error is for the rules."""
    error, usual = _refusal(stage, {name: value}), _refusal(stage, {NONSENSE: 2})
    if error is None:
        return usual is None and _infos(stage, {name: value}) == _infos(stage, {})
    alike = usual is not None and error.partition(name)[0] == usual.partition(NONSENSE)[0]
    return alike or bool(_SAYS_SO.search(error.replace("unsupported operand", "")))


def _refusal(stage: Stage, arguments: Config) -> str | None:
    """Asked directly, since a script holds only arguments that the spec knows."""
    try:
        [reply] = stage.connection.ask({"op": "make", "on": "env", "kwargs": arguments})
    except Breakdown:
        return "a breakdown"  # a play will meet it again, and report it with a script
    error = reply.get("error")
    return f"{error.get('type')}: {error.get('message')}" if isinstance(error, dict) else None


def _infos(stage: Stage, arguments: Config) -> str:
    script: Script = [Make("env", arguments)]
    for seed in range(_TRIALS):
        script += [Reset("env", seed), Step("env", 1)]
    episodes = stage.run(script, judged=False).episodes
    shown = ("reason", "airport", "clock", "bookable")
    return repr([frame.info.get(key) for e in episodes for frame in e.frames for key in shown])

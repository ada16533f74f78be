"""The pinned cases and 64-world runs, played with the reference's own actions."""

from functools import cache
from pathlib import Path
from typing import Any

from flightspec.conformance.core.script import Make, Reset, Script, Step
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.envs.routing.arguments import SPEC, request_of
from flightspec.reference.routing import (
    LAB_POLICIES,
    Request,
    load_network,
    make_request,
    start,
    trip,
)

Entry = dict[str, Any]
RUNS: list[Entry] = SPEC.file("worlds.json")


@play("case.*")
def play_cases(session: Session) -> None:
    for case in SPEC.cases.values():
        if session.lacks.isdisjoint(case.get("requires", ())):
            with session.script() as run:
                env = run.make(**make_request(**case["config"]).arguments())
                env.reset(case["seed"])
                env.step(*case["actions"])


@cache
def plans_of(request: Request, policy: str, seeds: range) -> dict[int, list[int]]:
    return {
        seed: trip.play(start(request, seed), LAB_POLICIES[policy]().choose)[1] for seed in seeds
    }


def seeds_of(run: Entry) -> range:
    return range(run["seed_start"], run["seed_start"] + run["count"])


def _script(arguments: dict[str, Any], seeds: range) -> Script:
    """Each policy in each world. A trip that two policies share is played once."""
    plans = [plans_of(request_of(arguments), policy, seeds) for policy in LAB_POLICIES]
    script: Script = [Make("env", arguments)]
    for seed, slots in dict.fromkeys((seed, tuple(plan[seed])) for seed in seeds for plan in plans):
        script += [Reset("env", seed), *(Step("env", slot) for slot in slots)]
    return script


@play("case.worlds-*", weight=4)
def play_worlds(session: Session) -> None:
    for run in RUNS:
        session.run(_script(session.complete(run["config"]), seeds_of(run)))


def script_on(network: str | Path) -> Script:
    """The four policies in the 64 worlds of a user's network, on its own request."""
    return _script({"network": load_network(network).data()}, seeds_of(RUNS[0]))

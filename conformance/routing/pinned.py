"""The pinned cases and 64-world runs, played with the reference's own actions."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.checks.findings import Checks, Finding
from flightspec.conformance.checks.script import Make, Reset, Script, Step
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.checks.trace import Event, Frame, Trace
from flightspec.conformance.routing.arguments import SPEC, request_of
from flightspec.conformance.routing.journey import Journey, journeys, same, view
from flightspec.conformance.routing.reward import same_reward
from flightspec.reference.routing import POLICIES, Request, load_network, make_request, play, start

checks: Checks[Journey] = Checks()
Entry = dict[str, Any]
RUNS: list[Entry] = SPEC.file("worlds.json")


def play_cases(stage: Stage) -> None:
    for case in SPEC.cases.values():
        if stage.lacks.isdisjoint(case.get("requires", ())):
            with stage.script() as take:
                env = take.make(**make_request(**case["config"]).arguments())
                env.reset(case["seed"])
                env.step(*case["actions"])


def _followed(journey: Journey, actions: list[int]) -> bool:
    """Whether the episode took these actions, for as long as it lasted."""
    taken, ended = journey.episode.actions, journey.episode.frames[-1].ended
    return taken == actions or (ended and taken == actions[: len(taken)])


def gives_the_case(case: Entry, trace: Trace) -> Iterator[Finding]:
    for journey in (view(episode) for episode in trace.episodes if episode.seed == case["seed"]):
        if journey.request == request_of(case["config"]) and _followed(journey, case["actions"]):
            end, expected = journey.frames[-1], dict(case["expected"])
            rows = [
                frame.info["outcome"]["id"] for frame in journey.frames if frame.info["outcome"]
            ]
            yield same_reward(end.reward, float(expected.pop("reward")), "the reward", end.event)
            yield same(end.info | {"rows": rows}, expected, "", end.event)


@cache
def _plans(request: Request, policy: str, seeds: range) -> dict[int, list[int]]:
    return {seed: play(start(request, seed), POLICIES[policy]().choose)[1] for seed in seeds}


def _seeds(run: Entry) -> range:
    return range(run["seed_start"], run["seed_start"] + run["count"])


def _script(arguments: dict[str, Any], seeds: range) -> Script:
    """Each policy in each world. A trip that two policies share is played once."""
    plans = [_plans(request_of(arguments), policy, seeds) for policy in POLICIES]
    script: Script = [Make("env", arguments)]
    for seed, slots in dict.fromkeys((seed, tuple(plan[seed])) for seed in seeds for plan in plans):
        script += [Reset("env", seed), *(Step("env", slot) for slot in slots)]
    return script


def play_worlds(stage: Stage) -> None:
    for run in RUNS:
        stage.run(_script(stage.complete(run["config"]), _seeds(run)))


def script_on(network: Path) -> Script:
    """The four policies in the 64 worlds of a user's network, on its own request."""
    return _script({"network": load_network(network).data()}, _seeds(RUNS[0]))


def gives_the_run(run: Entry, trace: Trace) -> Iterator[Finding]:
    request, seeds = request_of(run["config"]), _seeds(run)
    played = [j for j in journeys(trace) if j.episode.seed in seeds and j.request == request]
    for policy, pinned in run["results"].items() if len(played) >= len(seeds) else ():
        plans = _plans(request, policy, seeds)
        ends = {
            journey.episode.seed: journey.frames[-1]
            for journey in played
            if _followed(journey, plans[journey.episode.seed or 0])
        }
        if len(ends) == len(seeds):
            yield from _same_results(list(ends.values()), request, pinned, policy, trace.events[-1])


def _same_results(
    ends: list[Frame], request: Request, pinned: Entry, policy: str, event: Event
) -> Iterator[Finding]:
    clocks = [end.info["clock"] for end in ends if end.info["reason"] == "arrived"]
    counts = {
        "arrived": len(clocks),
        "on_time": sum(clock <= request.deadline for clock in clocks),
        "reasons": Counter(end.info["reason"] for end in ends),
    }
    yield same(counts, {name: pinned[name] for name in counts}, "", event, policy)
    mean = np.mean([end.reward for end in ends])  # a float32 if the rewards are
    yield same_reward(mean, float(pinned["mean_reward"]), "the mean reward", event, policy)


for _name, _case in SPEC.cases.items():
    checks.trace(f"case.{_name}")(partial(gives_the_case, _case))
for _run in RUNS:
    checks.trace(f"case.worlds-{_run['name']}")(partial(gives_the_run, _run))

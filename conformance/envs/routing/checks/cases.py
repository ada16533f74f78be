"""Checks of the pinned cases and 64-world runs."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.trace import Event, Trace, Unreadable
from flightspec.conformance.envs.routing.arguments import SPEC, request_of
from flightspec.conformance.envs.routing.checks.draws import draws, hashed_rows
from flightspec.conformance.envs.routing.checks.reward import same_reward
from flightspec.conformance.envs.routing.journey import Journey, Stop, journeys, same, view
from flightspec.conformance.envs.routing.plays.pinned import RUNS, Entry, plans_of, seeds_of
from flightspec.reference.routing import Request

checks: Checks[Journey] = Checks()


def _followed(journey: Journey, actions: list[int]) -> bool:
    """Whether the episode took these actions, for as long as it lasted."""
    frames = [stop.frame for stop in journey.all_stops]
    taken, ended = [frame.action for frame in frames[1:]], frames[-1].ended
    return taken == actions or (ended and taken == actions[: len(taken)])


def _require_its_rows(journey: Journey) -> None:
    """A pinned result is that of the published rows. With others, the hash is what differs."""
    if any(finding.violation for finding in hashed_rows(journey, journey.all_moves)):
        on_a_network = "networks" in journey.features
        raise Unreadable("scenario.network-hash" if on_a_network else "scenario.hash")


def gives_the_case(case: Entry, trace: Trace) -> Iterator[Finding]:
    for journey in (view(episode) for episode in trace.episodes if episode.seed == case["seed"]):
        if journey.request == request_of(case["config"]) and _followed(journey, case["actions"]):
            _require_its_rows(journey)
            end, expected = journey.all_stops[-1], dict(case["expected"])
            end.need("reason", "airport", "clock", "outcome.id")
            rows = [row.id for _, _, row in draws(journey.all_moves)]
            paid = float(expected.pop("reward"))
            yield same(end.info | {"rows": rows}, expected, "", end.event)
            yield same_reward(end.frame.reward, paid, "the reward", end.event)


def gives_the_run(run: Entry, trace: Trace) -> Iterator[Finding]:
    request, seeds = request_of(run["config"]), seeds_of(run)
    played = [j for j in journeys(trace) if j.episode.seed in seeds and j.request == request]
    if len(played) < len(seeds):
        return
    for journey in played:
        _require_its_rows(journey)
        journey.all_stops[-1].need("reason", "clock")
    for policy, pinned in run["results"].items():
        plans = plans_of(request, policy, seeds)
        ends = {
            journey.episode.seed: journey.all_stops[-1]
            for journey in played
            if _followed(journey, plans[journey.episode.seed or 0])
        }
        if len(ends) == len(seeds):
            yield from _same_results(list(ends.values()), request, pinned, policy, trace.events[-1])


def _same_results(
    ends: list[Stop], request: Request, pinned: Entry, policy: str, event: Event
) -> Iterator[Finding]:
    clocks = [end.info["clock"] for end in ends if end.info["reason"] == "arrived"]
    counts = {
        "arrived": len(clocks),
        "on_time": sum(clock <= request.deadline for clock in clocks),
        "reasons": Counter(end.info["reason"] for end in ends),
    }
    yield same(counts, {name: pinned[name] for name in counts}, "", event, policy)
    mean = np.mean([end.frame.reward for end in ends])  # a float32 if the rewards are
    yield same_reward(mean, float(pinned["mean_reward"]), "the mean reward", event, policy)


for _name, _case in SPEC.cases.items():
    checks.trace(f"case.{_name}")(partial(gives_the_case, _case))
for _run in RUNS:
    checks.trace(f"case.worlds-{_run['name']}")(partial(gives_the_run, _run))

"""What a learner reached, for the terminal."""

from collections.abc import Iterator

from flightspec.conformance.envs.routing.recording import low_support_lines
from flightspec.reference.routing import POLICIES, OverBudgetError, Request, expectation
from flightspec.reference.routing.learner import Learned, Training

_BAR_WIDTH = 40


def training_lines(request: Request, training: Training) -> list[str]:
    return [*_curve_lines(training), "", *_chance_lines(request, training)]


def _curve_lines(training: Training) -> Iterator[str]:
    yield "Learning curve\nEpisodes  On time"
    for played, on_time in training.curve:
        yield (f"{played:8,}{on_time:9.1%}  {'#' * round(on_time * _BAR_WIDTH)}".rstrip())
    if not any(on_time for _, on_time in training.curve):
        yield (
            "No trip was on time, so nothing was learned. Try a later deadline or more episodes."
        )


def _chance_lines(request: Request, training: Training) -> Iterator[str]:
    policies = {"learned": Learned(training.weights)}
    deadline = request.network.clock_text(request.destination, request.deadline)
    yield f"Exact chance of reaching {request.destination} by {deadline}"
    yield f"{'Policy':12}Planning pools  Outcome pools"
    for name, policy in (policies | {name: kind() for name, kind in POLICIES.items()}).items():
        try:
            planned = expectation(request, policy.probabilities, planning=True).on_time
            drawn = expectation(request, policy.probabilities).on_time
        except OverBudgetError:
            yield f"{name:12}left out: it takes too long on this network"
        else:
            yield f"{name:12}{planned:14.1%}{drawn:15.1%}"
    yield from low_support_lines(request.network)

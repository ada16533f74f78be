"""`flightspec train`: learn a routing policy."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flightspec.conformance.cli import settings

if TYPE_CHECKING:
    from flightspec.reference.routing import Request
    from flightspec.reference.routing.learner import Training

_BAR_WIDTH = 40


def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the weights.")] = Path(
        "weights.json"
    ),
    network: settings.Network = None,
    set_: settings.Set = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Trips to learn from.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Adam's step size.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same weights.")] = 0,
) -> None:
    """Learn a routing policy by masked REINFORCE, for `compare` and `record` to take."""
    from flightspec.conformance.reports.text import progress_bar, say
    from flightspec.reference.routing import learner, make_request
    from flightspec.reference.routing.learner.reinforce import SETTINGS
    from flightspec.spec import InputError

    if out.suffix.lower() != ".json" or not out.parent.is_dir():
        raise InputError(f"--out must be a .json file in a folder that exists, not {out}.")
    settings.protect_inputs([out], [network])
    request = make_request(**settings.read_settings(set_, network))
    episodes = episodes or SETTINGS["episodes"]
    rate = SETTINGS["learning_rate"] if learning_rate is None else learning_rate
    chosen: dict[str, Any] = {"episodes": episodes, "seed": seed, "learning_rate": rate}
    with progress_bar("Training") as progress:
        training = learner.train(request, **chosen, progress=progress)
    notes = {"config": request.config(), **chosen, "curve": training.curve}
    learner.save_weights(training.weights, out, notes)
    say("\n".join([*_curve_lines(training), "", *_chance_lines(request, training)]))
    say(f"Wrote {out}.")


def _curve_lines(training: "Training") -> Iterator[str]:
    yield ("Learning curve\nEpisodes  On time")
    for played, on_time in training.curve:
        yield (f"{played:8,}{on_time:9.1%}  {'#' * round(on_time * _BAR_WIDTH)}".rstrip())
    if not any(on_time for _, on_time in training.curve):
        yield (
            "No trip was on time, so nothing was learned. Try a later deadline or more episodes."
        )


def _chance_lines(request: "Request", training: "Training") -> Iterator[str]:
    from flightspec.reference.routing import POLICIES, expectation
    from flightspec.reference.routing.learner import Learned

    policies = {"learned": Learned(training.weights)}
    deadline = request.network.clock_text(request.destination, request.deadline)
    yield (f"Exact chance of reaching {request.destination} by {deadline}")
    yield (f"{'Policy':12}Planning pools  Outcome pools")
    for name, policy in (policies | {name: kind() for name, kind in POLICIES.items()}).items():
        planned = expectation(request, policy.probabilities, planning=True).on_time
        drawn = expectation(request, policy.probabilities).on_time
        yield (f"{name:12}{planned:14.1%}{drawn:15.1%}")
    flights = request.network.flights.values()
    if thin := sum(f.pool.low_support or f.planning_pool.low_support for f in flights):
        yield (f"Flights with a low-support pool: {thin:,} of {len(flights):,}.")

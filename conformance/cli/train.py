"""`flightspec train`: learn a routing policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from flightspec.reference.routing import Request
    from flightspec.reference.routing.learner import Training

_BAR_WIDTH = 40


def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the weights.")] = Path(
        "weights.json"
    ),
    network: Annotated[
        str | None, typer.Option(metavar="FILE", help="The network.", show_default="the lab's")
    ] = None,
    deadline: Annotated[int | None, typer.Option(help="In the network's minutes.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Trips to learn from.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Adam's step size.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same weights.")] = 0,
) -> None:
    """Learn a routing policy by masked REINFORCE, for `compare` and `record` to take."""
    from flightspec.reference.routing import make_request
    from flightspec.reference.routing.learner import save_weights
    from flightspec.reference.routing.learner.reinforce import SETTINGS
    from flightspec.spec import InputError

    if out.suffix.lower() != ".json" or not out.parent.is_dir():
        raise InputError(f"--out must be a .json file in a folder that exists, not {out}.")
    if network and out.resolve() == Path(network).resolve():
        raise InputError(f"--out would overwrite the network, {network}.")
    request = make_request(network=network, deadline=deadline)
    episodes = episodes or SETTINGS["episodes"]
    rate = SETTINGS["learning_rate"] if learning_rate is None else learning_rate
    training = _train_with_progress(request, episodes, seed, rate)
    settings = {"episodes": episodes, "seed": seed, "learning_rate": rate}
    save_weights(
        training.weights, out, {"config": request.config(), **settings, "curve": training.curve}
    )
    _report_curve(training)
    _report_chances(request, training)
    print(f"Wrote {out}.")


def _train_with_progress(request: "Request", episodes: int, seed: int, rate: float) -> "Training":
    from rich.console import Console
    from rich.progress import Progress

    from flightspec.reference.routing import learner

    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Training", total=episodes)

        def advance(played: int, on_time: float) -> None:
            bar.update(task, completed=played, description=f"Training, {on_time:4.0%} on time")

        return learner.train(
            request, episodes=episodes, seed=seed, learning_rate=rate, progress=advance
        )


def _report_curve(training: "Training") -> None:
    print("Learning curve\nEpisodes  On time")
    for played, on_time in training.curve:
        print(f"{played:8,}{on_time:9.1%}  {'#' * round(on_time * _BAR_WIDTH)}".rstrip())
    if not any(on_time for _, on_time in training.curve):
        print("No trip was on time, so nothing was learned. Try a later deadline or more episodes.")


def _report_chances(request: "Request", training: "Training") -> None:
    from flightspec.reference.routing import POLICIES, expectation
    from flightspec.reference.routing.learner import Learned

    policies = {"learned": Learned(training.weights)}
    deadline = request.network.clock_text(request.destination, request.deadline)
    print(f"\nExact chance of reaching {request.destination} by {deadline}")
    print(f"{'Policy':12}Planning pools  Outcome pools")
    for name, policy in (policies | {name: kind() for name, kind in POLICIES.items()}).items():
        planned = expectation(request, policy.probabilities, planning=True).on_time
        drawn = expectation(request, policy.probabilities).on_time
        print(f"{name:12}{planned:14.1%}{drawn:15.1%}")
    flights = request.network.flights.values()
    if thin := sum(f.pool.low_support or f.planning_pool.low_support for f in flights):
        print(f"Flights with a low-support pool: {thin:,} of {len(flights):,}.")

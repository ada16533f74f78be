"""`flightspec train`: learn a routing policy."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flightspec.conformance.cli import settings


def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the weights.")] = Path(
        "weights.json"
    ),
    network: settings.Network = None,
    set_: settings.Set = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Trips to learn from.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Adam's step size.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="S", min=0, help="The same seed gives the same weights.")
    ] = 0,
) -> None:
    """Learn a routing policy by masked REINFORCE, for `compare` and `record` to take."""
    from flightspec.conformance.envs.routing.training_report import training_lines
    from flightspec.conformance.output.destinations import protect
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.reference.routing import learner, make_request
    from flightspec.reference.routing.learner.reinforce import SETTINGS
    from flightspec.spec import InputError

    if out.suffix.lower() != ".json":
        raise InputError(f"--out must be a .json file, not {out}.")
    protect([network], reports=[out])
    request = make_request(**settings.read_settings(set_, network))
    episodes = episodes or SETTINGS["episodes"]
    rate = SETTINGS["learning_rate"] if learning_rate is None else learning_rate
    chosen: dict[str, Any] = {"episodes": episodes, "seed": seed, "learning_rate": rate}
    with progress_bar("Training") as progress:
        training = learner.train(request, **chosen, progress=progress)
    notes = {"config": request.config(), **chosen, "curve": training.curve}
    learner.save_weights(training.weights, out, notes)
    say("\n".join(training_lines(request, training)))
    say(f"Wrote {out}.")

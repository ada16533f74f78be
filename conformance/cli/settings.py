"""Options that name an environment's configuration, its worlds and what runs them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from flightspec.conformance.plugins import Plugin

Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="A setting, such as n_range=3,5. May be repeated."
    ),
]
Network = Annotated[
    str | None,
    typer.Option("--network", metavar="FILE", help="A routing network.", show_default="the lab's"),
]
Impl = Annotated[
    str | None,
    typer.Option("--impl", metavar="IMPL", help="Use this, and not the reference."),
]
AlsoImpl = Annotated[str | None, typer.Option("--impl", metavar="IMPL", help="The same as IMPL.")]
Seed = Annotated[
    int | None, typer.Option("--seed", metavar="S", help="The first seed. 42 by default.")
]
Worlds = Annotated[
    int | None, typer.Option("--worlds", metavar="N", help="How many seeds. 64 by default.")
]
Seeds = Annotated[
    str | None,
    typer.Option(
        "--seeds", metavar="FILE", help="Seeds, one a line; or public, the competition's."
    ),
]
POLICY_HELP = (
    "a built-in policy, pkg:Class, routing weights in JSON, a Stable-Baselines3 checkpoint, "
    "or a submission's zip or folder"
)
PUBLIC = "public"
_LISTS = ("itinerary",)
_CLOCKS = ("ready", "deadline", "horizon")


def read_settings(pairs: Iterable[str] | None, network: str | None = None) -> dict[str, Any]:
    from flightspec.spec import InputError

    settings: dict[str, Any] = {"network": network} if network else {}
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        name = name.replace("-", "_")
        if not equals or not name:
            raise InputError(f"--set takes NAME=VALUE, not {pair!r}.")
        if name == "seed":
            raise InputError("A seed is not a setting. Choose worlds with --seed.")
        if name in settings:
            raise InputError(f"{name} is set twice.")
        parts = [part.strip(" '\"") for part in text.strip("[]()").split(",")]
        # 0930 is no count of minutes.
        is_clock = name in _CLOCKS and re.fullmatch(r"0\d{2,3}", text)
        values = parts if is_clock else [_number_or_word(part) for part in parts]
        settings[name] = parts if name in _LISTS else values if len(values) > 1 else values[0]
    if network and any(isinstance(settings.get(name), str) for name in _CLOCKS):
        from flightspec.reference.routing.history.local_times import with_minutes

        return with_minutes(settings)
    return settings


def _number_or_word(text: str) -> Any:
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            continue
    return text


def read_seeds(
    seed: int | None, worlds: int | None, seeds: str | None, plugin: "Plugin"
) -> Sequence[int]:
    from flightspec.conformance.episodes.loop import SEEDS
    from flightspec.conformance.episodes.starts import seed_range
    from flightspec.spec import InputError

    if seeds is not None:
        from flightspec.conformance.grading import seeds as lists

        if (seed, worlds) != (None, None):
            raise InputError("--seeds goes in place of --seed and --worlds, not with them.")
        if re.fullmatch(r"[\d,. -]+", seeds) and not Path(seeds).exists():
            raise InputError("--seeds names a file. For a run of seeds, use --seed and --worlds.")
        if seeds == PUBLIC:
            return plugin.require_competition().public_seeds()
        return lists.read_seeds(Path(seeds))
    return seed_range(
        SEEDS.start if seed is None else seed, len(SEEDS) if worlds is None else worlds
    )


def one_impl(argument: str | None, option: str | None) -> str | None:
    """Where the implementation is the argument, `--impl` names it too, as it does elsewhere."""
    from flightspec.spec import InputError

    if argument is not None and option is not None:
        raise InputError(f"Name one implementation, not both {argument} and {option}.")
    return option if argument is None else argument

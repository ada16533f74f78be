"""Options that several commands share, so that each is spelt, explained and read once.

A dataclass is a set of options that go together. A command takes it as one parameter.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flightspec.conformance.discovery import Use

if TYPE_CHECKING:
    from flightspec.conformance.plugins import Plugin

PUBLIC = "public"
POLICY_HELP = (
    "a built-in policy, pkg:Class, routing weights in JSON, a Stable-Baselines3 checkpoint, "
    "or a submission's zip or folder"
)


@dataclass(frozen=True)
class Group:
    """Commands under one word, as `envs` and `agents` are under `grade`."""

    name: str
    help: str
    commands: Sequence[Callable[..., None]]


@dataclass(frozen=True)
class FromPlugins:
    """Marks the parameter that gets, by name, the plug-ins' options of this use that were given."""

    use: Use


def option(metavar: str, help: str, *flags: str, **more: Any) -> Any:
    """An option with a value. Without `flags`, it has its parameter's name."""
    return typer.Option(*flags, metavar=metavar, help=help, **more)


def switch(flag: str, help: str, *short: str) -> Any:
    """An option without a value."""
    return typer.Option(flag, *short, help=help)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


Spec = Annotated[
    str | None, option("NAME", "flight4d (the default), routing, gymnasium, or a plug-in.")
]
RecordsSpec = Annotated[str | None, option("pkg:PLUGIN", "The records' plug-in, if not installed.")]
Impl = Annotated[str | None, option("IMPL", "Use this, and not the reference.")]
AlsoImpl = Annotated[str | None, option("IMPL", "The same as IMPL.", "--impl")]
Command = Annotated[
    str | None, option("COMMAND", 'A program that speaks the protocol: "node adapter.js".')
]
Timeout = Annotated[float | None, option("SECONDS", "How long one call may take. 10 by default.")]
Precision = Annotated[str, option("NAME", "float64, or float32 for a port that uses it.")]
Arguments = Annotated[
    list[str] | None, option("NAME=VALUE", "A constructor argument. May be repeated.", "--set")
]
ImportPath = Annotated[
    list[Path] | None, option("DIR", "A folder for the import path. May be repeated.")
]
Script = Annotated[Path | None, option("FILE", "Rerun one saved script.")]
Budget = Annotated[
    int | None, option("N", "The steps of the search for rare states. By default, by their cost.")
]
Guide = Annotated[
    str | None,
    option(
        "POLICY", "A policy for the search to branch from, such as file.py:function.", "--policy"
    ),
]
Json = Annotated[Path | None, option("FILE", "Also write the result as JSON.")]
Html = Annotated[Path | None, option("FILE", "Also write a page for a browser.")]
Force = Annotated[
    bool, switch("--force", "Replace a file that is not an earlier output of the same kind.")
]
Sandbox = Annotated[
    Any,
    option(
        "MODE",
        "auto or require: submissions and checkpoints run in the sandbox, or not at all. "
        "off: trust their code with your rights.",
        parser=str,
    ),
]
Trusted = Annotated[dict[str, list[str]], FromPlugins("records")]


@dataclass(frozen=True)
class Settings:
    """The configuration to play under: `--set`, and the plug-ins' options that are settings."""

    options: Annotated[dict[str, str], FromPlugins("setting")]
    set_: Annotated[
        list[str] | None,
        option("NAME=VALUE", "A setting, such as n_range=3,5. May be repeated.", "--set"),
    ] = None

    @property
    def files(self) -> dict[str, Path]:
        """The options that name a file, by name."""
        is_file = os.path.isfile  # unlike Path's, it takes text too long for a name
        return {name: Path(text) for name, text in self.options.items() if is_file(text)}

    def read(self, spec: str | None, **clues: Any) -> tuple["Plugin", dict[str, Any]]:
        """The plug-in that is meant, and the configuration. `clues` are `choose_plugin`'s."""
        from flightspec.conformance.core.candidates.arguments import read_pairs, read_value
        from flightspec.conformance.plugins.choice import choose_plugin
        from flightspec.spec import InputError

        typed = read_pairs(self.set_)
        if "seed" in typed:
            raise InputError("A seed is not a setting. Choose worlds with --seed.")
        for name in typed.keys() & self.options:
            raise InputError(f"{name} is set twice.")
        config = self.options | {name: read_value(text) for name, text in typed.items()}
        plugin = choose_plugin(spec, settings=config, **clues)
        return plugin, plugin.require_task().read_typed(config, typed)


@dataclass(frozen=True)
class Worlds:
    """The seeds to play."""

    seed: Annotated[int | None, option("S", "The first seed. 42 by default.")] = None
    worlds: Annotated[int | None, option("N", "How many seeds. 64 by default.")] = None
    seeds: Annotated[
        str | None, option("FILE", "Seeds, one a line; or public, the competition's.")
    ] = None

    @property
    def given(self) -> bool:
        return self != Worlds()

    def read(self, plugin: "Plugin") -> Sequence[int]:
        from flightspec.conformance.episodes.loop import SEEDS
        from flightspec.conformance.episodes.starts import seed_range
        from flightspec.spec import InputError

        if self.seeds is None:
            first = SEEDS.start if self.seed is None else self.seed
            return seed_range(first, len(SEEDS) if self.worlds is None else self.worlds)
        if (self.seed, self.worlds) != (None, None):
            raise InputError("--seeds goes in place of --seed and --worlds, not with them.")
        if re.fullmatch(r"[\d,. -]+", self.seeds) and not Path(self.seeds).exists():
            raise InputError("--seeds names a file. For a run of seeds, use --seed and --worlds.")
        if self.seeds == PUBLIC:
            return plugin.require_competition().public_seeds()
        from flightspec.conformance.grading.instructor_files import read_seeds

        return read_seeds(Path(self.seeds))


def one_impl(argument: str | None, option: str | None) -> str | None:
    """The implementation, which the argument or `--impl` names."""
    from flightspec.spec import InputError

    if argument is not None and option is not None:
        raise InputError(f"Name one implementation, not both {argument} and {option}.")
    return option if argument is None else argument

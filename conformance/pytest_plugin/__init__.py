"""The pytest plugin. It loads in every pytest run on the machine, so it only adds options."""

from pathlib import Path
from typing import Any

import pytest

from flightspec.conformance.discovery import find_options, options_for, plugin_modules

SUITE = "conformance"
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_OURS: dict[str, dict[str, Any]] = {
    "--impl": {
        "action": "append",
        "help": "pkg.Class, file.py:Class, a factory, module:GymId-v0 or a pattern of ids",
    },
    "--impl-exclude": {"metavar": "NAME", "action": "append", "help": "leave out this environment"},
    "--impl-invariants": {"metavar": "FILE", "action": "append", "help": "rules of your own"},
    "--impl-cmd": {"metavar": "COMMAND", "help": "a program that speaks the protocol"},
    "--impl-spec": {"metavar": "NAME", "help": "flight4d (the default), routing, gymnasium, ..."},
    "--impl-set": {"metavar": "NAME=VALUE", "action": "append", "help": "a constructor argument"},
    "--impl-level": {"metavar": "NAME", "help": "interface, documented or exact (the default)"},
    "--impl-topic": {"metavar": "NAME", "action": "append", "help": "only this topic"},
    "--impl-known-failures": {"metavar": "FILE", "type": Path, "help": "rules that may fail"},
    "--impl-thorough": _SWITCH | {"help": "search for longer"},
    "--impl-seed": {"metavar": "N", "type": int, "help": "repeat a search"},
    "--impl-budget": {"metavar": "N", "type": int, "help": "the steps of the search"},
    "--impl-policy": {"metavar": "POLICY", "help": "a policy for the search to branch from"},
    "--impl-behaviour": _SWITCH | {"help": "only behaviour decides"},
    "--impl-precision": {"metavar": "NAME", "help": "float64 (the default) or float32"},
    "--impl-timeout": {"metavar": "SECONDS", "type": float, "help": "how long a call may take"},
    "--impl-json": {"metavar": "FILE", "type": Path, "help": "also write the result as JSON"},
    "--impl-html": {"metavar": "FILE", "type": Path, "help": "also write a page for a browser"},
    "--impl-force": _SWITCH | {"help": "replace any file with those"},
}
PLUGIN_OPTIONS = {
    flag: option
    for option in options_for("check", find_options(plugin_modules())).values()
    if (flag := f"--impl-{option.flag}") not in _OURS
}
OPTIONS = _OURS | {
    flag: {"metavar": option.metavar, "help": option.check.replace("%", "%%")}
    for flag, option in PLUGIN_OPTIONS.items()
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("flightspec", "the flightspec conformance suite")
    for option, settings in OPTIONS.items():
        group.addoption(option, **settings)


def pytest_configure(config: pytest.Config) -> None:
    """Put the suite in place of the argument `conformance`, unless that is the user's own.

    Options in `addopts` are standing settings, and never take the user's own tests out of a run.
    """
    asked = any(config.getoption(option) is not None for option in OPTIONS)
    named = [arg for arg in config.args if _names_suite(arg, config.invocation_params.dir, asked)]
    typed = asked and any(str(arg).startswith("--impl") for arg in config.invocation_params.args)
    if named or typed or (config.option.impl, config.option.impl_cmd) != (None, None):
        from flightspec.conformance.pytest_plugin.suite import Suite

        keep = not typed or config.args_source is pytest.Config.ArgsSource.ARGS
        config.args[:] = [arg for arg in config.args if keep and arg not in named]
        config.pluginmanager.register(Suite(config), "flightspec-suite")


def _names_suite(argument: str, folder: Path, asked: bool) -> bool:
    if Path(argument) != Path(SUITE):
        return False
    path = folder / SUITE
    return asked or not path.exists() or (path / "pytest_plugin" / "suite.py").exists()

"""Find plug-ins: those installed, by their entry points, and those that a user names."""

import graphlib
import importlib
import tomllib
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, reduce
from importlib.metadata import EntryPoint
from pathlib import Path
from types import FrameType
from typing import Any

from flightspec.conformance.core.candidates.candidate import CodeName, parse_code_name
from flightspec.conformance.core.candidates.worker.targets import import_file
from flightspec.conformance.discovery import (
    Option,
    find_options,
    import_from_current_folder,
    installed_plugins,
    plugin_modules,
)
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.spec import NAMES, ROOT, InputError, Spec, schema
from flightspec.spec.support.validation import schema_problem

_named_directly: dict[str, tuple[str, Plugin]] = {}
"""The plug-ins that are not installed, with what the user called each, by their specs' names."""


class BrokenPlugin(InputError):
    """A plug-in does not load, or its own code raised."""


def load_plugin(spec: str) -> Plugin:
    """The plug-in that a user asks for: `spec` is its name, or `pkg:PLUGIN` or `file.py:PLUGIN`.

    From then on, this process knows it by its name too.
    """
    if not isinstance(spec, str):
        raise InputError(
            f"A spec is given by name, as 'NAME' or 'pkg:PLUGIN', not as {spec!r:.60}."
        )
    if ":" not in spec:
        return get_plugin(spec)
    name = parse_code_name(spec)
    plugin = _load(spec, name.module, lambda: _import(name))
    if (ROOT / plugin.name / "about.toml").exists() and plugin is not get_plugin(plugin.name):
        raise BrokenPlugin(f"The plug-in {spec} calls its spec {plugin.name}, as one of ours is.")
    _named_directly[plugin.name] = spec, plugin
    return plugin


def get_plugin(name: str) -> Plugin:
    """The plug-in of this name. Names in files come here, so that no file can choose our code."""
    if name in _named_directly:
        return _named_directly[name][1]
    if name not in installed_plugins():
        raise InputError(
            f"There is no spec {name!r:.60}. Choose from {', '.join(plugin_names())}, "
            "or name a plug-in with --spec pkg:PLUGIN."
        )
    return _installed(name)


def plugin_names() -> list[str]:
    """The names of the plug-ins that this process knows. Those that we ship come first."""
    names = dict.fromkeys([*installed_plugins(), *_named_directly])
    return sorted(names, key=lambda name: name not in NAMES)


def working_plugins() -> Iterator[Plugin]:
    """Every plug-in that loads. A broken one is reported only to whoever asks for it."""
    for name in plugin_names():
        with suppress(BrokenPlugin):
            yield get_plugin(name)


def known_options() -> list[Option]:
    """The options of the plug-ins that this process knows."""
    return find_options(plugin_modules(map(source_of, plugin_names())))


def source_of(name: str) -> str:
    """What `--spec` must say for another process to find this plug-in."""
    return _named_directly[name][0] if name in _named_directly else name


def blame_plugin(error: Exception) -> BrokenPlugin | None:
    """One message for an exception that passed through a stranger's plug-in, if this one did."""
    labels = {_package(e.module): _label(e) for e in installed_plugins().values()}
    labels |= {_package(parse_code_name(spec).module): spec for spec, _ in _named_directly.values()}
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (package := _package_of(frame)) in labels and package != "flightspec":
            return BrokenPlugin(f"The plug-in {labels[package]} {_describe(error, package)}")
    return None


@contextmanager
def blaming_plugins() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError) and (broken := blame_plugin(error)):
            raise broken from error
        raise


@cache
def _installed(name: str) -> Plugin:
    entry = installed_plugins()[name]
    label = _label(entry)
    plugin = _load(label, entry.module, entry.load)
    if plugin.name != name:
        raise BrokenPlugin(f"The plug-in {label} calls its spec {plugin.name}. Use one name.")
    return plugin


def _load(label: str, module: str, find: Callable[[], Any]) -> Plugin:
    try:
        plugin: Plugin = find()
        problem = _find_problem(plugin)
    except (Exception, SystemExit) as error:
        problem = _describe(error, _package(module))
    if problem:
        raise BrokenPlugin(f"The plug-in {label} cannot be used: it {problem}")
    return plugin


def _import(name: CodeName) -> Any:
    import_from_current_folder()
    is_file = name.module.endswith(".py")
    module = _import_file(Path(name.module)) if is_file else importlib.import_module(name.module)
    return reduce(getattr, name.attribute.split("."), module)


_import_file = cache(import_file)


def _label(entry: EntryPoint) -> str:
    return f"{entry.name} ({entry.value})"


def _package(module: str) -> str:
    return Path(module).stem if module.endswith(".py") else module.partition(".")[0]


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _describe(error: BaseException, package: str) -> str:
    """The exception, and its innermost place in the plug-in's own package."""
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _package_of(frame) == package
    ]
    return f"raised {type(error).__name__}: {error}{places[-1] if places else ''}"


def _find_problem(plugin: Any) -> str | None:
    """What is wrong with `plugin`, as the end of a sentence, if anything is."""
    if not isinstance(plugin, Plugin):
        return f"is a {type(plugin).__name__}, not a flightspec.conformance.plugins.Plugin."
    if not plugin.spec.is_shipped and (problem := next(_file_problems(plugin.spec), None)):
        return problem  # the project's own tests read the shipped files
    return next(_rule_problems(plugin), None)


def _file_problems(spec: Spec) -> Iterator[str]:
    for kind, form in schema("spec-files")["$defs"].items():
        for path in sorted(spec.folder.glob("rules/*.toml" if kind == "rules" else f"{kind}.toml")):
            try:
                data = spec.file(str(path))
            except tomllib.TOMLDecodeError as error:
                yield f"has a file that is not TOML, {path}: {error}."
            else:
                if problem := schema_problem(data, form):
                    yield f"has a mistake in {path}: {problem}."


def _rule_problems(plugin: Plugin) -> Iterator[str]:
    rules, checked = plugin.spec.rules, {"api.loads", *plugin.all_checks.names}
    for rule in rules.values():
        if rule.name not in checked and not rule.withheld:
            yield f"has no check for the rule {rule.name}."
        for need in set(rule.needs) - rules.keys() - plugin.spec.advice.keys():
            yield f"says that {rule.id} needs {need}, which is no rule."
    for name in sorted(
        plugin.checks.names - {rule.name for rule in (rules | plugin.spec.advice).values()}
    ):
        yield f"has a check for {name}, which is no rule of its spec."
    try:
        graphlib.TopologicalSorter({rule.id: rule.needs for rule in rules.values()}).prepare()
    except graphlib.CycleError as error:
        yield f"has rules that need each other: {', '.join(error.args[1])}."

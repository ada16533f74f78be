"""The one way to settle which spec is meant."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from flightspec.conformance.core.candidates.candidate import require_name
from flightspec.conformance.episodes.task import Env, Task
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import get_plugin, load_plugin, working_plugins
from flightspec.spec import NAMES
from flightspec.spec.support.words import did_you_mean

GENERAL_SPEC = "gymnasium"
"""The spec that suits any environment."""


def choose_plugin(
    spec: str | None = None,
    *,
    settings: Collection[str] = (),
    policies: Sequence[str] = (),
    format: str | None = None,
    info_keys: Collection[str] = (),
    env: Env | None = None,
) -> Plugin:
    """The plug-in that `spec` names. Failing that, the one that fits most clues, or the default.

    The clues are the names of `settings`, `policies` and a file `format` that the user gave, the
    keys of an `info` dict, and the settings that a live `env` shows.
    """
    if spec is not None:
        return load_plugin(spec)

    def fit(plugin: Plugin) -> float:
        task, arguments = plugin.task, {*plugin.spec.parameters, *plugin.optional_arguments}
        arguments.update(plugin.option_plays, task.settings if task else ())
        count: float = len(arguments & set(settings)) + (format in plugin.writers)
        count += len(plugin.spec.info_schema["properties"].keys() & set(info_keys))
        if task:
            count += sum(map(task.knows_policy, policies))
            count += sum(bool(did_you_mean(name.lower(), task.policies)) for name in policies) / 10
            count += 0 if env is None else len(task.settings_of(env))
        return count

    if settings or policies or format or info_keys or env is not None:
        return max(working_plugins(), key=fit)
    return get_plugin(next(iter(NAMES), GENERAL_SPEC))  # a handout may have no engine's spec


def make_task(
    spec: str | None = None,
    config: Mapping[str, Any] | None = None,
    policies: Sequence[str] = (),
    format: str | None = None,
) -> Task:
    """The task with this `config`, of the spec that `choose_plugin` settles on."""
    policies = [require_name(policy) for policy in policies]
    plugin = choose_plugin(spec, settings=config or (), policies=policies, format=format)
    return plugin.require_task()(config or {})


def task_kind(name: str) -> type[Task]:
    """The class of tasks of the spec that a file names."""
    return get_plugin(name).require_task()

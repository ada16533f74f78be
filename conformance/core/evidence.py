"""Put a violation into the words of the episode in which it happened."""

from itertools import groupby
from typing import Any

from flightspec.conformance.core.compared import Compared, Output
from flightspec.conformance.core.digests import checksum
from flightspec.conformance.core.findings import Place, Violation
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.script import SAMPLED, Make, Reset, Step
from flightspec.conformance.core.trace import Episode, Event, frame_of
from flightspec.conformance.core.verdicts import Evidence
from flightspec.spec.support.words import counted

MOST_EARLIER = 4


def describe(violation: Violation) -> Evidence:
    """The evidence of a violation: its place, its episode so far and its script."""
    place = violation.place or _place_of(violation.event)
    defaults = violation.event.trace.model.configure({})
    return Evidence(
        message=violation.message,
        place=", ".join(filter(None, [place.words, violation.subject])),
        expected=violation.expected,
        actual=violation.actual,
        details=violation.details.rstrip(),
        config={
            name: value.get("name", "{...}") if isinstance(value, dict) else value
            for name, value in place.kwargs.items()
            if (tuple(value) if isinstance(value, list) else value) != defaults.get(name)
        },
        seed=place.seed,
        step=place.step,
        actions=place.actions,
        earlier=place.earlier,
        script=place.script,
        checksums=[checksum(frame.observation) for frame in place.frames],
        states=[frame.state for frame in place.frames],
        infos=[frame.info for frame in place.frames],
        focus=violation.focus,
        error=violation.error,
        discrepancy=violation.discrepancy,
        cause=violation.cause,
        compared=violation.compared or Compared(Output.of(violation.event)),
    )


def _place_of(event: Event) -> Place:
    script, episode = event.trace.script[: event.index + 1], event.episode
    unanswered = frame_of(event) is None
    if episode is None or (isinstance(event.call, Reset) and unanswered):
        made = [call for call in script if isinstance(call, Make) and call.on == event.call.on]
        words = f"seed {event.call.seed}" if isinstance(event.call, Reset) else ""
        return Place(script, words, made[-1].kwargs if made else {})

    frames = episode.frames[: event.step + 1]
    actions = [frame.action for frame in frames[1:]]
    if isinstance(event.call, Step) and unanswered:
        actions.append(event.call.action)
    words = ", ".join(
        [
            _start(episode),
            *_earlier(episode),
            *(f"after {name}{tuple(args)}" for name, *args in episode.settings[-1:]),
            f"step {len(actions)}" if actions else "at reset",
        ]
    )
    seed, named = episode.lineage[0].seed, name_actions(actions, event.trace.model)
    if event.error and isinstance(event.call, Step) and event.call.form == SAMPLED:
        named += _type_of_actions(episode)
    kwargs, earlier = episode.instance.kwargs, _earlier_episodes(episode, event.trace.model)
    return Place(script, words, kwargs, seed, len(actions), named, frames, earlier)


def _type_of_actions(episode: Episode) -> str:
    """What a printed action does not show, and an exception may depend on."""
    space = episode.instance.space("action_space")
    if space.get("type") == "Discrete":
        return f" (each as np.{space.get('dtype', 'int64')})"
    return (
        f" (each as an array of {space['dtype']})"
        if space.get("shape") and "dtype" in space
        else ""
    )


def _earlier_episodes(episode: Episode, model: EnvModel) -> str:
    """The resets and actions that came before an episode on its instance, if they are few."""
    before = episode.instance.episodes[: episode.instance.episodes.index(episode)]
    if len(before) > MOST_EARLIER:
        return f"{len(before):,} episodes, which the rerun plays"
    resets = ("reset()" if each.seed is None else f"reset(seed={each.seed})" for each in before)
    actions = (name_actions(each.actions, model) for each in before)
    return "; ".join(", ".join(filter(None, pair)) for pair in zip(resets, actions, strict=True))


def name_actions(actions: list[Any], model: EnvModel) -> str:
    """The actions by name, with runs counted: `left, idle x10`."""
    runs = [(model.name_action(action), len(list(run))) for action, run in groupby(actions)]
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in runs)


def _earlier(episode: Episode) -> list[str]:
    """What the instance played before this seed, which a shrunk script keeps only if it matters."""
    count, past = 0, episode.lineage[0].previous
    while past:
        count, past = count + 1, past.previous
    return [f"after {counted(count, 'earlier episode')}"] if count else []


def _start(episode: Episode) -> str:
    if episode.options:
        return f"a given {' and '.join(episode.options)}"
    seed, unseeded = episode.lineage[0].seed, len(episode.lineage) - 1
    if seed is None:
        return "no seed"
    if unseeded:
        return f"seed {seed} and {counted(unseeded, 'unseeded reset')}"
    return f"seed {seed}"

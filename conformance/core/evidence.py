"""Put a violation into the words of the episode in which it happened."""

from itertools import groupby
from typing import Any

from flightspec.conformance.core.findings import Violation
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.core.trace import Episode, Event, frame_of
from flightspec.conformance.core.verdicts import Evidence
from flightspec.spec.support.words import counted


def describe(violation: Violation) -> Evidence:
    """The evidence of a violation: its place, its episode so far and its script."""
    event = violation.event
    model, script = event.trace.model, event.trace.script[: event.index + 1]
    unanswered = frame_of(event) is None
    episode = None if isinstance(event.call, Reset) and unanswered else event.episode
    frames = episode.frames[: event.step + 1] if episode else []
    actions = [frame.action for frame in frames if frame.action is not None]
    if isinstance(event.call, Step) and unanswered:
        actions.append(event.call.action)

    place = [_start(episode, event), violation.subject]
    if episode:
        settings = [f"after {name}{tuple(args)}" for name, *args in episode.settings[-1:]]
        place[1:1] = [
            *_earlier(episode),
            *settings,
            f"step {len(actions)}" if actions else "at reset",
        ]
    made = [c for c in script if isinstance(c, Make) and c.on == event.call.on]
    kwargs = episode.instance.kwargs if episode else made[-1].kwargs if made else {}
    defaults = model.configure({})
    return Evidence(
        message=violation.message,
        place=", ".join(filter(None, place)),
        expected=violation.expected,
        actual=violation.actual,
        details=violation.details.rstrip(),
        config={
            name: value.get("name", "{...}") if isinstance(value, dict) else value
            for name, value in kwargs.items()
            if (tuple(value) if isinstance(value, list) else value) != defaults.get(name)
        },
        seed=episode.lineage[0].seed if episode else None,
        step=len(actions) if episode else None,
        actions=name_actions(actions, model),
        script=script,
        states=[frame.state for frame in frames],
        infos=[frame.info for frame in frames],
        focus=violation.focus,
        error=violation.error,
    )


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


def _start(episode: Episode | None, event: Event) -> str:
    if episode is None:
        return f"seed {event.call.seed}" if isinstance(event.call, Reset) else ""
    if episode.options:
        return f"a given {' and '.join(episode.options)}"
    seed, unseeded = episode.lineage[0].seed, len(episode.lineage) - 1
    if seed is None:
        return "no seed"
    if unseeded:
        return f"seed {seed} and {counted(unseeded, 'unseeded reset')}"
    return f"seed {seed}"

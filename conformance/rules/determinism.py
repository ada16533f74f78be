"""Common checks of twins: two episodes with the same start and actions, which must be identical.

Whatever else differs between the two says which rule a mismatch breaks.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from flightspec.conformance.core.compare import Difference, first_difference, show_apart
from flightspec.conformance.core.findings import (
    Checks,
    Finding,
    Violation,
    cached_on_argument,
    require,
    unless,
)
from flightspec.conformance.core.script import Reset, Step
from flightspec.conformance.core.trace import Episode, Frame, Trace
from flightspec.conformance.rules.api import raised_nothing

checks: Checks[Any] = Checks()
DISTINCT_SEEDS = 2**31  # above this, two seeds may name one world

THE_TWIN = {
    "api.same-in-any-process": "in another process",
    "surface.defaults": "with the published defaults spelt out",
    "api.action-types": "with plain ints",
    "mask.read-only": "when action_masks() was not called as often",
    "api.isolated": "when no other instance was in use",
    "api.reset-forgets": "on a new instance",
    "api.unseeded-resets": "after the same seed and resets",
    "api.seed-zero": "the first time",
    "api.deterministic": "the first time",
}


def frame_difference(mine: Frame, twin: Frame, info_keys: Sequence[str]) -> Difference | None:
    """Where two frames first differ. Extra info keys are left out: one may hold the time of day."""
    parts: list[tuple[Any, Any, str]] = [(mine.state, twin.state, "state")]
    if mine.mask is not None and twin.mask is not None:
        parts.append((mine.mask, twin.mask, "mask"))
    parts += [(mine.info.get(key), twin.info.get(key), f"info[{key!r}]") for key in info_keys]
    parts += [
        (mine.terminated, twin.terminated, "terminated"),
        (mine.truncated, twin.truncated, "truncated"),
        (mine.observation, twin.observation, "observation"),
        (mine.reward, twin.reward, "reward"),
    ]
    return next(filter(None, (first_difference(*part) for part in parts)), None)


def info_keys(trace: Trace) -> list[str]:
    return list(trace.model.spec.info_schema["properties"])


def start_of(episode: Episode) -> str | None:
    """The calls that decide how an episode begins; None if no seed has been given."""
    if episode.lineage[0].seed is None:
        return None
    earlier = [(past.settings, past.actions) for past in episode.lineage[:-1]]
    return repr((episode.lineage[0].seed, earlier, episode.settings, episode.refusals))


def pairs_with_one_start(trace: Trace) -> Iterator[tuple[Episode, Episode]]:
    """Each episode with the first that began the same way."""
    earlier: dict[str, list[Episode]] = defaultdict(list)
    for episode in trace.episodes:
        if start := start_of(episode):
            first = next((e for e in earlier[start] if e.config == episode.config), None)
            if first is None:
                earlier[start].append(episode)
            else:
                yield first, episode


def _rule_for(trace: Trace, first: Episode, second: Episode) -> str:
    both = (first, second)
    if first.instance.process != second.instance.process:
        return "api.same-in-any-process"
    if first.instance.kwargs.keys() != second.instance.kwargs.keys():
        return "surface.defaults"
    calls = [[f.event.call for past in e.lineage for f in past.frames] for e in both]
    if any(isinstance(call, Step) and call.form != "int" for call in calls[0] + calls[1]):
        return "api.action-types"
    if not all(c.ask_mask for c in calls[0] + calls[1] if isinstance(c, Reset | Step)):
        return "mask.read-only"
    if any(event.episode in both for event in trace.invocations("action_masks")):
        return "mask.read-only"
    if any(_was_interrupted(trace, episode) for episode in both):
        return "api.isolated"
    if any(episode.lineage[0].previous for episode in both):
        return "api.reset-forgets"
    if second.seed is None:
        return "api.unseeded-resets"
    return "api.seed-zero" if second.seed == 0 else "api.deterministic"


def _was_interrupted(trace: Trace, episode: Episode) -> bool:
    made = episode.instance.made
    span = trace.events[made.index : episode.frames[-1].event.index]
    return any(event.call.on != made.call.on for event in span)


@cached_on_argument
def _compare_twins(trace: Trace) -> list[tuple[str, Finding]]:
    findings, keys = [], info_keys(trace)
    for first, second in pairs_with_one_start(trace):
        rule, finding = _rule_for(trace, first, second), Finding()
        for twin, mine in zip(first.frames, second.frames, strict=False):
            if twin.action != mine.action:
                break
            if difference := frame_difference(mine, twin, keys):
                now, then = show_apart(difference.actual, difference.expected)
                message = f"{difference.field} is {now}, but was {then} {THE_TWIN[rule]}"
                finding = Finding(1, replace(Violation.of(mine.event, difference), message=message))
                break
        findings.append((rule, finding))
    return findings


def twins_agree(rule: str, trace: Trace) -> Iterator[Finding]:
    return (finding for name, finding in _compare_twins(trace) if name == rule)


@checks.trace("api.action-types")
def action_types(trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Step) and event.call.form != "int":
            yield raised_nothing(event)
    yield from twins_agree("api.action-types", trace)


@checks.trace("mask.read-only")
def asking_changes_nothing(trace: Trace) -> Iterator[Finding]:
    for event in trace.invocations("action_masks"):
        before = event.episode.frames[event.step].mask if event.episode else None
        if before is not None:
            yield raised_nothing(event)
            yield unless(first_difference(event.value, before, "asked again, the mask"), event)
    yield from twins_agree("mask.read-only", trace)


@checks.trace("api.resets-differ")
def resets_differ(trace: Trace) -> Iterator[Finding]:
    keys = info_keys(trace)
    for instance in trace.made:
        for before, after in pairwise(instance.episodes):
            seeds = (before.seed, after.seed)
            distinct = None not in seeds and len({(s or 0) % DISTINCT_SEEDS for s in seeds}) == 2
            if distinct or after.seed is None:
                differs = frame_difference(after.frames[0], before.frames[0], keys)
                message = f"reset(seed={after.seed}) began just as reset(seed={before.seed}) had"
                yield require(differs, after.frames[0].event, message)


for _rule in [rule for rule in THE_TWIN if rule not in checks.of_traces]:
    checks.trace(_rule)(partial(twins_agree, _rule))

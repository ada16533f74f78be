"""Common checks of twins: two episodes with the same start and actions, which must be identical.

Whatever else differs between the two says which rule a mismatch breaks.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, takewhile
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.candidates.transition import read_transition
from flightspec.conformance.core.comparer import Mismatch, exactly, in_step
from flightspec.conformance.core.differences import first_difference, show_apart
from flightspec.conformance.core.findings import (
    Checks,
    Finding,
    Violation,
    cached_on_argument,
    require,
    unless,
)
from flightspec.conformance.core.script import Get, Invoke, Reset, Step
from flightspec.conformance.core.trace import Episode, Event, Frame, Instance, Trace

checks: Checks[Any] = Checks()
DISTURBANCES = {"overwrite_returned": "api.caller-writes", "play_copy": "api.copies"}
"""Probes that must leave an episode as it was, each with the rule that says so."""
OF_RESETS = ("api.seed-zero", "api.unseeded-resets")
"""The rules for which two equal resets are evidence. The others need equal steps."""
DISTINCT_SEEDS = 2**31  # above this, two seeds may name one world

THE_TWIN = {
    "api.same-in-any-process": "in another process",
    "surface.defaults": "with the published defaults spelt out",
    "api.action-types": "with plain ints",
    "api.caller-writes": "when the caller had not written into what was returned",
    "api.copies": "when no copy of it had been played",
    "mask.read-only": "when action_masks() was not called as often",
    "api.isolated": "when no other instance was in use",
    "api.reset-forgets": "on a new instance",
    "api.unseeded-resets": "after the same seed and resets",
    "api.seed-zero": "the first time",
    "api.deterministic": "the first time",
}


def start_of(episode: Episode) -> str | None:
    """The calls that decide how an episode begins; None if no seed has been given."""
    if episode.lineage[0].seed is None:
        return None
    earlier = [(p.settings, p.options, p.actions, p.cut_by) for p in episode.lineage[:-1]]
    return repr(
        (episode.lineage[0].seed, earlier, episode.settings, episode.refusals, episode.options)
    )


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
    disturbed, interrupted_at = _disturbances(trace)
    if first.instance.process != second.instance.process:
        return "api.same-in-any-process"
    if first.instance.kwargs.keys() != second.instance.kwargs.keys():
        return "surface.defaults"
    calls = [f.event.call for e in both for past in e.lineage for f in past.frames]
    if any(isinstance(call, Step) and not call.is_usual for call in calls):
        return "api.action-types"
    if not all(call.ask_mask for call in calls if isinstance(call, Reset | Step)):
        return "mask.read-only"
    if rules := [disturbed[past] for e in both for past in e.lineage if past in disturbed]:
        return rules[0]
    if any(interrupted_at.get(e.instance, math.inf) < e.frames[-1].event.index for e in both):
        return "api.isolated"
    if any(episode.lineage[0].previous for episode in both):
        return "api.reset-forgets"
    if second.seed is None:
        return "api.unseeded-resets"
    return "api.seed-zero" if second.seed == 0 else "api.deterministic"


@cached_on_argument
def _disturbances(trace: Trace) -> tuple[dict[Episode, str], dict[Instance, int]]:
    """The rule for each episode with extra calls in it, and when each instance lost its turn."""
    disturbed = {}
    for event in trace.events:
        call = event.call
        if event.episode and isinstance(call, Invoke) and call.method == "action_masks":
            disturbed[event.episode] = "mask.read-only"
        elif event.episode and isinstance(call, Get) and call.probe in DISTURBANCES:
            disturbed[event.episode] = DISTURBANCES[call.probe]
    interrupted_at = {}
    for instance in trace.made:
        later = islice(trace.events, instance.made.index, None)
        if other := next((e for e in later if e.call.on != instance.made.call.on), None):
            interrupted_at[instance] = other.index
    return disturbed, interrupted_at


@cached_on_argument
def _compare_twins(trace: Trace) -> list[tuple[str, Finding]]:
    findings, comparer = [], exactly(trace)
    for first, second in pairs_with_one_start(trace):
        rule = _rule_for(trace, first, second)
        if found := comparer.episodes(second.frames, first.frames):
            both_used = rule == "api.reset-forgets" and first.previous is not None
            finding = differs(found, "the first time" if both_used else THE_TWIN[rule])
        else:
            stepped = len(list(in_step(second.frames[:2], first.frames))) == 2
            finding = Finding(int(stepped or rule in OF_RESETS))
        if rule in DISTURBANCES.values() and not finding.violation and first.cut_by is None:
            calls = (event for event in trace.events if event.episode is second and event.error)
            failed = next((event for event in calls if isinstance(event.call, Reset | Step)), None)
            finding = raised_nothing(failed) if failed else finding
        findings.append((rule, finding))
    return findings


def differs(found: Mismatch, when: str) -> Finding:
    """The finding that a frame differs from its twin. `when` says how the twin was played."""
    now, then = show_apart(found.difference.actual, found.difference.expected)
    message = f"{found.difference.field} is {now}, but was {then} {when}"
    return Finding(1, Violation.of_mismatch(found, message))


def twins_agree(rule: str, trace: Trace) -> Iterator[Finding]:
    return (finding for name, finding in _compare_twins(trace) if name == rule)


@checks.trace("api.action-types")
def action_types(trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Step) and not event.call.is_usual:
            yield raised_nothing(event).uncounted()
    yield from twins_agree("api.action-types", trace)


@checks.trace("api.copies")
def copies_carry_on(trace: Trace) -> Iterator[Finding]:
    """The source takes the copy's actions after it, and is compared with it and with a twin."""
    for event in trace.probes("play_copy"):
        assert isinstance(event.call, Get)
        how, actions = event.call.args
        if event.episode is None or event.episode.frames[event.step].ended:
            continue  # only a shrunk script copies outside an episode, where no step is defined
        yield raised_nothing(event, who=f"making and playing a {how}").uncounted()
        if isinstance(event.value, list) and event.value:
            yield _compare_copy(how, actions, event, event.episode)
    yield from (finding.uncounted() for finding in twins_agree("api.copies", trace))


def _compare_copy(how: str, actions: list[int], event: Event, episode: Episode) -> Finding:
    *steps, reset = event.value
    frames = episode.frames[event.step + 1 :]
    taken = zip(steps, actions, frames, strict=False)
    pairs = [(step, frame) for step, _, frame in takewhile(lambda t: t[1] == t[2].action, taken)]
    after = [e for e in episode.instance.episodes if e.previous is episode and e.seed is None]
    if after and len(pairs) == len(steps) == len(frames) and after[0].options is None:
        pairs.append((reset, after[0].frames[0]))
    comparer = exactly(event.trace).only("observation", "info", "reward", "terminated", "truncated")
    for returned, frame in pairs:
        stepped = frame.action is not None
        copied = read_transition({"value": returned}, stepped, any_reward=True)
        source = read_transition(frame.event.reply, stepped, any_reward=True)
        if copied and source:  # both as they were returned, with no slip put right
            seen = [Frame(frame.event, frame.action, None, *each) for each in (copied, source)]
            if found := comparer.frames(*seen):
                difference = found.difference
                theirs, ours = show_apart(difference.actual, difference.expected)
                message = f"the {how}'s {difference.field} is {theirs}, but its source's is {ours}"
                return Finding(1, replace(Violation.of(frame.event, difference), message=message))
    return Finding(len(pairs))


@checks.trace("mask.read-only")
def asking_changes_nothing(trace: Trace) -> Iterator[Finding]:
    for event in trace.invocations("action_masks"):
        before = event.episode.frames[event.step].mask if event.episode else None
        if before is not None:
            yield raised_nothing(event).uncounted()
            again = first_difference(event.value, before, "asked again, the mask")
            yield unless(again, event).uncounted()
    yield from twins_agree("mask.read-only", trace)


@checks.trace("api.resets-differ")
def resets_differ(trace: Trace) -> Iterator[Finding]:
    comparer, required = exactly(trace), trace.model.spec.info_schema.get("required", ())
    # A start may show only in the number of its world, and float32 rounds neighbours alike.
    shown = np.float32 if trace.model.precision == "float32" else int
    for instance in trace.made:
        for before, after in pairwise(instance.episodes):
            seeds = [e.seed for e in (before, after) if e.seed is not None]
            distinct = len({shown(seed % DISTINCT_SEEDS) for seed in seeds}) == 2
            if distinct or after.seed is None:
                apart = comparer.frames(after.frames[0], before.frames[0])
                message = f"reset(seed={after.seed}) began just as reset(seed={before.seed}) had"
                # A start may show only in a key of the info, so a missing key proves nothing.
                if apart or set(required) <= after.frames[0].info.keys():
                    yield require(apart, after.frames[0].event, message)


for _rule in [rule for rule in THE_TWIN if rule not in checks.of_traces]:
    checks.trace(_rule)(partial(twins_agree, _rule))

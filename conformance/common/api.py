"""Common checks of single calls: that they answer, and return the right kinds of things."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.errors import ErrorKind
from flightspec.conformance.core.candidates.transition import (
    is_any_reward,
    is_reward,
    read_transition,
)
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.findings import (
    HELD,
    Checks,
    Finding,
    Violation,
    cached_on_argument,
    require,
)
from flightspec.conformance.core.script import Get, Invoke, Make, Reset, Step
from flightspec.conformance.core.trace import Event, Trace

checks: Checks[Any] = Checks()


def name_call(event: Event) -> str:
    match event.call:
        case Make():
            return "the constructor"
        case Invoke(method=method, args=args):
            return f"{method}({', '.join(map(repr, args))})"
        case Get(probe=probe):
            return f"the {probe.replace('_', ' ')} probe"
        case Step(form=form, action=action) if not event.call.is_usual:
            return f"step({action} as {'NumPy ' if 'int' in form else 'a '}{form})"
    return f"{type(event.call).__name__.lower()}()"


def raised_nothing(event: Event, error: Any = None, who: str = "") -> Finding:
    """The event's call, or the part of its reply given as `error`, raised no exception."""
    error = error or event.error
    if not isinstance(error, dict):
        return HELD
    raised = WorkerError.from_reply(error)
    return Finding(1, Violation.of_error(event, who or name_call(event), raised))


@checks.trace("api.responsive")
def responsive(trace: Trace) -> Iterator[Finding]:
    yield Finding(len(trace.events))
    for event in trace.events:
        if event.breakdown:
            who = f"in {name_call(event)}, the process"
            finding = Finding(0, Violation.of_error(event, who, event.breakdown))
            garbled = event.breakdown.kind is ErrorKind.BAD_MESSAGE
            yield finding.caused_by("protocol" if garbled else "")


@cached_on_argument
def _makes_by_kind(trace: Trace) -> dict[str, list[Event]]:
    """The constructor's calls, as `essential`, `ordinary` or on the `edge` of the limits."""
    model, makes = trace.model, defaultdict(list)
    for event in trace.events:
        if isinstance(event.call, Make) and not event.breakdown:
            config = model.configure(event.call.kwargs)
            essential = set(event.call.kwargs) <= set(model.essential_arguments)
            if essential and config == model.configure({}):
                makes["essential"].append(event)
            else:
                makes["edge" if model.is_edge(config) else "ordinary"].append(event)
    return makes


def _constructions(trace: Trace, kind: str) -> Iterator[Finding]:
    return map(raised_nothing, _makes_by_kind(trace)[kind])


@checks.trace("api.constructs")
def constructs(trace: Trace) -> Iterator[Finding]:
    return _constructions(trace, "essential")


@checks.trace("surface.arguments")
def takes_arguments(trace: Trace) -> Iterator[Finding]:
    return _constructions(trace, "ordinary")


@checks.trace("surface.whole-range")
def takes_whole_range(trace: Trace) -> Iterator[Finding]:
    return _constructions(trace, "edge")


@checks.trace("api.no-exceptions")
def no_exceptions(trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        call = event.call
        if isinstance(call, Reset) and event.error:
            yield raised_nothing(event).caused_by("reset")
        elif isinstance(call, Step) and call.is_usual and event.error:
            yield raised_nothing(event).caused_by("masked" if _was_masked(event, call) else "")
        elif isinstance(call, Step) and call.is_usual and not event.breakdown:
            yield HELD


def _was_masked(event: Event, step: Step) -> bool:
    """Only a spec that numbers its actions plays masked ones."""
    mask = event.episode.frames[event.step].mask if event.episode else None
    return event.trace.model.is_discrete and mask is not None and not mask[step.action]


def _answered(trace: Trace, kind: type) -> Iterator[Event]:
    return (e for e in trace.events if isinstance(e.call, kind) and "value" in e.reply)


@checks.trace("api.reset-returns")
def reset_returns(trace: Trace) -> Iterator[Finding]:
    for event in _answered(trace, Reset):
        match event.value:
            case [_, dict()]:
                yield HELD
            case [dict(), np.ndarray()]:
                yield require(False, event, "reset() returned the info before the observation")
            case [_, info]:
                yield require(False, event, f"reset() returned {kind_of(info)} as its info")
            case other:
                yield require(False, event, f"reset() returned {kind_of(other)}")


@checks.trace("api.step-returns")
def step_returns(trace: Trace) -> Iterator[Finding]:
    for event in _answered(trace, Step):
        well_formed = read_transition(event.reply, True, "any-reward" in trace.model.spec.traits)
        if well_formed:
            yield HELD
        else:
            problem, cause = _step_problem(event.value, "any-reward" in trace.model.spec.traits)
            yield require(False, event, f"step() returned {problem}").caused_by(cause)


@checks.trace("api.no-auto-reset")
def no_auto_reset(trace: Trace) -> Iterator[Finding]:
    yield Finding(sum(episode.frames[-1].ended for episode in trace.episodes))
    for event in trace.events:
        if event.reset_itself:
            yield require(False, event, "step() reset the environment, and began a new episode")


@checks.trace("api.time-limit")
def no_time_limit(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        limit, longest = instance.time_limit, trace.model.step_limit(instance.config)
        message = f"a TimeLimit wrapper ends it at step {limit}, but it may last {longest} steps"
        yield require(limit is None or limit >= longest, instance.made, message)


def _step_problem(returned: Any, any_reward: bool) -> tuple[str, str]:
    """What a step wrongly returned, and the cause whose hint fits."""
    match returned:
        case [reward, np.ndarray() as seen, _, _, _] if (
            is_reward(reward) and seen.size > 1 and not any_reward
        ):
            return "the reward before the observation", ""
        case [_, [_], _, _, _]:
            return "its reward in a tuple or list, as a stray comma would", "reward"
        case [_, reward, _, _, _] if not (is_any_reward if any_reward else is_reward)(reward):
            return f"{kind_of(reward)} as its reward", "reward"
        case [_, _, bool(), bool(), info]:
            return f"{kind_of(info)} as its info", ""
        case [_, _, bool(), truncated, _]:
            return f"{kind_of(truncated)} as truncated", "flags"
        case [_, _, terminated, _, _]:
            return f"{kind_of(terminated)} as terminated", "flags"
        case [_, _, _, _]:
            return kind_of(returned), "four-values"
    return kind_of(returned), ""


@checks.trace("api.fresh-buffers")
def fresh_buffers(trace: Trace) -> Iterator[Finding]:
    yield Finding(sum(len(episode.frames) - 1 for episode in trace.episodes))
    for event in trace.events:
        if isinstance(overwritten := event.reply.get("overwritten"), list):
            overwritten = [name for name in overwritten if name != "mask" or trace.model.has_masks]
            what = " and the ".join(map(str, overwritten))
            message = f"{name_call(event)} wrote into the {what} that an earlier call had returned"
            yield Finding(0, Violation(event, message) if overwritten else None)

"""Let each rule read only what is evidence for it.

A scenario that we gave says nothing of the candidate's generator. An inferred state says nothing
of its Python surface, and nothing at all once the outputs have diverged from it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, partial

import numpy as np

from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.findings import Checks, Finding, TraceCheck, cached_on_argument
from flightspec.conformance.core.trace import Episode, Trace, Unreadable
from flightspec.conformance.envs.flight4d.checks.scenario import scenario_given_to
from flightspec.conformance.envs.flight4d.ports import rules
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import FrameTable, is_inside, readable_state

OF_EACH_AIRCRAFT = ("scenario.levels", "scenario.speeds")
OF_THE_TRAFFIC = ("scenario.converging", "scenario.conflicts", "scenario.varies")
OF_THE_START = (*OF_EACH_AIRCRAFT, *OF_THE_TRAFFIC, "scenario.starts-inside")
OF_SEEDS = ("scenario.seed-for-seed", "scenario.lost")
OF_THE_GENERATOR = (
    *(*OF_THE_START, *OF_SEEDS, "scenario.n-range", "scenario.n-uniform", "traffic.*"),
    *("scenario.reset-seed-decides", "scenario.constructor-seed", "case.*"),
)
WITNESSES = {
    "scenario.exit-slot": "info.dt-exit-projected",
    "dynamics.exit-time": "info.dt-exit-frozen",
    "dynamics.motion": "observation.position",
    "dynamics.straight-track": "observation.heading",
    "dynamics.level-change": "observation.level",
    "dynamics.pulse-shape": "observation.speed",
}
"""An inferred state keeps the first rule by itself, so it earns nothing where the second fails."""
READ_FROM_OUTPUTS = (
    "The state is hidden, so this is read from the observation, the mask and the info."
)


@dataclass
class Inference:
    """What was worked out about an episode whose state the candidate does not show.

    The adapter writes it as the episode is played, and the checks read it afterwards.
    """

    obstacle: str = ""
    """Why the candidate cannot be judged in full, if this episode shows that it cannot."""
    followed: int = 0
    """How many frames, from the reset on, have outputs that bear out the inferred state."""
    witnessed: int | None = None
    """How many of them vouch for the dynamics too, if not all."""
    diverged_for: tuple[str, ...] = ()
    """Patterns of the rules that may judge the next frame, in which the outputs diverged."""
    confirmed_late: bool = False
    """Whether the observation at reset was wrong, and only the first step showed the start."""
    estimate: Array | None = None
    """For a start of the candidate's own drawing: its state, as the observation gives it."""
    seed_finding: tuple[str, Finding] | None = None
    """The rule that says what this episode's seed should give, and how it fared."""


@dataclass(frozen=True)
class Scope:
    """Which rules judge some episodes, by patterns of their names."""

    rules: tuple[str, ...] = ("*",)
    but: tuple[str, ...] = ()
    inferred: bool = False
    diverged: bool = False
    """Whether the last frame's state is read from outputs that differ from the reference's."""
    no_state: str | None = "surface.state"
    """The rule to blame when a check finds no state; None if other episodes will have one."""


@dataclass
class View:
    table: FrameTable
    scope: Scope


def judge_ports(checks: Checks[FrameTable]) -> Checks[View]:
    """The same checks, each kept to its scope, and the rules that are about ports."""
    of_episodes = {rule: partial(_in_scope, checks, rule) for rule in checks.of_episodes}
    of_traces = dict(checks.of_traces) | rules.checks.of_traces
    for rule in of_traces.keys() & OF_SEEDS:
        of_traces[rule] = partial(_of_seed, rule, of_traces[rule])
    for rule, check in of_traces.items():
        if _matches(rule, OF_THE_GENERATOR):
            of_traces[rule] = partial(_of_own_draws, check)
    return Checks(dict(of_episodes), of_traces, partial(_views, checks))


@cache
def _matches(rule: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(rule, pattern) for pattern in patterns)


def _inferences(trace: Trace) -> list[Inference]:
    return [episode.inference for episode in trace.episodes if episode.inference]


@cached_on_argument
def _draws_its_own(trace: Trace) -> bool:
    return all(scenario_given_to(episode) is None for episode in trace.episodes)


def _of_own_draws(check: TraceCheck, trace: Trace) -> Iterator[Finding]:
    if _draws_its_own(trace):
        try:
            yield from check(trace)
        except Unreadable as unreadable:
            if unreadable.rule != "surface.state" or not _inferences(trace):
                raise


def _of_seed(rule: str, check: TraceCheck, trace: Trace) -> Iterable[Finding]:
    """Run a check of seeds, or give the adapter's findings if the state is hidden."""
    if not (known := _inferences(trace)):
        return check(trace)
    return [k.seed_finding[1] for k in known if k.seed_finding and k.seed_finding[0] == rule]


def _views(checks: Checks[FrameTable], traces: Sequence[Trace]) -> Iterator[View]:
    by_scope: dict[Scope, list[Trace]] = defaultdict(list)
    for trace in traces:
        parts: dict[Scope, list[Episode]] = defaultdict(list)
        for episode in trace.episodes:
            for scope, part in _parts(episode):
                parts[scope].append(part)
        for scope, episodes in parts.items():
            by_scope[scope].append(narrowed := copy(trace))
            narrowed.episodes = episodes
    for scope, narrowed_traces in by_scope.items():
        yield from (View(table, scope) for table in checks.views(narrowed_traces))


def _parts(episode: Episode) -> Iterator[tuple[Scope, Episode]]:
    """The episode, or some runs of its first frames, each with the rules that judge it."""
    but = () if scenario_given_to(episode) is None else OF_THE_GENERATOR
    start, known = episode.frames[0], episode.inference
    if known and not known.obstacle:
        yield from _inferred_parts(episode, known, (*but, "surface.*"))
    elif not readable_state(start, episode.config["n_flights"]):
        yield Scope(but=(*but, "surface.*"), no_state="dynamics.known-state"), episode
    elif start.state is watched(start.event.reply, "state"):
        yield Scope(but=but), episode
    else:
        yield Scope(but=(*but, "surface.*")), episode


def _inferred_parts(
    episode: Episode, known: Inference, but: tuple[str, ...]
) -> Iterator[tuple[Scope, Episode]]:
    frames, scope = episode.frames, Scope(but=but, inferred=True)

    def first(count: int) -> Episode:
        return episode if count == len(frames) else replace(episode, frames=frames[:count])

    if known.witnessed is not None:
        yield replace(scope, but=(*but, "dynamics.*")), first(known.followed)
        yield replace(scope, rules=("dynamics.*",)), first(known.witnessed)
    elif known.followed:
        yield scope, first(known.followed)
    if known.diverged_for:
        yield Scope(known.diverged_for, but, diverged=True), first(known.followed + 1)
    if known.followed < len(frames):
        blind = [replace(frames[0], state=None), *frames[1:]]
        yield Scope(but=but, no_state=None), replace(episode, frames=blind)
    if known.estimate is not None and np.isfinite(known.estimate[:, :4]).all():
        in_view = is_inside(known.estimate).all()
        estimated = replace(episode, frames=[replace(frames[0], state=known.estimate)])
        yield Scope(OF_THE_START if in_view else OF_EACH_AIRCRAFT), estimated


def _in_scope(checks: Checks[FrameTable], rule: str, view: View) -> Iterable[Finding]:
    scope = view.scope
    if not _matches(rule, scope.rules) or _matches(rule, scope.but):
        return
    if scope.no_state is None and rule in rules.OF_ESTIMATES:
        yield from rules.OF_ESTIMATES[rule](view.table)
        return
    try:
        witness = WITNESSES.get(rule) if scope.inferred else None
        if witness and any(f.violation for f in checks.of_episodes[witness](view.table)):
            raise Unreadable(witness)
        findings = checks.of_episodes[rule](view.table)
        if scope.diverged:
            findings = map(_read_from_outputs, findings)
        yield from map(_repeatable, findings) if scope.inferred else findings
    except Unreadable as unreadable:
        if unreadable.rule == "surface.state":
            raise Unreadable(scope.no_state) from None
        raise


def _read_from_outputs(finding: Finding) -> Finding:
    if (violation := finding.violation) is None:
        return finding
    details = f"{violation.details}\n{READ_FROM_OUTPUTS}".strip()
    return replace(finding, violation=replace(violation, details=details))


def _repeatable(finding: Finding) -> Finding:
    """Move a violation at a reset to the step that showed the start, where its script must end."""
    violation = finding.violation
    if violation is None or violation.event.step or not (episode := violation.event.episode):
        return finding
    if (known := episode.inference) is None or not known.confirmed_late:
        return finding
    message = f"at the reset before it, {violation.message}"
    return replace(
        finding, violation=replace(violation, event=episode.frames[1].event, message=message)
    )

"""Check a candidate: play, judge, shrink, report."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.checks.aside import aside, count_cores
from flightspec.conformance.checks.environment import Environment, Play, environment_named
from flightspec.conformance.checks.lanes import (
    Lane,
    Played,
    Round,
    open_stage,
    play_lane,
    play_on,
    share_out,
)
from flightspec.conformance.checks.script import Get, Make, Script
from flightspec.conformance.checks.selection import accept_known, select
from flightspec.conformance.checks.shrink import shrink_failures
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.checks.statuses import Statuses, narrow
from flightspec.conformance.checks.verdicts import Report
from flightspec.spec import LEVELS, InputError
from flightspec.spec.progress import Progress, unwatched

SEARCH_SEEDS = 10**9
EXAMPLES = 20
THOROUGH_ROUNDS = 8
THOROUGH_EXAMPLES = 500


def check(
    implementation: str | Candidate | None = None,
    spec: str = "flight4d",
    *,
    level: str = LEVELS[-1],
    topics: Sequence[str] = (),
    rules: Sequence[str] = (),
    known_failures: Sequence[str] = (),
    script: Script | None = None,
    network: str | Path | None = None,
    thorough: bool = False,
    seed: int | None = None,
    seeded_only: bool = False,
    salt: str | None = None,
    shrinking: bool = True,
    side_by_side: bool = True,
    progress: Progress = unwatched,
) -> Report:
    """Judge an implementation, by default the reference, against a spec.

    `script` plays that alone, and `network` adds episodes on a routing network, by name or file.
    `thorough` searches for longer, from `seed` or a random one.
    `seeded_only` leaves Hypothesis out, and `salt` adds a round of plays on secret seeds.
    Without `side_by_side` it keeps to one core, and gives the same verdicts.
    """
    environment = environment_named(spec)
    selected = {rule.id for rule in select(environment.spec, level, topics, rules)}
    if not isinstance(implementation, Candidate):
        implementation = candidate_for(spec, implementation)
    for call in script or ():
        if isinstance(call, Make):
            environment.configure(call.kwargs)
    extra = [_on_network(environment, network)] if network else []
    if thorough and seed is None:
        seed = random.SystemRandom().randrange(SEARCH_SEEDS)

    rounds: list[Round] = [0] if salt is None else [0, f"salt {salt}"]
    if seed is not None:
        rounds += [f"seed {seed} {n}" for n in range(THOROUGH_ROUNDS if thorough else 1)]
    examples = 0 if seeded_only else THOROUGH_EXAMPLES if thorough else EXAMPLES

    lane = Lane(spec, implementation, _up_to(environment, level))
    if script is None:
        first, second = share_out(environment, rounds)
        lanes = [
            replace(lane, plays=first + extra, examples=examples, seed=seed or 0),
            replace(lane, plays=second),
        ]
    else:
        lanes = [replace(lane, plays=[_rerunning(script)])]

    with open_stage(lanes[0]) as stage:
        played = _play(stage, lanes, side_by_side and count_cores() > 1, progress)
        cut_short = played.stopped or (script is None and not played.finished_episodes)
        statuses = Statuses(environment.spec, played.tallies, stage.lacks, cut_short)
        verdicts = narrow(statuses.all(), selected)
        if shrinking and script is None and not played.crashes:
            verdicts = shrink_failures(stage, verdicts)
    report = Report(environment.spec, implementation.name, verdicts, played.steps, seed)
    return accept_known(replace(report, whole_suite=script is None), known_failures)


def candidate_for(
    spec: str, target: str | None, command: str | None = None, timeout: float | None = None
) -> Candidate:
    """The candidate that a caller's options name: with neither name, the reference."""
    if target is None and command is None:
        target = environment_named(spec).reference
    candidate = Candidate(target, command)
    return candidate if timeout is None else replace(candidate, timeout=timeout)


def _rerunning(script: Script) -> tuple[Round, Play]:
    def play(stage: Stage) -> None:
        try:
            stage.run(script)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if not any(isinstance(call, Get) for call in script):
                raise
            advice = "Leave each `get` as flightspec wrote it."
            raise InputError(
                f"A probe in the script has wrong arguments ({error}). {advice}"
            ) from None

    return 0, play


def _on_network(environment: Environment, network: str | Path) -> tuple[Round, Play]:
    if environment.script_on_network is None:
        raise InputError(f"{environment.spec.name} has no networks. Add `--spec routing`.")
    script = environment.script_on_network(network)

    def play(stage: Stage) -> None:
        if "networks" not in stage.lacks:
            stage.run(script)

    return 0, play


def _up_to(environment: Environment, level: str) -> set[str]:
    """The rules worth judging: those selected, and any that could explain their failure."""
    spec = environment.spec
    rules = select(spec, level)
    return {r.name for r in rules} | {spec.rules[need].name for r in rules for need in r.needs}


def _play(stage: Stage, lanes: list[Lane], side_by_side: bool, progress: Progress) -> Played:
    """The first lane runs here, on `stage`. If it is stopped, the other does not count."""
    own, *others = lanes
    done, total = count(1), len(own.plays) + own.examples
    with ExitStack() as stack:
        later = [partial(play_lane, lane) for lane in others]
        results = [stack.enter_context(aside(call)) if side_by_side else call for call in later]
        played = play_on(stage, own, lambda: progress(next(done), total))
        for result in () if played.stopped else results:
            played.extend(result())
    return played

"""Check a candidate: play, judge, shrink, report."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.candidates.candidate import as_candidate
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
from flightspec.conformance.checks.script import Get, Make, Reset, Script, Step, load_script
from flightspec.conformance.checks.selection import accept_known, select
from flightspec.conformance.checks.shrink import shrink_failures
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.checks.statuses import Statuses, narrow
from flightspec.conformance.checks.verdicts import Report
from flightspec.spec import LEVELS, InputError
from flightspec.spec.support.progress import Progress, unwatched

SEARCH_SEEDS = 10**9
EXAMPLES = 20
THOROUGH_ROUNDS = 8
THOROUGH_EXAMPLES = 500


def check(
    impl: str | Candidate | None = None,
    spec: str | None = None,
    *,
    level: str = LEVELS[-1],
    topics: Sequence[str] = (),
    rules: Sequence[str] = (),
    known_failures: Sequence[str] = (),
    script: Script | str | Path | None = None,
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

    The spec is flight4d, unless `spec`, the script or a network says otherwise.
    `script` plays a saved script alone, and `network` adds episodes on a routing network.
    `thorough` searches for longer, from `seed` or a random one.
    `seeded_only` leaves Hypothesis out, and `salt` adds a round of plays on secret seeds.
    Without `side_by_side` it keeps to one core, and gives the same verdicts.
    """
    spec, script = spec_and_script(spec, script, network)
    environment = environment_named(spec)
    selected = {rule.id for rule in select(environment.spec, level, topics, rules)}
    candidate = candidate_for(spec, impl)
    _require_playable(script or [], environment)
    extra = [_on_network(environment, network)] if network else []
    if thorough and seed is None:
        seed = random.SystemRandom().randrange(SEARCH_SEEDS)

    rounds: list[Round] = [0] if salt is None else [0, f"salt {salt}"]
    if seed is not None:
        rounds += [f"seed {seed} {n}" for n in range(THOROUGH_ROUNDS if thorough else 1)]
    examples = 0 if seeded_only else THOROUGH_EXAMPLES if thorough else EXAMPLES

    lane = Lane(spec, candidate, _up_to(environment, level))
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
    report = Report(environment.spec, candidate.name, verdicts, played.steps, seed)
    return accept_known(
        replace(report, whole_suite=script is None, thorough=thorough), known_failures
    )


def spec_and_script(
    spec: str | None, script: Script | str | Path | None, network: str | Path | None
) -> tuple[str, Script | None]:
    if not isinstance(script, str | Path):
        return spec or ("routing" if network else "flight4d"), script
    its_spec, calls = load_script(Path(script))
    if spec not in (None, its_spec):
        raise InputError(f"{script} is a script for {its_spec}, not for {spec}.")
    return its_spec, calls


def candidate_for(
    spec: str,
    impl: str | Candidate | None,
    command: str | None = None,
    timeout: float | None = None,
) -> Candidate:
    """The candidate that a caller's options name: with neither name, the reference."""
    named = as_candidate(impl, command, timeout)
    return named or candidate_for(spec, environment_named(spec).reference, timeout=timeout)


def _require_playable(script: Script, environment: Environment) -> None:
    """The stage passes over steps that it cannot take, and then the script would prove nothing."""
    actions: dict[str, int] = {}
    begun: set[str] = set()
    for number, call in enumerate(script, start=1):
        if isinstance(call, Make):
            actions[call.on] = environment.count_actions(environment.configure(call.kwargs))
            begun.discard(call.on)
        elif isinstance(call, Reset):
            begun.add(call.on)
        elif isinstance(call, Step) and call.on not in begun:
            raise InputError(f"Call {number} of the script steps {call.on!r} before any reset.")
        elif isinstance(call, Step) and call.action >= actions[call.on]:
            space = f"the actions run from 0 to {actions[call.on] - 1}"
            raise InputError(f"Call {number} of the script takes {call.action}, and {space}.")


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

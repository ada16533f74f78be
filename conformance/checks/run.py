"""Check a candidate: play, judge, shrink, report."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from flightspec.conformance.checks.shards import (
    Round,
    Shard,
    ShardResult,
    open_session,
    play_on,
    play_shard,
    share_out,
)
from flightspec.conformance.core.background import count_cores, run_in_subprocess
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import as_candidate
from flightspec.conformance.core.script import Get, Make, Reset, Script, Step, load_script
from flightspec.conformance.core.selection import accept_known, select
from flightspec.conformance.core.session import Play, Session
from flightspec.conformance.core.shrink import shrink_failures
from flightspec.conformance.core.statuses import Statuses, narrow
from flightspec.conformance.core.verdicts import Report
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import blaming_plugins, get_plugin, source_of
from flightspec.spec import LEVELS, InputError
from flightspec.spec.support.progress import Progress, unwatched

SEARCH_SEEDS = 10**9
EXAMPLES = 20
THOROUGH_ROUNDS = 8
THOROUGH_EXAMPLES = 500


@blaming_plugins()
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

    Args:
        impl: The implementation's name, such as `pkg.Class` or `file.py:Class`, or a `Candidate`.
        spec: A spec's name, or `pkg:PLUGIN`. By default the script's, the network's, or flight4d.
        level: The highest level to judge.
        topics: Judge only the rules of these topics.
        rules: Judge only the rules with these ids or patterns.
        known_failures: Ids of rules whose failure does not fail the run.
        script: A saved script or its file, to be played alone.
        network: A routing network's file, on which more episodes are played.
        thorough: Search for longer, from `seed` or from a random one.
        seed: The seed of the search.
        seeded_only: Leave Hypothesis out, so that every run plays the same scripts.
        salt: Adds a round of plays on secret seeds.
        shrinking: Whether to shorten the script of each failure.
        side_by_side: Whether to use two cores. The verdicts are the same on one.
        progress: Called with how much is done, and the total.
    """
    plugin, script = plugin_and_script(spec, script, network)
    selected = {rule.id for rule in select(plugin.spec, level, topics, rules)}
    candidate = candidate_for(plugin, impl)
    _require_playable(script or [], plugin)
    extra = [_on_network(plugin, network)] if network else []
    if thorough and seed is None:
        seed = random.SystemRandom().randrange(SEARCH_SEEDS)

    rounds: list[Round] = [0] if salt is None else [0, f"salt {salt}"]
    if seed is not None:
        rounds += [f"seed {seed} {n}" for n in range(THOROUGH_ROUNDS if thorough else 1)]
    examples = (
        0 if seeded_only or not plugin.search else THOROUGH_EXAMPLES if thorough else EXAMPLES
    )

    shard = Shard(source_of(plugin.name), candidate, _up_to(plugin, level))
    if script is None:
        first, second = share_out(plugin, rounds)
        shards = [
            replace(shard, plays=first + extra, examples=examples, seed=seed or 0),
            replace(shard, plays=second),
        ]
    else:
        shards = [replace(shard, plays=[_rerunning(script)])]

    with open_session(shards[0]) as session:
        played = _play(session, shards, side_by_side and count_cores() > 1, progress)
        cut_short = played.stopped or (script is None and not played.finished_episodes)
        statuses = Statuses(plugin.spec, played.tallies, session.lacks, cut_short)
        verdicts = narrow(statuses.all(), selected)
        if shrinking and script is None and not played.crashes:
            verdicts = shrink_failures(session, verdicts)
    report = Report(plugin.spec, candidate.name, verdicts, played.steps, seed)
    return accept_known(
        replace(report, whole_suite=script is None, thorough=thorough), known_failures
    )


def plugin_and_script(
    spec: str | None, script: Script | str | Path | None, network: str | Path | None
) -> tuple[Plugin, Script | None]:
    """The plug-in that a check's options mean, and the calls of any saved script."""
    plugin = choose_plugin(spec, settings=["network"] if network else ())
    if not isinstance(script, str | Path):
        return plugin, script
    its_spec, calls = load_script(Path(script), lambda name: get_plugin(name).spec)
    if spec is not None and plugin.name != its_spec:
        raise InputError(f"{script} is a script for {its_spec}, not for {spec}.")
    return get_plugin(its_spec), calls


def candidate_for(
    plugin: Plugin,
    impl: str | Candidate | None,
    command: str | None = None,
    timeout: float | None = None,
) -> Candidate:
    """The candidate that a caller's options name: with neither name, the reference."""
    named = as_candidate(impl, command, timeout)
    return named or candidate_for(plugin, plugin.reference, timeout=timeout)


def _require_playable(script: Script, plugin: Plugin) -> None:
    """Refuse a step that a session would pass over, since the script would prove nothing."""
    actions: dict[str, int] = {}
    begun: set[str] = set()
    for number, call in enumerate(script, start=1):
        if isinstance(call, Make):
            actions[call.on] = plugin.count_actions(plugin.configure(call.kwargs))
            begun.discard(call.on)
        elif isinstance(call, Reset):
            begun.add(call.on)
        elif isinstance(call, Step) and call.on not in begun:
            raise InputError(f"Call {number} of the script steps {call.on!r} before any reset.")
        elif isinstance(call, Step) and call.action >= actions[call.on]:
            space = f"the actions run from 0 to {actions[call.on] - 1}"
            raise InputError(f"Call {number} of the script takes {call.action}, and {space}.")


def _rerunning(script: Script) -> tuple[Round, Play]:
    def play(session: Session) -> None:
        try:
            session.run(script)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if not any(isinstance(call, Get) for call in script):
                raise
            advice = "Leave each `get` as flightspec wrote it."
            raise InputError(
                f"A probe in the script has wrong arguments ({error}). {advice}"
            ) from None

    return 0, play


def _on_network(plugin: Plugin, network: str | Path) -> tuple[Round, Play]:
    if plugin.script_on_network is None:
        other = choose_plugin(settings=["network"]).name
        raise InputError(f"{plugin.name} has no networks. Add `--spec {other}`.")
    script = plugin.script_on_network(network)

    def play(session: Session) -> None:
        if "networks" not in session.lacks:
            session.run(script)

    return 0, play


def _up_to(plugin: Plugin, level: str) -> set[str]:
    """The rules worth judging: those selected, and any that could explain their failure."""
    spec = plugin.spec
    rules = select(spec, level)
    return {r.name for r in rules} | {spec.rules[need].name for r in rules for need in r.needs}


def _play(
    session: Session, shards: list[Shard], side_by_side: bool, progress: Progress
) -> ShardResult:
    """The first shard runs here, on `session`. If it is stopped, the other does not count."""
    own, *others = shards
    done, total = count(1), len(own.plays) + own.examples
    with ExitStack() as stack:
        later = [partial(play_shard, shard) for shard in others]
        results = [
            stack.enter_context(run_in_subprocess(call)) if side_by_side else call for call in later
        ]
        played = play_on(session, own, lambda: progress(next(done), total))
        for result in () if played.stopped else results:
            played.extend(result())
    return played

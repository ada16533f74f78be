"""Check a candidate: play, judge, shrink, report."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.checks.capabilities import other_spec_hint
from flightspec.conformance.checks.focus import names_to_judge, play_widening
from flightspec.conformance.checks.shards import Round, Shard, open_session
from flightspec.conformance.checks.vector import (
    blame_the_batch,
    is_vector,
    play_batches,
    without_echoes,
)
from flightspec.conformance.core.background import count_cores
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import as_candidate
from flightspec.conformance.core.script import SAMPLED, Get, Make, Reset, Script, Step, load_script
from flightspec.conformance.core.selection import accept_known, known_ids, select
from flightspec.conformance.core.session import Play, RunStopped, Session
from flightspec.conformance.core.shrink import replay_rule, shrink_failures
from flightspec.conformance.core.statuses import Statuses, narrow, stop_early
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import blaming_plugins, get_plugin, source_of
from flightspec.conformance.rules.plays import COMMON_PLAYS, LAST_PLAYS
from flightspec.conformance.rules.vector.judge import VectorJudge
from flightspec.conformance.rules.vector.shrink import shrink_trials
from flightspec.conformance.rules.vector.trial import is_trial, read_trial
from flightspec.spec import LEVELS, InputError, Spec
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.words import counted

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
    behaviour: bool = False,
    precision: str = "float64",
    exitfirst: bool = False,
    as_handout: bool = False,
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
        behaviour: Let only the rules of behaviour decide `passed`. A `command` implies it, and
            so does a vector environment.
        precision: `float32` judges with the spec's tolerances for that arithmetic.
        exitfirst: Stop at the first failure that is not a known one.
        as_handout: Judge the levels below `exact` only on the plays that a handout has too.
    """
    plugin, script = plugin_and_script(spec, script, network)
    asked = select(plugin.spec.for_vectors, level, topics, rules)
    selected = [plugin.spec.rules[rule.id] for rule in asked if rule.id in plugin.spec.rules]
    candidate = candidate_for(plugin, impl)
    behaviour = behaviour or candidate.command is not None
    _require_playable(script or [], plugin)
    if script and is_trial(script):
        read_trial(script)
    for name in candidate.arguments.keys() & {*plugin.arguments, *plugin.optional_arguments}:
        raise InputError(f"A check of {plugin.name} varies {name} itself, so it cannot be set.")
    if thorough and seed is None:
        seed = random.SystemRandom().randrange(SEARCH_SEEDS)

    whole = Shard(source_of(plugin.name), candidate, read_precision(precision, plugin.spec))
    judged = names_to_judge(plugin.spec, select(plugin.spec, level, rules=["*"]))
    whole = replace(whole, rules=judged, as_handout=as_handout)
    if script is not None:
        whole = replace(whole, plays=[] if is_trial(script) else [_rerunning(script)])
    else:
        plays = _plays(plugin, seed, thorough, salt)
        plays += [_on_network(plugin, network)] if network else []
        examples = (
            0 if seeded_only or not plugin.search else THOROUGH_EXAMPLES if thorough else EXAMPLES
        )
        whole = replace(whole, plays=plays, examples=examples, seed=seed or 0)
    if exitfirst:
        deciding = {rule.id for rule in selected if rule.aspect == "behaviour" or not behaviour}
        whole = replace(
            whole, stop_on=frozenset(deciding - known_ids(plugin.spec, known_failures).keys())
        )
    focus = selected if (topics or rules) and script is None and not thorough else None

    with open_session(whole) as session:
        played, statuses = play_widening(
            session, whole, focus, behaviour, side_by_side and count_cores() > 1, progress
        )
        if session.likelier_spec and spec is None:
            raise InputError(other_spec_hint(session))
        judge = VectorJudge(session) if is_vector(session) else None
        if judge:
            suspect = any(verdict.status == "failed" for verdict in statuses.all(False))
            wanted = suspect or len(asked) > len(selected)
            if wanted and not (played.stopped or played.stopped_early):
                before, rounds = session.steps, _rounds(seed, thorough, salt)
                play_batches(judge, script, rounds, played.tallies)
                played.steps += session.steps - before
                played.breakdowns += session.client.breakdowns
                played.out_of_time |= session.effort.cut_short
            selected = asked
            statuses = Statuses(plugin.spec.for_vectors, played.tallies, session.lacks, True)
        elif not played.stopped and (not selected or is_trial(script or [])):
            raise InputError(f"{candidate.name} is no vector environment, so has no vector rules.")
        verdicts = statuses.all(whole_suite=script is None)
        verdicts = blame_the_batch(judge, verdicts) if judge else verdicts
        verdicts = stop_early(verdicts) if played.stopped_early else verdicts
        verdicts, notes = narrow(verdicts, {rule.id for rule in selected}), []
        if shrinking and not played.breakdowns:
            verdicts = verdicts if script else _shrink(session, judge, verdicts)
            notes = _suggest_float32(session, verdicts)
        notes += [other_spec_hint(session)] if session.likelier_spec else []
        if session.effort.deadline < math.inf:
            shortened = ", fewer than usual to stay within a minute" * played.out_of_time
            notes.append(f"played {counted(played.steps, 'step')}{shortened}")
        if judge and judge.tallies:
            notes.append(f"autoreset modes checked: {', '.join(judge.player.modes)}")
    report = Report(
        statuses.spec,
        candidate.name,
        verdicts,
        played.steps,
        seed,
        notes=tuple(notes),
        whole_suite=script is None,
        thorough=thorough,
        advice=without_echoes(statuses.advice()),
        lacks=tuple(sorted(session.lacks)),
        precision=whole.precision,
    )
    return accept_known(report, known_failures)


def _shrink(session: Session, judge: VectorJudge | None, verdicts: list[Verdict]) -> list[Verdict]:
    of_batches = [v for v in verdicts if v.evidence and is_trial(v.evidence.script)]
    shrunk = shrink_trials(judge, of_batches) if judge else []
    shrunk += shrink_failures(session, [v for v in verdicts if v not in of_batches])
    by_id = {verdict.rule.id: verdict for verdict in shrunk}
    return [by_id[verdict.rule.id] for verdict in verdicts]


def _rounds(seed: int | None, thorough: bool, salt: str | None) -> list[Round]:
    rounds: list[Round] = [0] if salt is None else [0, f"salt {salt}"]
    if seed is not None:
        rounds += [f"seed {seed} {n}" for n in range(THOROUGH_ROUNDS if thorough else 1)]
    return rounds


def _plays(
    plugin: Plugin, seed: int | None, thorough: bool, salt: str | None
) -> list[tuple[Round, Play]]:
    rounds = _rounds(seed, thorough, salt)
    plays = [(name, play) for name in rounds for play in (*COMMON_PLAYS, *plugin.plays)]
    return plays + [(rounds[0], play) for play in LAST_PLAYS]


def read_precision(precision: str, spec: Spec) -> str:
    """A spec takes float32 if it states tolerances for it."""
    offered = ["float64", *({"float32"} & spec.tolerances.keys())]
    if precision.strip().lower() not in offered:
        raise InputError(
            f"The precision of {spec.name} is {' or '.join(offered)}, not {precision!r}."
        )
    return precision.strip().lower()


def _suggest_float32(session: Session, verdicts: list[Verdict]) -> list[str]:
    """A note, if the first failure of behaviour is within float32's tolerances."""
    model = session.model
    failed = [v for v in verdicts if v.evidence and v.rule.aspect == "behaviour"]
    if not failed or model.precision != "float64" or "float32" not in model.spec.tolerances:
        return []
    rule, evidence = failed[0].rule, failed[0].evidence
    if evidence is None or evidence.error or rule.topic == "api":
        return []
    with suppress(RunStopped):
        repeats = replay_rule(session, rule.name, evidence.script)
        session.model = replace(model, precision="float32")
        if repeats and not replay_rule(session, rule.name, evidence.script):
            return [
                f"The failure of {rule.id} is within float32's rounding. If your code computes in "
                "float32, add --precision float32 (under pytest, --impl-precision float32)."
            ]
    return []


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
        elif isinstance(call, Step) and plugin.is_discrete == (call.form == SAMPLED):
            raise InputError(
                f"Call {number} of the script has a form of action that {plugin.name} lacks."
            )
        elif isinstance(call, Step) and plugin.is_discrete and call.action >= actions[call.on]:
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

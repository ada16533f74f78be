"""Check a candidate: play, judge, shrink, report."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.candidates import Candidate, Connection
from flightspec.conformance.checks.environment import Environment, environment_named
from flightspec.conformance.checks.evidence import describe
from flightspec.conformance.checks.greeting import greet
from flightspec.conformance.checks.ledger import Ledger
from flightspec.conformance.checks.plays import COMMON_PLAYS, EXTRA_PROCESSES, change_process
from flightspec.conformance.checks.script import Make, Script
from flightspec.conformance.checks.search import search
from flightspec.conformance.checks.selection import accept_known, select
from flightspec.conformance.checks.shrink import fails, shrink
from flightspec.conformance.checks.stage import RunStopped, Stage
from flightspec.conformance.checks.statuses import Statuses, narrow
from flightspec.conformance.checks.verdicts import Report, Verdict
from flightspec.spec import LEVELS, InputError

COMMON_PROBES = Path(__file__).with_name("probes.py")
SEARCH_SEEDS = 10**9
EXAMPLES = 20
THOROUGH_ROUNDS = 8
THOROUGH_EXAMPLES = 500
SHRINK_CALLS = 12_000
SHRINK_CALLS_PER_RULE = 3_000
WARM_UP_PLAYS = 3  # how long before the last play its fresh processes start to load
UNSHRINKABLE = ("api.loads", "api.responsive")
NOT_REPEATABLE = (
    "A fresh process did not repeat this, so it may depend on chance or on what ran earlier."
)

Progress = Callable[[int, int], None]


def check(
    implementation: str | Candidate | None = None,
    spec: str = "flight4d",
    *,
    level: str = LEVELS[-1],
    topics: Sequence[str] = (),
    rules: Sequence[str] = (),
    known_failures: Sequence[str] = (),
    script: Script | None = None,
    network: Path | None = None,
    thorough: bool = False,
    seed: int | None = None,
    seeded_only: bool = False,
    salt: str | None = None,
    shrinking: bool = True,
    progress: Progress = lambda done, total: None,
) -> Report:
    """Judge an implementation, by default the reference, against a spec.

    `script` plays that alone, and `network` adds episodes on a routing network's file.
    `thorough` searches for longer, from `seed` or a random one.
    `seeded_only` leaves Hypothesis out, and `salt` adds a round of plays on secret seeds.
    """
    environment = environment_named(spec)
    selected = {rule.id for rule in select(environment.spec, level, topics, rules)}
    if not isinstance(implementation, Candidate):
        implementation = candidate_for(spec, implementation)
    for call in script or ():
        if isinstance(call, Make):
            environment.configure(call.kwargs)
    extra = _script_on(environment, network)
    if thorough and seed is None:
        seed = random.SystemRandom().randrange(SEARCH_SEEDS)

    rounds: list[int | str] = [0] if salt is None else [0, f"salt {salt}"]
    if seed is not None:
        rounds += [f"seed {seed} {n}" for n in range(THOROUGH_ROUNDS if thorough else 1)]
    examples = 0 if seeded_only else THOROUGH_EXAMPLES if thorough else EXAMPLES

    ledger = Ledger(environment, _up_to(environment, level))
    probes = [path for path in (COMMON_PROBES, environment.probes) if path]
    with Connection(implementation, spec, probes) as connection:
        stage, cut_short = Stage(environment, connection, ledger.judge), False
        try:
            greet(stage, ledger)
            if script is None:
                play_suite(stage, rounds, examples, seed or 0, progress)
                if extra and "networks" not in stage.lacks:
                    stage.run(extra)
                cut_short = not ledger.finished_episodes
            else:
                stage.run(script)
        except RunStopped:
            cut_short = True
        verdicts = narrow(Statuses(ledger, stage.lacks, cut_short).all(), selected)
        steps = stage.steps
        if shrinking and script is None:
            verdicts = _shrink_failures(stage, ledger, verdicts)
    report = Report(environment.spec, implementation.name, verdicts, steps, seed)
    return accept_known(replace(report, whole_suite=script is None), known_failures)


def candidate_for(
    spec: str, target: str | None, command: str | None = None, timeout: float | None = None
) -> Candidate:
    """The candidate that a caller's options name: with neither name, the reference."""
    if target is None and command is None:
        target = environment_named(spec).reference
    candidate = Candidate(target, command)
    return candidate if timeout is None else replace(candidate, timeout=timeout)


def _script_on(environment: Environment, network: Path | None) -> Script:
    if network is None:
        return []
    if environment.script_on_network is None:
        raise InputError(f"{environment.spec.name} has no networks. Add `--spec routing`.")
    return environment.script_on_network(network)


def _up_to(environment: Environment, level: str) -> set[str]:
    """The rules worth judging: those selected, and any that could explain their failure."""
    spec = environment.spec
    rules = select(spec, level)
    return {r.name for r in rules} | {spec.rules[need].name for r in rules for need in r.needs}


def play_suite(
    stage: Stage, rounds: list[int | str], examples: int, seed: int, progress: Progress
) -> None:
    plays = [(name, play) for name in rounds for play in (*COMMON_PLAYS, *stage.environment.plays)]
    plays.append((0, change_process))
    done, total = 0, len(plays) + examples

    def advance() -> None:
        nonlocal done
        done += 1
        progress(done, total)

    for round_name, play in plays:
        if done == len(plays) - WARM_UP_PLAYS:
            stage.connection.warm_up(EXTRA_PROCESSES)
        # A generator for each play, so that what one candidate does early moves nothing later.
        stage.rng = random.Random(f"{round_name} {play.__name__}")
        play(stage)
        advance()
    if examples:
        search(stage, examples, seed, advance)


def _shrink_failures(stage: Stage, ledger: Ledger, verdicts: list[Verdict]) -> list[Verdict]:
    """Give each failure the shortest script found that shows it in a fresh process."""
    failed = [v for v in verdicts if v.status == "failed" and v.rule.name not in UNSHRINKABLE]
    if not failed or stage.crashes:
        return verdicts
    budget = min(SHRINK_CALLS_PER_RULE, SHRINK_CALLS // len(failed))
    better: dict[str, Verdict] = {}
    with suppress(RunStopped):
        stage.connection.warm_up()
        shrunk = []
        for verdict in failed:
            failure = ledger.tallies[verdict.rule.name].failure()
            assert failure is not None
            shrunk.append(shrink(stage, verdict.rule.name, failure, budget))
        stage.connection.hang_up()
        for verdict, failure in zip(failed, shrunk, strict=True):
            if again := fails(stage, verdict.rule.name, failure.script):
                evidence = describe(again, stage.environment)
            else:
                assert verdict.evidence is not None
                details = f"{verdict.evidence.details}\n{NOT_REPEATABLE}".strip()
                evidence = replace(verdict.evidence, details=details)
            better[verdict.rule.id] = replace(verdict, evidence=evidence)
    return [better.get(verdict.rule.id, verdict) for verdict in verdicts]

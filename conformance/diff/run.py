"""Compare two implementations, or one with the saved outputs of another."""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path

import numpy as np

from flightspec.conformance.checks.plan import search_options
from flightspec.conformance.common.exploration import budget_of, explore, find_rare_episodes, replay
from flightspec.conformance.common.plays import wander
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import require_name
from flightspec.conformance.core.comparer import Comparer
from flightspec.conformance.core.script import load_script
from flightspec.conformance.core.session import Play, Session
from flightspec.conformance.diff.follower import Follower
from flightspec.conformance.diff.in_distribution import (
    DistributionResult,
    compare_surveyed,
    sample_both,
)
from flightspec.conformance.diff.leaves import InfoKeys
from flightspec.conformance.diff.result import DiffResult
from flightspec.conformance.diff.saved import SavedSide
from flightspec.conformance.diff.sides import lead, open_sides
from flightspec.conformance.diff.survey import FEWEST_EPISODES, new_instance, plan_survey
from flightspec.conformance.plugins import Plugin, load_plugin
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.conformance.plugins.registry import blaming_plugins, get_plugin
from flightspec.spec import InputError, Tolerance
from flightspec.spec.loader import DETERMINISM
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.validation import as_list

EPISODES, STEPS = 40, 300
MOST_EPISODES, MOST_STEPS = 100_000, 100_000
EPISODES_A_SCRIPT = 4
FLOAT32_STEP = float(np.finfo(np.float32).eps)
Side = str | Candidate


@blaming_plugins()
def diff(
    a: Side | None,
    b: Side,
    spec: str | None = None,
    *,
    tolerance: float = 1e-6,
    ignore_info: Sequence[str] = (),
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    budget: int | None = None,
    policy: str | None = None,
    progress: Progress = unwatched,
    script: str | Path | None = None,
    against: str | Path | None = None,
) -> DiffResult:
    """Play the same seeds and actions on two implementations, and find where they differ.

    Args:
        a: The implementation whose spaces and masks choose the actions. None with `against`.
        b: The other. A `Candidate` gives a side its own arguments, import path and Python.
        spec: Use this spec's directed play, and not random actions.
        tolerance: How far two floats may lie apart. Integers and flags must be equal.
        ignore_info: Keys of `info` to leave out, or patterns such as `time*`.
        episodes: How many random episodes to play. By default 40, or fewer on a slow environment.
        steps: The most steps of an episode. By default 300 at random, and no limit in the search.
        seed: The first episode's seed, from which the actions and the search are drawn too.
        budget: The steps of the explorer's search, on both sides together. It is made unless
            random play finds a difference.
        policy: Names a policy whose episodes the explorer branches from.
        progress: Called with how much of a search is done, and the total.
        script: A saved script's file, to be played alone.
        against: The file of `save_outputs`, in place of `a`.
    """
    _require_tolerance(tolerance)
    if (a is None) == (against is None) or (against and script):
        raise InputError("Name two implementations, or one and the file that --save wrote.")
    sides = [_candidate(side) for side in (a, b) if side is not None]
    saved = SavedSide.read(Path(against)) if against else None
    calls = None
    if saved:
        spec, plugin = saved.spec, get_plugin(saved.spec if saved.directed else GENERAL_SPEC)
    else:
        spec, plugin = _choose(spec, sides)
    if script:
        its_spec, calls = load_script(Path(script), lambda name: get_plugin(name).spec)
        plugin = get_plugin(its_spec)

    search = search_options(plugin, sides[0], budget, policy)
    with open_sides(sides, plugin, spec, search) as (sessions, origins):
        sessions = [replace(session, progress=progress) for session in sessions]
        lacks = {*(saved.lacks if saved else ()), *(lack for s in sessions for lack in s.lacks)}
        comparer = _comparer(plugin, tolerance, as_list(ignore_info), "observation" not in lacks)
        leader = None if saved else _limited(sessions[0], sessions[1])
        follower = Follower(sessions[-1], leader, comparer, unseeded="python" not in lacks)
        if saved:
            for trace, explored in saved.traces(sessions[-1].model):
                follower.follow(trace, explored)
        elif calls is not None:
            follower.follow_script(calls)
        elif leader:
            lead(leader, _plays(plugin, episodes, steps, seed), seed, follower.follow)
            for play in _searches(plugin, [leader, sessions[1]], steps):
                if not (follower.earliest or follower.accepted):
                    lead(leader, [play], seed, partial(follower.follow, explored=True))
        notes = saved.notes if saved else []
        if "observation" in lacks:
            notes.append("One side gives no observation, so none was compared.")
        if DETERMINISM in lacks:
            notes.append("One side is registered as nondeterministic, so use --in-distribution.")
        names = saved.impl if saved else sides[0].name, sides[-1].name
        played = tuple((session.client.candidate, frozenset(session.lacks)) for session in sessions)
        result = DiffResult(*names, plugin.name, tolerance, notes=tuple(notes), sides=played)
        return follower.conclude(replace(result, origins=("", *origins)[-2:]))


@blaming_plugins()
def diff_in_distribution(
    a: Side,
    b: Side,
    spec: str | None = None,
    *,
    tolerance: float = 1e-6,
    ignore_info: Sequence[str] = (),
    budget: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    policy: str | None = None,
    progress: Progress = unwatched,
) -> DistributionResult:
    """Test whether two implementations are the same task, whatever their generators.

    Args:
        a: The implementation whose action space gives the actions.
        b: The other.
        spec: Leave out the keys of `info` that this spec does not publish.
        tolerance: How far two values may lie apart, beyond float32's rounding.
        ignore_info: Keys of `info` to leave out, or patterns such as `time*`.
        budget: About how many steps each side plays: 56,000, or fewer if one is slow.
        episodes: How many episodes of each group to play, in place of a budget.
        steps: The most steps of an episode.
        seed: Decides every seed and action.
        policy: Names one more policy to play on both sides.
        progress: Called with how much is done, and the total.
    """
    _require_tolerance(tolerance)
    _require_limits(episodes, steps, seed, FEWEST_EPISODES)
    sides, general = [_candidate(a), _candidate(b)], get_plugin(GENERAL_SPEC)
    plugin = load_plugin(spec or GENERAL_SPEC)
    opener = search_options(plugin, sides[0], budget, policy).policy
    with ExitStack() as stack:
        policies = [opener and stack.enter_context(opener()) for _ in sides]
        sessions, origins = stack.enter_context(open_sides(sides, general, plugin.name))
        observed = not any("observation" in session.lacks for session in sessions)
        comparer = _comparer(general, tolerance, (), observed)
        survey = plan_survey(
            sessions,
            tolerance=tolerance,
            info=InfoKeys(plugin.info_keys, as_list(ignore_info)),
            budget=budget,
            episodes=episodes,
            steps=steps,
            seed=seed,
            policy=policies[0],
        )
        spaces = comparer.spaces(*map(new_instance, sessions))
        samples = sample_both(survey, sessions, policies, progress)
    result = compare_surveyed(survey, samples[0], samples[1], [side.name for side in sides])
    return replace(result, spaces=tuple(spaces.values()), origins=tuple(origins))


def _require_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise InputError(f"The tolerance is a number from 0, not {tolerance}.")


def _comparer(plugin: Plugin, tolerance: float, ignored: Sequence[str], observed: bool) -> Comparer:
    comparer = Comparer(
        ("observation", "terminated", "truncated", "reward", "info", "mask"),
        info_keys=None,
        tolerance=Tolerance(tolerance),
        # Two nearly equal numbers may round to neighbouring float32 values.
        observation_tolerance=Tolerance(tolerance, FLOAT32_STEP if tolerance else 0),
        symmetric=True,
        ignored_info=ignored,
        required_info=plugin.spec.info_schema.get("required", ()),
    )
    return comparer if observed else comparer.without("observation")


def _limited(leader: Session, follower: Session) -> Session:
    """The leader's session, which plays only what both sides can, and no more than the slower."""
    lacking = leader.found_lacking | (follower.lacks - {"python"})
    refused = leader.refused | follower.refused
    effort = min(leader.effort, follower.effort, key=lambda effort: effort.share)
    return replace(leader, found_lacking=lacking, refused=refused, effort=effort)


def _searches(plugin: Plugin, sides: Sequence[Session], steps: int | None) -> list[Play]:
    """For each side, a play that searches it and has the leader play what was found."""
    if not (explore in plugin.plays or sides[0].search.is_asked_for):
        return []
    given = sides[0].search.budget

    def search_side(number: int, leader: Session) -> None:
        budget = budget_of(leader) if given is None else -(-given // len(sides))
        rng = random.Random(leader.rng.random() + number)
        found = find_rare_episodes(
            replace(sides[number], rng=rng, reach=leader.reach), budget, steps
        )
        for suspect in found.suspects:
            replay(leader, [suspect["way"]])
        replay(leader, found.rare, again=True)
        replay(leader, found.varied)

    return [wraps(search_side)(partial(search_side, number)) for number in range(len(sides))]


def save_outputs(
    impl: Side,
    path: str | Path,
    spec: str | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    budget: int | None = None,
    policy: str | None = None,
    force: bool = False,
    tell: Callable[[str], None] = lambda line: None,
) -> int:
    """Keep what `impl` returns in the file `path`, and return the number of random episodes.

    Those that the search finds are kept too, and `tell` is given each line on what was reached.
    Only with `force` does it replace a file that holds anything but saved outputs.
    The other arguments are those of `diff`, which takes the file as `against`.
    """
    protect((path, Kind.SAVED_OUTPUTS), force=force)
    candidate = _candidate(impl)
    spec, plugin = _choose(spec, [candidate])
    search = search_options(plugin, candidate, budget, policy)
    with open_sides([candidate], plugin, spec, search) as ([session], _):
        facts = (plugin.name != GENERAL_SPEC, candidate.name, sorted(session.lacks))
        with SavedSide(Path(path), spec, *facts).writing() as write:
            if not (count := lead(session, _plays(plugin, episodes, steps, seed), seed, write)):
                raise InputError(f"{candidate.name} could not be reset, so nothing was saved.")
            lead(session, _searches(plugin, [session], steps), seed, partial(write, explored=True))
    for line in (*session.reach.gaps, *session.reach.text_lines(session.steps.total)):
        tell(line)
    return count


def _candidate(side: Side) -> Candidate:
    return side if isinstance(side, Candidate) else Candidate(require_name(side))


def _choose(spec: str | None, sides: Sequence[Candidate]) -> tuple[str, Plugin]:
    """The spec's name, and whose plays to use. Directed play chooses the published arguments."""
    plugin = load_plugin(spec or GENERAL_SPEC)
    published = {*plugin.arguments, *plugin.optional_arguments}
    fixed = any(published & side.arguments.keys() for side in sides)
    return plugin.name, get_plugin(GENERAL_SPEC) if fixed else plugin


def _require_limits(episodes: int | None, steps: int | None, seed: int, fewest: int = 1) -> None:
    ranges = (episodes, fewest, MOST_EPISODES), (steps, 1, MOST_STEPS), (seed, 0, math.inf)
    if not all(given is None or least <= given <= most for given, least, most in ranges):
        limits = f"{fewest} to {MOST_EPISODES:,} episodes of 1 to {MOST_STEPS:,} steps"
        raise InputError(f"A diff plays {limits}, from a seed that is not negative.")


def _plays(plugin: Plugin, episodes: int | None, steps: int | None, seed: int) -> list[Play]:
    _require_limits(episodes, steps, seed)
    directed = [] if plugin.name == GENERAL_SPEC else plugin.plays
    return [_random_episodes(episodes, steps, seed), *(p for p in directed if p is not explore)]


def _random_episodes(episodes: int | None, steps: int | None, first_seed: int) -> Play:
    """A play of seeded episodes of random actions. The last of each script carries on unseeded."""

    def play(session: Session) -> None:
        count = episodes or session.effort.repeats(EPISODES)
        longest = steps or int(min(STEPS, session.effort.longest))
        session = replace(session, effort=replace(session.effort, longest=longest))
        for first in range(0, count, EPISODES_A_SCRIPT):
            with session.script() as run:
                env = run.make()
                for number in range(first, min(first + EPISODES_A_SCRIPT, count)):
                    is_last = (number + 1) % EPISODES_A_SCRIPT == 0
                    env.reset(None if is_last else first_seed + number)
                    wander(env, session.rng, longest)

    return play

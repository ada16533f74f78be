"""Play a solution to make its answer key, and refuse one that is itself faulty."""

import pickle
import random
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from flightspec.conformance.checks.text import failure_text
from flightspec.conformance.common.exploration import budget_of
from flightspec.conformance.common.plays import SEEDS, wander
from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.trace import Episode, Trace
from flightspec.conformance.core.verdicts import Report
from flightspec.conformance.diff.leaves import InfoKeys
from flightspec.conformance.solutions.census import (
    TRUNCATION,
    Census,
    count_steered,
    roam,
    routes_to,
)
from flightspec.conformance.solutions.judge import ROAMED_SHARE, check_with, search
from flightspec.conformance.solutions.key import AnswerKey, pack_trace
from flightspec.conformance.solutions.lockstep import Lockstep
from flightspec.conformance.solutions.places import Arrivals
from flightspec.conformance.solutions.sample import SolutionSample
from flightspec.spec import InputError
from flightspec.spec.loader import DETERMINISM

SMALL_SEARCHES, SMALL_SHARE = 5, 0.25
"""A situation is owed if each of these searches reaches it. The first gives the public episodes."""
OFTEN_ROAMED = 12
"""It is owed too if so many episodes reach it along the routes, which a submission follows too."""
SURVEYED_SHARE, RANDOM_SHARE = 0.4, 0.01
STEPS_A_SCRIPT, RANDOM_STEPS, MOST_ROUTES = 400, 40, 4


def study(
    solution: Candidate, blank: AnswerKey, invariants: Sequence[Invariant], private: str
) -> tuple[AnswerKey, Report]:
    """Fill in a key, and check the solution on the way. `private` seeds the unpublished scripts."""
    keys, problems = [], []

    def study(session: Session) -> None:
        try:
            keys.append(_study(session, blank, private))
        except InputError as error:  # a rule that it breaks says more
            problems.append(error)

    report = check_with(solution, blank, study, invariants=invariants)
    _refuse_if_faulty(report)
    if problems:
        raise problems[0]
    return keys[0], report


def with_secret_scripts(solution: Candidate, key: AnswerKey, salt: str) -> AnswerKey:
    """The key with scripts on secret seeds in place of its own."""
    scripts = []

    def record(session: Session) -> None:
        session = replace(session, rng=random.Random(f"salt {salt}"))
        scripts.extend(_record(session, search(session, key.budget), key.budget))

    _refuse_if_faulty(check_with(solution, key, record))
    return replace(key, scripts=scripts, public=0)


def _refuse_if_faulty(report: Report) -> None:
    told = [failure_text(verdict) for verdict in report.failures[:1]]
    if problem := "\n".join([*told, *report.reach.gaps]):
        raise InputError(f"The solution is faulty, so nothing can be graded by it.\n{problem}")


def _study(session: Session, key: AnswerKey, private: str) -> AnswerKey:
    if DETERMINISM in session.lacks or session.is_vector:
        raise InputError("A solution must be a single environment whose seed decides its episodes.")
    budget = key.budget or budget_of(session)
    whole, censuses = Census(), [Census() for _ in range(SMALL_SEARCHES)]
    ignored, public, arrivals = {*key.ignored_info}, list[Episode](), Arrivals()
    for census in censuses:
        found = search(session, int(SMALL_SHARE * budget))
        census.add(found)
        whole.add(found)
        arrivals.add(found)
        public = public or found
        for frame in (frame for episode in found for frame in episode.frames):
            ignored.update(place[0] for place in frame.event.reply.get("clock_readings", ()))
            ignored.update(["action_mask"] if frame.mask is not None else [])
    scripts = _record(session, public, budget)
    key = replace(key, ignored_info=sorted(ignored), budget=budget, public=len(scripts))

    unpublished, roamed = replace(session, rng=random.Random(private)), Census()
    whole.add(found := search(unpublished, budget))
    arrivals.add(found)
    key = replace(key, scripts=[*scripts, *_record(unpublished, found, budget)])

    def keep(episodes: Sequence[Episode]) -> None:
        roamed.add(episodes)
        arrivals.add(episodes)

    events = (each for each in whole.situations() if each.subject != TRUNCATION)
    rarest = sorted(events, key=whole.episodes.__getitem__)[:MOST_ROUTES]
    routes = routes_to(rarest, [*public, *found])
    table = roam(session, routes, int(ROAMED_SHARE * budget), keep)
    key = replace(key, routes=routes, table=table, steered=count_steered(session))
    situations = [
        each
        for each in whole.situations()
        if each.topic != "info"
        or not any(fnmatchcase(each.subject, f"* '{name}' *") for name in ignored)
    ]
    owed = [
        each
        for each in situations
        if all(each in census for census in censuses) or roamed.episodes[each] >= OFTEN_ROAMED
    ]
    key = replace(key, situations=situations, owed=owed, places=arrivals.places())
    if session.client.breakdowns or not key.scripts:
        return key
    session.client.stop_process()
    for told in Lockstep(key).play(session).failures.values():
        raise InputError(
            f"The solution is faulty: it differs from itself in another process. At {told.summary}."
        )
    key = replace(key, steps_draw=_steps_draw(session, key))
    has_chance = key.steps_draw or bool(Lockstep(key).play(session, seed_shift=1).failures)
    info = InfoKeys(ignored=key.ignored_info)
    sample = SolutionSample.take(session, key.tolerance, info, int(SURVEYED_SHARE * budget))
    return replace(key, has_chance=has_chance, survey=pickle.dumps(sample))


def _record(session: Session, found: Sequence[Episode], budget: int) -> list[bytes]:
    """Scripts of the episodes that a search found, and of some random ones."""
    scripts: list[bytes] = []

    def keep(trace: Trace, only: object) -> None:
        session.on_trace(trace, None)
        scripts.extend([pack_trace(trace)] if trace.episodes else [])

    ways = [(episode.seed or 0, episode.actions) for episode in found]
    recording = replace(session, on_trace=keep)
    while ways:
        with recording.script() as run:
            env = run.make()
            while ways and len(run.trace.events) < STEPS_A_SCRIPT:
                seed, actions = ways.pop(0)
                env.reset(seed)
                env.step(*actions)
        if not run.trace.episodes:
            break
    for _ in range(int(RANDOM_SHARE * budget) // STEPS_A_SCRIPT + 1):
        with recording.script() as run:
            env = run.make()
            while len(run.trace.events) < STEPS_A_SCRIPT:
                env.reset(session.rng.randrange(SEEDS))
                wander(env, session.rng, RANDOM_STEPS)
    return scripts


def _steps_draw(session: Session, key: AnswerKey) -> bool:
    """Whether the steps of any episode move a random generator."""
    for episode in (episode for trace in key.traces(session.model) for episode in trace.episodes):
        with session.script(judged=False) as run:
            env = run.make()
            env.reset(episode.seed)
            env.get("generator_states")
            env.step(*episode.actions)
            env.get("generator_states")
        if len({repr(event.value) for event in run.trace.probes("generator_states")}) > 1:
            return True
    return False

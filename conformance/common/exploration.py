"""The play that has the explorer search a candidate, and then plays what it found to be judged."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from flightspec.conformance.common.costs import effort_for
from flightspec.conformance.common.determinism import pairs_with_one_start
from flightspec.conformance.common.plays import SEEDS, wander
from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.comparer import exactly
from flightspec.conformance.core.effort import USUAL_BUDGET
from flightspec.conformance.core.explorer.outcome import Suspect, Way
from flightspec.conformance.core.explorer.remote import Found, search
from flightspec.conformance.core.explorer.search import Settings
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import SAMPLED, Reset, Restart, Step
from flightspec.conformance.core.session import RemoteEnv, ScriptRun, Session, play
from flightspec.conformance.core.trace import Episode, Trace
from flightspec.spec import InputError
from flightspec.spec.loader import DETERMINISM

HORIZON = 5_000
"""The steps after which an endless episode is left, in a search of up to the thorough size."""
KEPT_SHARE = 20
"""Ordinary episodes are kept for one step in so many of the usual search."""
GUIDED_EPISODES, GUIDED_SHARE = 10, 10
STEPS_AFTER = 3
STEPS_AGAIN = 500
"""The longest episode that is played twice in a row, as for a win after a win."""
SUSPECT_TWINS = 8


@play(
    *("api.no-exceptions", "api.responsive", "api.*-returns", "api.fresh-buffers"),
    *("api.deterministic", "api.reset-forgets", "api.unseeded-resets", "api.same-in-any-process"),
    *("api.no-auto-reset", "api.render", "info.*", "observation.*", "reward.*", "invariant*"),
    weight=200,
)
def explore(session: Session) -> None:
    """Search for rare states, and play the episodes that reach them, the rarest with twins."""
    found = find_rare_episodes(session)
    for number, suspect in enumerate(found.suspects, start=1):
        _replay_suspect(session, suspect, found if number == len(found.suspects) else Found())
    rare = replay if DETERMINISM in session.lacks else _replay_twins
    session.adapter.inspect(session, [*rare(session, found.rare), *replay(session, found.varied)])


def find_rare_episodes(
    session: Session, budget: int | None = None, longest: int | None = None
) -> Found:
    """Search for `budget` steps, and add the figures to the session's reach.

    No episode of the search has more than `longest` steps.
    """
    if not (budget := budget_of(session) if budget is None else budget):
        session.reach.extend(Reach(budget=0))
        return Found()
    horizon = min(HORIZON * max(budget // (10 * USUAL_BUDGET), 1), budget // 4 + 1)
    if "own-horizon" in session.model.spec.traits:
        horizon = session.model.step_limit(session.model.configure({})) + 1
    horizon = min(horizon, longest or horizon)
    keep = int(min(budget, (budget * USUAL_BUDGET) ** 0.5)) // KEPT_SHARE + 10
    guides = _follow_policy(session, budget // GUIDED_SHARE, horizon)
    settings, found = Settings(str(session.rng.random()), budget, horizon, keep, guides), Found()
    with session.script() as run:
        env = run.make()
        if session.model.is_discrete or env.instance.action_space.sample(session.rng) is not None:
            session.client.warm_up()
            found = search(env, settings)
            figures = dict(found.figures)
            steps, gaps = figures.pop("steps", 0), []
            if found.problem:
                gaps.append(f"The search for rare states could not be made: it {found.problem}")
            reach = Reach(**figures, budget=budget, search_steps=steps, gaps=gaps)
            reach.lines = found.lines
            session.reach.extend(reach)
    return found


def budget_of(session: Session) -> int:
    """The steps of a search. The cost of a step is measured now, unless the plug-in did."""
    effort = effort_for(session) if session.effort.budget is None else session.effort
    return effort.budget or 0


def _follow_policy(session: Session, steps: int, horizon: int) -> list[Way]:
    """Play the caller's policy for one whole episode, and for more until `steps` are used."""
    if session.search.policy is None:
        return []
    guides: list[Way] = []
    with session.search.policy() as policy, session.script() as run:
        env = run.make()
        while len(guides) < GUIDED_EPISODES and (steps > 0 or not guides):
            env.reset(seed := session.rng.randrange(1, SEEDS))
            guides.append((seed, follow(env, policy, horizon)))
            steps -= len(guides[-1][1])
    return guides


def follow(env: RemoteEnv, policy: Any, steps: int) -> list[Any]:
    """Let a policy play up to `steps` of an episode that has just begun, and return its actions."""
    policy.begin(env.instance.episodes[-1].seed or 0)
    actions: list[Any] = []
    while env.instance.running and len(actions) == env.steps_taken < steps:
        actions.append(_as_action(policy.act(env.frame), env))
        env.step(actions[-1])
    if env.instance.running and len(actions) > env.steps_taken:
        raise InputError(f"The policy chose {actions[-1]!r:.60}, which the mask forbids there.")
    return actions


def _as_action(answer: Any, env: RemoteEnv) -> Any:
    """A policy's answer as a script holds it. One outside the space is the policy's mistake."""
    action, space = plain(answer), env.instance.action_space
    if len(space.sizes) == 1 and np.size(action) == 1 and isinstance(action, list | bool):
        action = np.reshape(action, space.space.shape).astype(int).tolist()
    if not space.holds(action):
        raise InputError(f"The policy chose {action!r:.60}, which is not in {space.space}.")
    return action


def replay(session: Session, ways: Sequence[Way], again: bool = False) -> list[Episode]:
    """Play some episodes on one instance. With `again`, each that ends is played twice."""
    if not ways:
        return []
    with session.script() as run:
        _play(run.make(), ways, again)
    return _seeded(run.trace)


def _seeded(trace: Trace) -> list[Episode]:
    """The first instance's episodes that have a seed."""
    return [each for made in trace.made[:1] for each in made.episodes if each.seed is not None]


def _play(
    env: RemoteEnv, ways: Iterable[Way], again: bool, after: dict[int, list[Any]] | None = None
) -> None:
    """Each episode that ends is followed by an unseeded one. `after` keeps its actions, by seed."""
    after = {} if after is None else after
    for seed, actions in ways:
        for _ in range(2 if again and len(actions) <= STEPS_AGAIN else 1):
            env.reset(seed)
            if not env.step(*actions).ended:
                break
        else:
            env.reset()
            if seed in after:
                env.step(*after[seed])
            else:
                after[seed] = wander(env, env.run.session.rng, STEPS_AFTER)


def _replay_twins(session: Session, ways: Sequence[Way]) -> list[Episode]:
    """Play some episodes, and then backwards in another process, so that all else has changed.

    If twins differ, simpler scripts tell chance and earlier episodes from the process.
    """

    def play_twice(ways: Sequence[Way], restart: bool) -> Trace:
        after: dict[int, list[Any]] = {}
        with session.script() as run:
            _play(run.make("first"), ways, False, after)
            run.play([Restart()] if restart else [])
            _play(run.make("second"), ways[::-1], True, after)
        return run.trace

    if not ways:
        return []
    session.client.warm_up()
    if differing := _differing(trace := play_twice(ways, restart=True)):
        way = (differing.lineage[0].seed or 0, differing.lineage[0].actions)
        session.client.stop_process()
        if not (_on_new_instances(session, way) or _differing(play_twice([way], restart=False))):
            session.client.stop_process()
            play_twice(ways, restart=False)
    return _seeded(trace)


def _differing(trace: Trace) -> Episode | None:
    """The first episode that differs from its twin."""
    comparer = exactly(trace)
    pairs = pairs_with_one_start(trace)
    return next((twin for one, twin in pairs if comparer.episodes(twin.frames, one.frames)), None)


def _on_new_instances(session: Session, way: Way) -> bool:
    """Play one episode on several new instances, as chance may agree once. Tells if any differ."""
    with session.script() as run:
        for _ in range(
            1 + session.effort.repeats(min(SUSPECT_TWINS, HORIZON // (len(way[1]) + 1)))
        ):
            _play(run.make(), [way], again=False)
    return _differing(run.trace) is not None or _has_failed(run)


def _has_failed(run: ScriptRun) -> bool:
    return any(event.failure for event in run.trace.events)


def _replay_suspect(session: Session, suspect: Suspect, found: Found) -> None:
    """Play an episode in which something went wrong: alone, and then after those before it.

    If its last call failed in the search and does not now, the search's own record of it is judged.
    """
    if _on_new_instances(session, suspect["way"]):
        return
    *history, first = suspect["history"] or [suspect["way"]]
    with session.script() as run:
        _play(run.make("new"), [first], again=False)
        used = run.make("used")
        for seed, actions in (*history, first):
            used.reset(seed)
            used.step(*actions)
    if _has_failed(run) or not (suspect["error"] or found.breakdown):
        return
    with session.script() as run:
        env, (seed, actions) = run.make(), suspect["way"]
        last: Reset | Step = Reset(env.name, seed)
        if actions:
            env.reset(seed)
            env.step(*actions[:-1])
            last = Step(env.name, actions[-1], "int" if session.model.is_discrete else SAMPLED)
        if found.breakdown:
            run.trace.record_breakdown(last, found.breakdown)
        else:
            run.trace.record(last, {"error": suspect["error"]})

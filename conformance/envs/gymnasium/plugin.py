"""The plug-in for any Gymnasium environment. It learns the spaces from the candidate."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from flightspec.conformance.common.costs import effort_for
from flightspec.conformance.common.exploration import explore
from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.digests import RecentReplies
from flightspec.conformance.core.session import Adapter
from flightspec.conformance.envs.gymnasium import functional, inspection
from flightspec.conformance.envs.gymnasium.checks import checks
from flightspec.conformance.plugins import Episode, Frame, Plugin, Session, play, wander
from flightspec.spec import Spec
from flightspec.spec.loader import DETERMINISM

LONG_STEPS = 300
LONG_SEEDS, MANY_SEEDS = 8, 60
SHORT_STEPS = 36
STICKY = 0.9
MOST_UNSEEDED = 15
INSPECTED_STEPS = 4
"""About how many steps are rendered, besides the last, of each episode that the explorer found."""


class AnyEnvironment(Adapter):
    """Hides the `state` probe from comparisons, and renders what the explorer found."""

    def complete(self, frame: Frame) -> None:
        frame.state = None  # the probe reports on the observation, and shows no state

    def inspect(self, session: Session, episodes: Sequence[Episode]) -> None:
        sparing = replace(session, effort=replace(session.effort, steps=INSPECTED_STEPS))
        inspection.inspect_episodes(sparing, episodes[: session.effort.repeats(len(episodes))])


def fit_to_candidate(session: Session) -> Session:
    """Find out whether the candidate has a mask method, and play less if it is slow."""
    with replace(session, probes_batches=True).script() as run:
        env = run.make()
        env.get("space_classes")
        env.get("is_nondeterministic")
        env.get("has_mask_method")
    if any(event.value is True for event in run.trace.probes("is_nondeterministic")):
        session = replace(session, found_lacking=session.found_lacking | {DETERMINISM})
    has_mask_method = run.trace.events[-1].value is True
    session = replace(session, adapter=AnyEnvironment(), has_mask_method=has_mask_method)
    return replace(session, effort=effort_for(session), recent=RecentReplies())


@play(
    "api.deterministic",
    "api.unseeded-resets",
    "api.no-exceptions",
    "info.*",
    "observation.*",
    "reward.*",
    weight=12,
)
def long_twins(session: Session) -> None:
    """Each seed twice for hundreds of steps, in as many episodes as that takes."""
    steps = int(session.effort.longest)
    for stickiness in islice(cycle((0, 0, STICKY)), session.effort.repeats(LONG_SEEDS)):
        with session.script() as run:
            first, played, left = run.make("first"), list[tuple[int | None, list[Any]]](), steps
            for start in (session.rng.randrange(1, SEEDS), *[None] * MOST_UNSEEDED):
                if left > 0:
                    first.reset(start)
                    played.append((start, wander(first, session.rng, left, stickiness)))
                    left -= len(played[-1][1])
            second = run.make("second")
            for start, actions in played:
                second.reset(start)
                second.step(*actions)


@play("api.deterministic", "api.reset-forgets", "info.*", "observation.*", weight=6)
def many_twins(session: Session) -> None:
    """Short episodes on small seeds and large, for faults that show on one seed in several.

    The twin takes them in reverse, so that whatever survives a reset differs between the two.
    """
    with session.script() as run:
        first, played = run.make("first"), list[tuple[int, list[Any]]]()
        while len(played) <= session.effort.repeats(MANY_SEEDS):
            first.reset(seed := session.rng.choice([len(played), session.rng.randrange(SEEDS)]) + 1)
            steps = session.rng.randint(1, min(session.effort.steps, SHORT_STEPS))
            played.append((seed, wander(first, session.rng, steps, STICKY * (len(played) % 2))))
        second = run.make("second")
        for seed, actions in reversed(played):
            second.reset(seed)
            second.step(*actions)


def name_action(action: Any) -> str:
    text = json.dumps(json.loads(json.dumps(action), parse_float=lambda x: round(float(x), 3)))
    return text if len(text) <= 40 else f"{text[:37]}..."


PLUGIN = Plugin(
    spec=Spec("gymnasium"),
    reference="gymnasium:CartPole-v1",
    step_limit=lambda config: LONG_STEPS,
    name_action=name_action,
    checks=checks | inspection.checks | functional.checks,
    plays=[
        explore,
        long_twins,
        many_twins,
        inspection.render_and_relabel,
        functional.transform_calls,
    ],
    probes=tuple(map(Path(__file__).with_name, ("probes.py", "functional_probes.py"))),
    fit=fit_to_candidate,
)

"""Calls that an implementation must refuse."""

from collections.abc import Iterator

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.envs.routing.arguments import LAB_NUMBERS, SPEC, features_of
from flightspec.conformance.envs.routing.features import NONSENSE
from flightspec.conformance.envs.routing.plays.edge_networks import tied_network


@play("api.bad-slot", "api.step-after-end")
def overstep(session: Session) -> None:
    """Slots outside the space, and steps after each kind of ending."""
    settings: list[tuple[Config, list[int]]] = [
        ({}, [2, 0, 7]),
        ({"profile": "storm"}, [2, 3]),
        ({"buffer": 600}, [0]),
    ]
    with session.script() as run:
        for config, slots in settings:
            env = run.make(**config)
            for slot in (-1, -5, env.instance.n_actions, 258, 1000):
                env.reset(session.rng.randrange(1000))
                env.call("step", slot)
            for slot in slots * 4:
                env.reset(session.rng.randrange(1000))
                if env.step(slot).ended:
                    env.call("step", session.rng.choice((0, slot)))


def _beyond_the_limits() -> Iterator[Config]:
    roomy = {"deadline": 1, "horizon": SPEC.parameters["horizon"].maximum}
    for name in LAB_NUMBERS:
        limits = SPEC.parameters[name]
        for value in (limits.minimum - 1, limits.maximum + 1, limits.default + 0.5):
            yield roomy | {name: value}
    yield {"deadline": 501, "horizon": 500}
    yield from (
        {"scenario": "north-south"},
        {"profile": "mixed"},
        {"rebook_delay": 0},
        {NONSENSE: 2},
    )


def _beyond_the_features() -> Iterator[Config]:
    yield from ({"ready": ready} for ready in (-1, 540, 600, 20.5))
    yield from ({"origin": "XXX"}, {"destination": "XXX"}, {"origin": "DEN", "destination": "DEN"})
    yield from ({"itinerary": ids} for ids in (["F2"], ["F5"], ["F9"], ["F3", "F5"], ["F2", "F3"]))
    network = tied_network({}) | {"limits": {"max_attempts": [1, 4], "horizon": [60, 20000]}}
    yield from ({"network": network, "max_attempts": 5}, {"network": network, "horizon": 10081})


@play("surface.limits")
def exceed_limits(session: Session) -> None:
    with session.script() as run:
        env = run.make()
        supported = (c for c in _beyond_the_features() if session.lacks.isdisjoint(features_of(c)))
        for arguments in ({}, *_beyond_the_limits(), *supported):
            env.get("construct", arguments)

"""Checks of the reward, from the candidate's own reason and clock."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.transition import is_reward
from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.trace import Event, Frame, Unreadable
from flightspec.conformance.envs.routing.arguments import SPEC
from flightspec.conformance.envs.routing.journey import Journey, same
from flightspec.reference.routing import Reward, reward

checks: Checks[Journey] = Checks()


def terms_of(frame: Frame) -> list[Any]:
    terms = frame.info.get("reward_terms")
    values = [terms.get(name) for name in Reward._fields] if isinstance(terms, dict) else [None]
    if not all(map(is_reward, values)):
        raise Unreadable("info.schema")
    return values


def same_reward(actual: Any, due: float, field: str, event: Event, subject: str = "") -> Finding:
    """A float32 is held to the precision that it has."""
    tolerance = SPEC.tolerances["observation" if isinstance(actual, np.float32) else "reward"]
    value = actual.item() if isinstance(actual, np.generic) else actual
    return same(value, due, field, event, subject, tolerance)


@checks.episode("reward.only-on-arrival")
def only_on_arrival(journey: Journey) -> Iterator[Finding]:
    for frame, trip, _ in journey.stops:
        if not trip.arrived:
            for name, term in zip(Reward._fields, terms_of(frame), strict=True):
                yield same_reward(term, 0.0, f"reward_terms.{name}", frame.event, trip.reason)


def term_on_arrival(name: str, journey: Journey) -> Iterator[Finding]:
    for frame, trip, _ in journey.stops:
        if trip.arrived:
            term, due = terms_of(frame)[Reward._fields.index(name)], getattr(reward(trip), name)
            subject = f"arrived at {trip.clock}"
            yield same_reward(term, due, f"reward_terms.{name}", frame.event, subject)


for _name in Reward._fields:
    checks.episode(f"reward.{_name}")(partial(term_on_arrival, _name))


@checks.episode("reward.sum")
def sum_of_the_terms(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops[1:]:
        terms = terms_of(stop.frame)
        rough = any(isinstance(term, np.float32) for term in terms)
        paid = np.float32(stop.frame.reward) if rough else stop.frame.reward
        yield same_reward(paid, sum(map(float, terms)), "the reward", stop.event)

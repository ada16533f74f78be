"""Checks that a candidate takes the arguments of the features that it has."""

from collections.abc import Iterator
from functools import partial

from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.script import Make
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.arguments import FEATURES, features_of
from flightspec.conformance.envs.routing.journey import Journey
from flightspec.conformance.rules.api import raised_nothing

checks: Checks[Journey] = Checks()


def takes_its_arguments(feature: str, trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Make) and features_of(event.call.kwargs)[-1:] == [feature]:
            yield raised_nothing(event)


for _feature in FEATURES:
    checks.trace(f"api.takes-{_feature}")(partial(takes_its_arguments, _feature))

"""Checks that a candidate takes the arguments of the features that it has."""

from collections.abc import Iterator
from functools import partial

from flightspec.conformance.checks.api import raised_nothing
from flightspec.conformance.checks.findings import Checks, Finding
from flightspec.conformance.checks.script import Make
from flightspec.conformance.checks.trace import Trace
from flightspec.conformance.routing.arguments import FEATURES, features_of
from flightspec.conformance.routing.journey import Journey

checks: Checks[Journey] = Checks()


def takes_its_arguments(feature: str, trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Make) and features_of(event.call.kwargs)[-1:] == [feature]:
            yield raised_nothing(event)


for _feature in FEATURES:
    checks.trace(f"api.takes-{_feature}")(partial(takes_its_arguments, _feature))

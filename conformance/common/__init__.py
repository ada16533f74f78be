"""The checks and plays that suit any environment."""

from typing import Any

from flightspec.conformance.common import api, conventions, determinism, spaces, vector
from flightspec.conformance.core.findings import Checks

COMMON_CHECKS: Checks[Any] = (
    api.checks | spaces.checks | determinism.checks | conventions.checks | vector.checks
)

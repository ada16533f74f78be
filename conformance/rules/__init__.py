"""The checks and plays that suit any environment."""

from typing import Any

from flightspec.conformance.core.findings import Checks
from flightspec.conformance.rules import api, conventions, determinism, spaces

COMMON_CHECKS: Checks[Any] = api.checks | spaces.checks | determinism.checks | conventions.checks

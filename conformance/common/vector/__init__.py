"""The plays and checks of the vector rules, for any spec. docs/vector.md describes them."""

from typing import Any

from flightspec.conformance.common.vector import autoreset, independence, returns
from flightspec.conformance.core.findings import Checks

checks: Checks[Any] = returns.checks | autoreset.checks | independence.checks
"""They run in this order, so that a batch which does not repeat is compared with nothing."""

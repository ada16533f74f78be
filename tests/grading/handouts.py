import pytest

from flightspec.conformance.plugins.registry import get_plugin


def require_described_plays(spec):
    if not any(getattr(play, "rules", ()) for play in get_plugin(spec).plays):
        pytest.skip(f"the plays of {spec} do not say which rules they serve")

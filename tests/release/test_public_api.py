from pathlib import Path

from tests.release.surface import surface


def test_the_public_api_is_the_one_pinned():
    """Add lines and trailing arguments freely. Removing or reordering any breaks a promise."""
    pinned = Path(__file__).with_name("public-api.txt").read_text(encoding="utf-8").splitlines()
    assert surface() == pinned

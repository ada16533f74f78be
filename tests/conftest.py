from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of published pages and recordings that sits beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the recordings of the original environments are not beside this checkout")
    return SHARED

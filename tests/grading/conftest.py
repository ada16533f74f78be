import pytest

from tests.grading.handing_in import grade_team, team


@pytest.fixture(scope="session")
def quiet(tmp_path_factory):
    """The figures of the usual test policy, handed in with nothing odd about it."""
    result = grade_team(tmp_path_factory.mktemp("quiet"), team())
    assert (result.status, result.flags) == ("graded", [])
    assert result.figures.clearances > 0
    return result.figures

"""A points file of version 1 keeps its meaning."""

from pathlib import Path

from flightspec.conformance.grading import Agents


def test_version_1_is_read_whole():
    points = Agents(points=Path(__file__).with_name("points-v1.toml")).points
    assert points.use_best_rank
    assert [(award.points, award.condition) for award in points.awards] == [
        (50, "can be graded"),
        (20, "ahead of the baseline random"),
        (20, "failed at most 20"),
        (10, "rank 3 or better"),
    ]

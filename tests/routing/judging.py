from pathlib import Path

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.candidates import Candidate

PROJECT = Path(__file__).parents[2]


def judge(target, **options):
    """The seeded scripts and directed play alone, without shrinking, on one core."""
    options = {"seeded_only": True, "shrinking": False, "side_by_side": False} | options
    return check(Candidate(target, folder=PROJECT), "routing", **options)


def with_status(report, status):
    return {verdict.rule.name for verdict in report.verdicts if verdict.status == status}

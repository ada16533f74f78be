"""`flightspec diff`: compare two implementations, step for step or in distribution."""

from flightspec.conformance.diff.in_distribution import DistributionResult
from flightspec.conformance.diff.result import DiffResult
from flightspec.conformance.diff.run import diff, diff_in_distribution, save_outputs

__all__ = ["DiffResult", "DistributionResult", "diff", "diff_in_distribution", "save_outputs"]

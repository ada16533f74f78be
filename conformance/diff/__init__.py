"""`flightspec diff`: play the same seeds and actions on two implementations, and compare."""

from flightspec.conformance.diff.result import DiffResult
from flightspec.conformance.diff.run import diff, save_outputs

__all__ = ["DiffResult", "diff", "save_outputs"]

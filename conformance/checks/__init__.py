"""`flightspec check`: judge an implementation against a spec, and report on it."""

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.verdicts import Evidence, Report, Verdict

__all__ = ["Candidate", "Evidence", "Report", "Verdict", "check"]

"""What every environment shares: scripts, traces, the common rules, and verdicts."""

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.checks.run import check
from flightspec.conformance.checks.verdicts import Evidence, Report, Verdict

__all__ = ["Candidate", "Evidence", "Report", "Verdict", "check"]

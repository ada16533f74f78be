"""Foreign code runs here, in another process. The judge never imports or unpickles it."""

from flightspec.conformance.candidates.candidate import Candidate
from flightspec.conformance.candidates.connection import Connection
from flightspec.conformance.candidates.process import Breakdown

__all__ = ["Breakdown", "Candidate", "Connection"]

"""Foreign code runs here, in another process. The judge never imports or unpickles it."""

from flightspec.conformance.core.candidates.candidate import Candidate
from flightspec.conformance.core.candidates.client import WorkerClient
from flightspec.conformance.core.candidates.errors import ErrorKind, WorkerError

__all__ = ["Candidate", "ErrorKind", "WorkerClient", "WorkerError"]

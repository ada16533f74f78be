"""Work through a class: reuse what is saved, keep the workers busy, and retry alone."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from flightspec.conformance.grading.results import Result, sha256
from flightspec.conformance.grading.saved import ResultCache
from flightspec.conformance.grading.submissions import Submission, file_stem, read_submission
from flightspec.conformance.grading.workspace import (
    GradedSubmission,
    GradingConfig,
    grade_archive,
    judging_hashes,
    noting_stops,
    our_fault,
)
from flightspec.spec import InputError

POLL_SECONDS = 1.0
WorkItem = Submission | str
"""A submission, or a baseline's name."""


@dataclass(frozen=True)
class Job:
    entry: WorkItem
    sha256: str = ""

    @property
    def name(self) -> str:
        return self.entry.name if isinstance(self.entry, Submission) else self.entry

    @property
    def stem(self) -> str:
        return file_stem(self.name) if isinstance(self.entry, Submission) else f"@{self.name}"


class Batch:
    """Only the submissions being graded are in memory at any time."""

    def __init__(
        self,
        config: GradingConfig,
        cache: ResultCache,
        executor: Executor,
        private: Collection[Path],
        advance: Callable[[int], None],
    ) -> None:
        self.config, self.cache, self.executor = config, cache, executor
        self.private, self.advance = private, advance
        self.results: dict[WorkItem, Result] = {}
        self.reused = 0
        self._running: dict[Future[GradedSubmission], Job] = {}
        self._again: list[WorkItem] = []
        self._last_try = False
        assignment, limits = config.assignment, replace(config.confinement, hidden=())
        hashes = judging_hashes(assignment.kind, assignment.hashes)
        terms = (assignment.kind, assignment.secret, hashes, assignment.judged)
        facts = (*terms, limits, config.release)
        self._terms_key = sha256(repr(facts) + "".join(map(sha256, config.course)))

    def run(self, entries: Iterable[WorkItem], width: Callable[[], int]) -> None:
        """A time-out may be the machine's doing, and a lost worker another submission's."""
        self._work_through(entries, width)
        self._last_try = True
        self._work_through(self._again, lambda: min(1, width()))

    def _work_through(self, entries: Iterable[WorkItem], width: Callable[[], int]) -> None:
        """`width` is asked again while we wait, and raises if no worker is left."""
        for entry in entries:
            self._begin(entry)
            while self._running and len(self._running) >= width():
                self._collect()
        while self._running and width():
            self._collect()

    def _begin(self, entry: WorkItem) -> None:
        job, call = self._prepare(entry)
        if isinstance(call, GradedSubmission):
            self.cache.save(job.stem, None, call)
            self._finish(job, call.result)
        elif saved := self.cache.load(job.stem, self._key(job)):
            self.reused += isinstance(entry, Submission)
            self._finish(job, saved)
        else:
            self._running[self._submit(call)] = job

    def _prepare(
        self, entry: WorkItem
    ) -> tuple[Job, Callable[[], GradedSubmission] | GradedSubmission]:
        """What to run, or the outcome itself if the submission cannot even be read."""
        if isinstance(entry, str):
            return Job(entry), self.config.assignment.baselines()[entry]
        result = Result(entry.name)
        try:
            with noting_stops(result):
                archive = read_submission(entry, self.private)
                job = Job(entry, sha256(archive.data))
                return job, partial(grade_archive, self.config, archive)
        except OSError as error:
            return Job(entry), our_fault(result, error)
        return Job(entry), GradedSubmission(result)

    def _submit(self, call: Callable[[], GradedSubmission]) -> Future[GradedSubmission]:
        try:
            return self.executor.submit(call)
        except Exception as error:  # Dask has many for a scheduler that has gone
            message = f"The workers are gone ({error}). The same command resumes from here."
            raise InputError(message) from None

    def _collect(self) -> None:
        for future in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
            job = self._running.pop(future)
            try:
                outcome, lost = future.result(), False
            except Exception as error:
                outcome, lost = our_fault(Result(job.name, sha256=job.sha256), error), True
            if (lost or outcome.result.status == "timed-out") and self._may_retry():
                self._again.append(job.entry)
            else:
                lasting = outcome.result.status != "grader-error"
                self.cache.save(job.stem, self._key(job) if lasting else None, outcome)
                self._finish(job, outcome.result)

    def _may_retry(self) -> bool:
        """Another user's files outlast a try, and a second begins with a round told in full."""
        limits = self.config.confinement
        could_tell_seeds = self.config.assignment.secret and limits.user and not limits.sandboxed
        return not (self._last_try or could_tell_seeds)

    def _finish(self, job: Job, result: Result) -> None:
        self.results[job.entry] = result
        self.advance(len(self.results))

    def _key(self, job: Job) -> str:
        names = [job.name, *(job.entry.files if isinstance(job.entry, Submission) else ())]
        return sha256(f"{self._terms_key} {job.sha256} {names!a}")

"""Work out what the instructor named: one submission, a class, or a course system's download."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from flightspec.conformance.core.archives import MAX_DEPTH, files_in, unpack_download
from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.envs.entry import holds_implementation
from flightspec.conformance.grading.students.systems import (
    names_a_class,
    read_download,
    read_repositories,
)
from flightspec.conformance.grading.submissions import Submission, by_name, list_entries
from flightspec.conformance.grading.workspace import Assignment
from flightspec.spec import InputError

AGENT_FILES = (".zip", ".csv", ".tsv", ".json")
LEAST_IN_FOLDER = 2
LEAST_IN_ZIP = 3  # two are as likely one student's drafts, and are refused as such
MOST_ZIPS_DEEP = 2


@dataclass
class Finder:
    """Finds submissions. A zipped class is unpacked in `scratch`, and `private` is passed over."""

    assignment: Assignment
    private: Collection[Path]
    scratch: Path
    zips_opened: int = 0

    def find(self, source: Path, single: bool | None) -> tuple[list[Submission], bool]:
        """The submissions by name, and whether `source` is itself one. `single` may say which."""
        found = None
        if single is False or (single is None and source.is_dir() and not self._is_one(source)):
            found = self._members(self._open(source), 0)
        elif single is None:
            found = self._class_in(source, 0)
        if found is None:
            return read_download([source]) or [Submission.at(source)], True
        if not found:
            raise InputError(f"{source} has no submissions in it.")
        for name, count in Counter(submission.name for submission in found).items():
            if count > 1:
                raise InputError(
                    f"{source} has {count} submissions called {name!r}. Keep one, or grade "
                    "each download in turn into the same --out, the oldest first."
                )
        # One student's folder out of a download, which holds files and not submissions.
        if single is None and source.is_dir() and (own := read_download([source])):
            return own, True
        return sorted(found, key=lambda submission: by_name(submission.name)), False

    def _members(self, folder: Path, depth: int) -> list[Submission]:
        """The submissions in a folder that is known to hold a class."""
        entries = list_entries(folder, self.private)
        if download := read_download(entries):
            return download
        work = self._work(entries)
        if len(work) == 1 and (inner := self._class_in(work[0], depth + 1)):
            return [*inner, *(Submission.at(entry) for entry in entries if entry != work[0])]
        sections = {entry: found for entry in work if (found := self._download_in(entry))}
        if not sections and (repositories := read_repositories(folder, entries)):
            return repositories
        return [found for e in entries for found in sections.get(e) or [Submission.at(e)]]

    def _class_in(self, entry: Path, depth: int) -> list[Submission] | None:
        """The submissions in a folder or zip, if it only encloses a class."""
        try:
            folder = self._open(entry)
            entries = list_entries(folder, self.private)
        except InputError:
            return None  # its own row will say what is wrong with it
        if depth > MAX_DEPTH or self._is_one(folder):
            return None
        if download := read_download(entries):
            return download
        work = self._work(entries)
        if len(work) == 1:
            return self._class_in(work[0], depth + 1)
        repositories = read_repositories(folder, work)
        least = LEAST_IN_ZIP if self.zips_opened and not repositories else LEAST_IN_FOLDER
        return self._members(folder, depth) if len({e.stem for e in work}) >= least else None

    def _download_in(self, entry: Path) -> list[Submission] | None:
        """Each section of a course may have a download of its own."""
        try:
            # A zip beside its own unpacked folder would give every student twice.
            if _is_zipped_download(entry) and not entry.with_suffix("").is_dir():
                entry = self._unpack(entry)
            for depth in range(MAX_DEPTH):
                if not entry.is_dir() or self._is_one(entry):
                    break
                entries = list_entries(entry, self.private)
                # Deep in a student's own folder, one name may have Canvas's form by chance.
                is_class = depth == 0 or names_a_class([path.name for path in entries])
                if is_class and (download := read_download(entries)):
                    return download
                if len(entries) != 1:
                    break
                (entry,) = entries
        except InputError:
            pass  # its own row will say what is wrong with it
        return None

    def _open(self, entry: Path) -> Path:
        if entry.is_dir():
            return entry
        if entry.suffix.lower() != ".zip" or self.zips_opened == MOST_ZIPS_DEEP:
            raise InputError(f"--class needs a folder or a zip, and {entry} is neither.")
        self.zips_opened += 1
        return self._unpack(entry)

    def _unpack(self, entry: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch), entry.stem.strip(".") or "class")
        unpack_download(entry, folder)
        return folder

    def _is_one(self, folder: Path) -> bool:
        try:
            return self.assignment.is_one_submission(folder)
        except (OSError, InputError):
            return False  # what cannot be read is reported in its own row

    def _work(self, entries: list[Path]) -> list[Path]:
        """The entries that could each be someone's submission."""
        return [entry for entry in entries if self._is_work(entry)]

    def _is_work(self, entry: Path) -> bool:
        try:
            if isinstance(self.assignment, Environments):
                return holds_implementation(entry, self.assignment.entry_point)
            if entry.is_dir():
                return self.assignment.recognises(entry) or bool(files_in(entry, *AGENT_FILES))
        except (OSError, InputError):
            return True
        return entry.suffix.lower() in AGENT_FILES


def _is_zipped_download(entry: Path) -> bool:
    """Judged by its names alone, so that the students' own zips need not be unpacked here."""
    if entry.suffix.lower() != ".zip" or not entry.is_file():
        return False
    try:
        with zipfile.ZipFile(entry) as archive:
            return names_a_class({p for n in archive.namelist() for p in PureWindowsPath(n).parts})
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False

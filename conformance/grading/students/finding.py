"""Work out what the instructor named: one submission, a class, or a course system's download."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from flightspec.conformance.core.archives import MAX_DEPTH, files_in, unpack_download
from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.envs.entry import holds_implementation
from flightspec.conformance.grading.students.downloads import (
    names_a_class,
    read_download,
    read_repositories,
)
from flightspec.conformance.grading.students.roster import Roster, name_words
from flightspec.conformance.grading.submissions import Submission, by_name, list_entries
from flightspec.conformance.grading.workspace import Assignment
from flightspec.conformance.policies.agent_files import names_in_zip
from flightspec.spec import InputError
from flightspec.spec.support.files import decode, read_head

AGENT_FILES = (".zip", ".csv", ".tsv", ".json")
WORK_FILES = (".py", ".ipynb", ".zip", ".csv", ".tsv")
LEAST_IN_FOLDER = 2
LEAST_IN_ZIP = 3  # two are as likely one student's drafts, and are refused as such
MOST_ZIPS_DEEP = 2
SECTION = re.compile(
    r"(sec(tion)?|tutorial|recitation|period|cohort)([ _-]+\w{1,3}|\d+\w?)", re.IGNORECASE
)
PART_OF_WORK = re.compile(
    r"((flight|routing|4d|my|gym|env|environment|sim|simulator|main|src|code|solution|submission"
    r"|starter|wrapper|util|agent|policy|model|checkpoint|weight|trace|action|train|training|eval"
    r"|log|run|monitor|progress|config|result|output|data|example|notebook|hw|lab|ppo|dqn|a2c|best"
    r"|old|new|orig|original|backup|bak|archive|copy|draft|final|fixed|version|v|step|\d++k)s?\d*+){1,5}"
)
"""A word in the name of one student's file or folder, as opposed to a student's own name."""
SIGNS_OF_WORK = {
    ".ipynb": re.compile(r"class \w*Env\b|def step\("),
    **dict.fromkeys((".csv", ".tsv"), re.compile(r"\baction\b", re.IGNORECASE)),
}
MAX_SEARCHED = 2**24


@dataclass
class Finder:
    """Finds submissions. A zipped class is unpacked in `scratch`, and `private` is passed over."""

    assignment: Assignment
    private: Collection[Path]
    scratch: Path
    roster: Roster | None = None
    zips_opened: int = 0
    _told_class: bool = False
    _judged: dict[Path, bool] = field(default_factory=dict)

    def find(self, source: Path, single: bool | None) -> tuple[list[Submission], bool]:
        """The submissions by name, and whether `source` is itself one. `single` may say which."""
        found, self._told_class = None, single is False
        if single is False or (single is None and source.is_dir() and not self._is_one(source)):
            found = self._members(self._open(source), 0)
        elif single is None:
            found = self._class_in(source, 0)
        if found is None:
            return self._settled(self._download([source]) or [Submission.at(source)]), True
        if not found:
            raise InputError(f"{source} has no submissions in it.")
        for name, count in Counter(submission.name for submission in found).items():
            if count > 1:
                raise InputError(
                    f"{source} has {count} submissions called {name!r}. If they are different "
                    "students', rename one. If they are one student's, keep the latest."
                )
        # One student's folder out of a download, which holds files and not submissions.
        if single is None and source.is_dir() and (own := self._download([source])):
            return self._settled(own), True
        return self._settled(found), False

    def _settled(self, found: list[Submission]) -> list[Submission]:
        """The submissions in order, each known to be work or not. Refuses any that is unclear."""
        if problems := [submission.problem for submission in found if submission.problem]:
            raise InputError("\n".join(problems))
        return [
            each
            if each.origin or len(found) == 1
            else replace(each, is_work=self._is_work(each.files[""]))
            for each in sorted(found, key=lambda submission: by_name(submission.name))
        ]

    def _download(self, entries: list[Path]) -> list[Submission] | None:
        return read_download(entries, self._is_student)

    def _is_student(self, name: str) -> bool:
        return bool(self.roster and self.roster.find(name))

    def _members(self, folder: Path, depth: int) -> list[Submission]:
        """The submissions in a folder that is known to hold a class."""
        entries = list_entries(folder, self.private)
        if download := self._download(entries):
            return download
        work = self._work(entries)
        if len(work) == 1 and (inner := self._class_in(work[0], depth + 1)):
            return [*inner, *(Submission.at(entry) for entry in entries if entry != work[0])]
        sections = {entry: found for entry in work if (found := self._download_in(entry))}
        sections |= self._plain_sections([entry for entry in work if entry not in sections], depth)
        if not sections and (repositories := read_repositories(folder, entries)):
            return repositories
        return [found for e in entries for found in sections.get(e) or [Submission.at(e)]]

    def _plain_sections(self, work: list[Path], depth: int) -> dict[Path, list[Submission]]:
        """The submissions in each entry that is a section. Refuses one that only may be."""
        sections, unclear = {}, {}
        for entry in work:
            name = entry.name if entry.is_dir() else entry.stem
            if depth > MAX_DEPTH or self._is_student(name) or not (folder := self._inside(entry)):
                continue
            inner = self._work(list_entries(folder, self.private))
            people = self._named_for_people(inner, name)
            is_team = bool(self.roster and self.roster.groups_called(name))
            on_roster = [self._is_student(e.name) or self._is_student(e.stem) for e in inner]
            if 2 * sum(on_roster) > len(inner) > 1 or (people and SECTION.fullmatch(name)):
                sections[entry] = self._members(folder, depth + 1)
                continue
            if len(people) > 1 and not is_team:
                unclear[entry] = people
            if entry.is_file():
                shutil.rmtree(folder)  # the copy that was unpacked to look into
        # With --class, the odd entry is one student's. If all are such, they are still sections.
        are_all = len(unclear) + len(sections) == len(work) > 1
        if unclear and (are_all or not self._told_class):
            entry, (first, second, *_) = next(iter(unclear.items()))
            roster = "" if self.roster else ", or add --roster"
            flag = "" if are_all else ", or add --class"
            raise InputError(
                f"{entry.name} holds {first} and {second}, so it may be a section and not one "
                f"student's work. If it is a section, give it a name such as section-1{roster}. "
                f"If it is one student's, take out the drafts{flag}."
            )
        return sections

    def _inside(self, entry: Path) -> Path | None:
        """The folder in which an entry's work lies side by side, unless it is one submission."""
        try:
            if entry.suffix.lower() == ".zip" and entry.is_file():
                if not (SECTION.fullmatch(entry.stem) or self._names_people(entry)):
                    return None
                entry = self._unpack(entry)
            for _ in range(MAX_DEPTH):
                if not entry.is_dir() or self._is_one(entry):
                    break
                inner = self._work(list_entries(entry, self.private))
                if len(inner) != 1 or not inner[0].is_dir() or self._is_student(inner[0].name):
                    return entry
                if len(self._work(list_entries(inner[0], self.private))) < LEAST_IN_FOLDER:
                    return entry
                (entry,) = inner
        except InputError:
            pass  # its own row will say what is wrong with it
        return None

    def _names_people(self, archive: Path) -> bool:
        """Whether a zip may be a section's, judged by its names so that few need unpacking."""
        paths = [PureWindowsPath(name) for name in _names_in(archive)]
        if len({path.parts[:1] for path in paths}) == 1:
            paths = [PureWindowsPath(*path.parts[1:]) for path in paths]
        tops = {Path(path.parts[0]).stem for path in paths if path.suffix.lower() in WORK_FILES}
        return len({_person_in(top, archive.stem) for top in tops} - {""}) > 1

    def _named_for_people(self, work: list[Path], owner: str) -> list[str]:
        """One name of each piece of work that seems to be named for a person, if most are."""
        if any(entry.suffix.lower() != ".json" for entry in work):  # else they may all be weights
            work = [entry for entry in work if self._is_whole(entry)]
        people = {_person_in(entry.stem, owner): entry.name for entry in work}
        parts = sum(not _person_in(entry.stem, owner) for entry in work)
        people.pop("", None)
        return [*people.values()] if len(people) > parts else []

    def _is_whole(self, entry: Path) -> bool:
        """Whether a piece of work could be graded alone, which a log or an analysis could not."""
        if entry.is_dir():
            files = self._work(files_in(entry, *WORK_FILES))
            return self._is_one(entry) or any(map(self._is_whole, files))
        if sign := SIGNS_OF_WORK.get(entry.suffix.lower()):
            try:
                return bool(sign.search(decode(read_head(entry, MAX_SEARCHED), errors="replace")))
            except InputError:
                return True  # its own row will say what is wrong with it
        return entry.suffix.lower() != ".json"

    def _class_in(self, entry: Path, depth: int) -> list[Submission] | None:
        """The submissions in a folder or zip, if it only encloses a class."""
        try:
            folder = self._open(entry)
            entries = list_entries(folder, self.private)
        except InputError:
            return None  # its own row will say what is wrong with it
        if depth > MAX_DEPTH or self._is_one(folder):
            return None
        if download := self._download(entries):
            return download
        work = self._work(entries)
        if len(work) == 1:
            return self._class_in(work[0], depth + 1)
        repositories = read_repositories(folder, work)
        least = LEAST_IN_ZIP if self.zips_opened and not repositories else LEAST_IN_FOLDER
        return self._members(folder, depth) if len({e.stem for e in work}) >= least else None

    def _download_in(self, entry: Path) -> list[Submission] | None:
        """The submissions in an entry that is the download of one section."""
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
                if is_class and (download := self._download(entries)):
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
        if entry not in self._judged:
            self._judged[entry] = self._holds_work(entry)
        return self._judged[entry]

    def _holds_work(self, entry: Path) -> bool:
        try:
            if isinstance(self.assignment, Environments):
                return holds_implementation(entry, self.assignment.entry_point)
            if entry.is_dir():
                return self.assignment.recognises(entry) or bool(files_in(entry, *AGENT_FILES))
        except (OSError, InputError):
            return True
        return entry.suffix.lower() in AGENT_FILES


def _person_in(name: str, owner: str) -> str:
    """What is left of a name without its `owner`'s, and the words for a part or draft of work."""
    words = name_words(name)
    rest = [
        w
        for w in words
        if (w.isdigit() or w not in name_words(owner)) and not PART_OF_WORK.fullmatch(w)
    ]
    person = "".join(rest)
    is_draft_number = rest != words and person.isdigit() and len(person) < 3
    return "" if is_draft_number else person


def _is_zipped_download(entry: Path) -> bool:
    """Whether a zip is a download, by its names, so that students' zips are not unpacked."""
    if entry.suffix.lower() != ".zip" or not entry.is_file():
        return False
    return names_a_class({part for n in _names_in(entry) for part in PureWindowsPath(n).parts})


def _names_in(path: Path) -> list[str]:
    """The names in a zip. A damaged one has none, and its own row will say why."""
    return [name for name in names_in_zip(path) if not name.startswith("__MACOSX")]

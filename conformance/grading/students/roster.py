"""The gradebook or worksheet that a course system exported: who is on it, and where grades go."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flightspec.conformance.grading.results import Result, Student
from flightspec.conformance.grading.students.names import id_key, name_key, name_keys
from flightspec.conformance.grading.students.tables import plain_title, read_number, read_table
from flightspec.spec import InputError
from flightspec.spec.support.words import did_you_mean

IDS = (
    *("id", "identifier", "orgdefinedid", "username", "sid", "studentid", "githubusername"),
    *("sisuserid", "sisloginid", "idnumber", "rosteridentifier", "login"),
)
EMAILS = ("email", "emailaddress")
NAMES = ("student", "fullname", "name", "studentname")
OWN_ID = {"canvas": "id", "moodle": "identifier"}
"""Systems whose downloads carry a number that means something in this one column alone."""
GRADES = ("grade", "score", "totalscore", "points", "pointsawarded")
MAXIMA = ("maximumgrade", "maxpoints", "pointsavailable")
# An assignment's title in Canvas, Blackboard and Brightspace.
ASSIGNMENT = re.compile(
    r"(.+?) *(\(\d+\)$|\[Total Pts: (?!up to).*|Points Grade\b.*)", re.IGNORECASE
)
TOTALS = ("total", "weightedtotal", "overallgrade")
MAXIMUM_IN_TITLE = re.compile(r"(?:Total Pts|MaxPoints): ?([\d.,]+)", re.IGNORECASE)
NOT_STUDENTS = ("pointspossible", "studenttest", "teststudent")
SUMMARIES = {"total", "totals", "sum", "average", "mean", "median"}
EXCUSED = ("ex", "excused", "exempt")
NEW_COLUMN = "flightspec"


@dataclass(frozen=True, eq=False)
class Enrolment:
    """One student's line."""

    student: Student
    cells: list[str]


class Roster:
    """A class list, with the column that is to hold this assignment's grades.

    Args:
        path: The CSV file.
        column: Its title, or the start of it. In a file with no assignments, it is added.
    """

    def __init__(self, path: Path, column: str | None = None) -> None:
        self.path = path
        wanted = "a column such as ID, Identifier, Username, Email or Name"
        self.table = read_table(path, lambda titles: bool(titles & {*IDS, *EMAILS, *NAMES}), wanted)
        self.column = self._choose_column(column)
        self.enrolments = list(self._read_enrolments())
        if not self.enrolments:
            raise InputError(f"{path} lists no students.")
        self._index: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        for enrolment in self.enrolments:
            if (most := self.maximum(enrolment)) and read_number(most) is None:
                raise InputError(f"{path}: the maximum grade {most!r:.40} is not a number.")
            for key in set(self._keys(enrolment)):
                self._index[key].append(enrolment)

    def cell(self, cells: list[str], *titles: str) -> str:
        """What the first of these columns that is filled in holds."""
        return next(filter(None, (cells[n].strip() for n in self.table.find(*titles))), "")

    def maximum(self, enrolment: Enrolment) -> str:
        """What the course system has the assignment out of, as it is written. It may be empty."""
        if found := MAXIMUM_IN_TITLE.search(self.table.header[self.column]):
            return found[1]
        for cells in self.table.rows[self.table.header_row + 1 :][:5]:
            if "pointspossible" in map(plain_title, cells) and cells[self.column].strip():
                return cells[self.column]
        return self.cell(enrolment.cells, *MAXIMA)

    def is_excused(self, enrolment: Enrolment) -> bool:
        """Importing a number would take the excuse back."""
        return plain_title(enrolment.cells[self.column]) in EXCUSED

    def owners(self, result: Result) -> Iterator[list[Enrolment]]:
        """For each student who handed in this work, the lines that could be theirs."""
        is_repository = result.origin is None or result.origin.system == "github"
        if is_repository and (lines := self._find_repository(result.submission)):
            yield lines
            return
        if result.origin is None:
            yield self.find(result.submission) or self.find(Path(result.submission).stem)
            return
        for student in result.origin.students:
            yield self._find_student(student, result.origin.system) or self.find(result.submission)

    def find(self, text: str) -> list[Enrolment]:
        """The lines that have this id, address or name."""
        by_id = (self._index.get((title, id_key(text))) for title in (*IDS, "email", "mailbox"))
        return next(filter(None, by_id), []) or self._index.get(("name", name_key(text)), [])

    def _find_repository(self, name: str) -> list[Enrolment]:
        """Both parts of `assignment-username` may hold hyphens, so the longest username wins."""
        parts = name.split("-")
        keys = (("githubusername", id_key("-".join(parts[n:]))) for n in range(1, len(parts)))
        return next(filter(None, map(self._index.get, keys)), [])

    def _find_student(self, student: Student, system: str) -> list[Enrolment]:
        named = self._index.get(("name", name_key(student.name)), [])
        if system in OWN_ID and self.table.find(OWN_ID[system]):
            return self._index.get((OWN_ID[system], id_key(student.id)), [])
        if system in (*OWN_ID, "brightspace"):  # its number may be anyone's in another column
            return [line for line in self.find(student.id) if line in named] or named
        return self.find(student.id) or self.find(student.email) or named

    def _read_enrolments(self) -> Iterator[Enrolment]:
        for cells in self.table.body().values():
            parts = self.cell(cells, "firstname"), self.cell(cells, "lastname", "surname")
            name = self.cell(cells, *NAMES) or " ".join(parts).strip()
            student = Student(name, _bare(self.cell(cells, *IDS)), self.cell(cells, *EMAILS))
            labels = {plain_title(text) for text in (name, student.id, student.email) if text}
            if labels - SUMMARIES and plain_title(name) not in NOT_STUDENTS:
                yield Enrolment(student, cells)

    def _keys(self, enrolment: Enrolment) -> Iterator[tuple[str, str]]:
        student = enrolment.student
        ids = {title: _bare(self.cell(enrolment.cells, title)) for title in IDS}
        ids |= {"email": student.email, "mailbox": student.email.partition("@")[0]}
        yield from ((title, id_key(text)) for title, text in ids.items() if text)
        yield from (("name", key) for key in name_keys(student.name))

    def _choose_column(self, asked: str | None) -> int:
        titles = {n: title.strip() for n, title in enumerate(self.table.header)}
        names = {n: found[1] for n, title in titles.items() if (found := ASSIGNMENT.match(title))}
        if asked is None:
            chosen = [n for n, name in names.items() if plain_title(name) not in TOTALS]
            chosen = chosen or self.table.find(*GRADES, NEW_COLUMN)[:1]
        else:
            key = asked.strip().casefold()
            chosen = [n for n in titles if key in (titles[n].casefold(), names.get(n, "").lower())]
            chosen = chosen or [n for n in names if titles[n].casefold().startswith(key)]
            if not chosen and names:
                hint = did_you_mean(asked, names.values())
                advice = "Create the assignment in the course system, and export again."
                raise InputError(f"{self.path} has no column {asked!r}.{hint or ' ' + advice}")
        if len(chosen) > 1:
            listed = ", ".join(repr(titles[n]) for n in chosen[:10])
            raise InputError(f"{self.path} has the columns {listed}. Choose one with --column.")
        return chosen[0] if chosen else self._add_column(asked or NEW_COLUMN)

    def _add_column(self, title: str) -> int:
        """Brightspace wants its End-of-Line Indicator last, and knows a grade by its title."""
        place = len(self.table.header)
        if ends := self.table.find("endoflineindicator"):
            place, title = ends[0], f"{title} Points Grade"
        for cells in self.table.body().values():
            cells.insert(place, "")
        self.table.header.insert(place, title)
        return place


def _bare(identifier: str) -> str:
    """Without Brightspace's `#`, or the word for `Participant` that Moodle puts first."""
    return re.sub(r"^#|^\D+\s(?=\d+$)|^Participant", "", identifier)

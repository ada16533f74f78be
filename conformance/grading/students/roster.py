"""The gradebook or worksheet that a course system exported: who is on it, and where grades go."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flightspec.conformance.grading.results import Student
from flightspec.spec import InputError
from flightspec.spec.support.tables import Row, Table, plain_title, read_number
from flightspec.spec.support.words import did_you_mean

IDS = (
    *("id", "identifier", "orgdefinedid", "username", "sid", "studentid", "githubusername"),
    *("sisuserid", "sisloginid", "idnumber", "rosteridentifier", "login"),
)
EMAILS = ("email", "emailaddress")
NAMES = ("student", "fullname", "name", "studentname")
NAME_PARTS = ("firstname", "lastname", "surname")
GROUPS = ("group", "groupname", "team", "teamname")
GRADES = ("grade", "score", "totalscore", "points", "pointsawarded")
MAXIMA = ("maximumgrade", "maxpoints", "pointsavailable")
ASSIGNMENT = re.compile(
    r"(.+?) *(\(\d+\)$|\[Total Pts: (?!up to).*|Points Grade\b.*)", re.IGNORECASE
)
"""An assignment's title in Canvas, Blackboard and Brightspace."""
TOTALS = ("total", "weightedtotal", "overallgrade")
MAXIMUM_IN_TITLE = re.compile(r"(?:Total Pts|MaxPoints): ?(\d+(?:[.,\s]\d+)*)", re.IGNORECASE)
OUT_OF = re.compile(
    r"(?:[(\[] ?)?(?:(?:\bout of|\bmax(?:imum)?[.:]?|(?<!\d)/) ?|(?<=[ (\[])(?=[\d.,]+ ?[pm]))"
    r"(\d+(?:[.,]\d+)?)(?: ?(?:points|pts|marks))? ?[)\]]?$",
    re.IGNORECASE,
)
"""The end of a title that a person typed, such as `(out of 20)`, `/20` or `[20 pts]`."""
NOT_STUDENTS = ("pointspossible", "studenttest", "teststudent")
SUMMARIES = {"total", "totals", "sum", "average", "mean", "median"}
EXCUSED = ("ex", "excused", "exempt")
NOT_GRADES = ("", "na", "needsgrading", "needsmarking", "inprogress")
NEW_COLUMN = "flightspec"


def id_key(text: str) -> str:
    """An id without Brightspace's `#`, or the leading zeros that a spreadsheet drops."""
    text = text.strip().lstrip("#'").casefold()
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", text)


def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", id_key(text))
    return "".join(c for c in letters if not unicodedata.combining(c))


def name_key(name: str) -> str:
    """A name's letters and digits alone, without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", name).casefold() if c.isalnum())


def name_words(name: str) -> list[str]:
    """The key of each word of a name."""
    return [key for word in re.split(r"[\s,_-]+", name[:200]) if (key := name_key(word))]


def name_keys(name: str) -> set[str]:
    """The keys of a name with any of its words first, so that `Lee, Ann` meets `Ann Lee`."""
    words = name_words(name)
    return {"".join(words[n:] + words[:n]) for n in range(len(words))}


@dataclass(frozen=True, eq=False)
class Enrolment:
    """One student's line."""

    student: Student
    row: Row

    def __str__(self) -> str:
        return f"{self.student.label} on line {self.row.line}"


class Roster:
    """A class list, with the column that is to hold this assignment's grades.

    Args:
        path: The CSV file.
        column: Its title, or the first words of it. In a file with no assignments, it is added.
        groups: A CSV file of each student's group, in place of the roster's own `Group` column.
    """

    def __init__(self, path: Path, column: str | None = None, groups: Path | None = None) -> None:
        self.path, self.column_was_named = path, column is not None
        wanted = "a column such as ID, Identifier, Username, Email or Name"
        self.table = Table(path, lambda titles: bool(titles & {*IDS, *EMAILS, *NAMES}), wanted)
        self.column = self._choose_column(column)
        self.title = self.table.titles[self.column].strip()
        self._maximum = self._read_maximum()
        self.enrolments = list(self._read_enrolments())
        if not self.enrolments:
            raise InputError(f"{path} lists no students.")
        self._index: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        for line in self.enrolments:
            self._check_maximum(self.maximum(line), self.table.where(line.row))
            for key in set(self._keys(line)):
                self._index[key].append(line)
        self.groups: dict[str, list[Enrolment]] = defaultdict(list)
        for line, group in self._read_groups(groups):
            if group and line not in self.groups[group]:
                self.groups[group].append(line)
        self._group_names: dict[str, list[str]] = defaultdict(list)
        for group in self.groups:
            self._group_names[name_key(group)].append(group)

    def with_id(self, text: str, *columns: str) -> list[Enrolment]:
        """The lines that have this id in one of the `columns`, or else as any id or address."""
        keys = [(title, id_key(text)) for title in columns or (*IDS, "email", "mailbox")]
        return list(dict.fromkeys(line for key in keys for line in self._index.get(key, ())))

    def named(self, name: str) -> list[Enrolment]:
        """The lines that have this name."""
        return self._index.get(("name", name_key(name)), [])

    def find(self, text: str) -> list[Enrolment]:
        """The lines that have this id, address or name."""
        return list(dict.fromkeys([*self.with_id(text), *self.named(text)]))

    def resembling(self, text: str) -> tuple[list[Enrolment], list[Enrolment]]:
        """The lines that have this id but for accents, and those with it as a word of the name."""
        keys = ("unaccented", _unaccented(text)), ("word", name_key(text))
        return self._index.get(keys[0], []), self._index.get(keys[1], [])

    def groups_called(self, name: str) -> list[str]:
        """The groups that a file's name may stand for, given that it loses their punctuation."""
        alike = self._group_names.get(name_key(name), []) if name else []
        return [group for group in alike if group.replace("_", " ") == name] or alike

    def maximum(self, line: Enrolment) -> str:
        """What the course system has the assignment out of, as it is written. It may be empty."""
        return self._maximum or self.table.cell(line.row, *MAXIMA)

    def grade(self, line: Enrolment) -> str:
        """The grade that a student has already, if any."""
        cell = line.row.cells[self.column].strip()
        return "" if plain_title(cell) in NOT_GRADES else cell

    def is_excused(self, line: Enrolment) -> bool:
        """Whether the cell holds an excuse, which importing a number would take back."""
        return plain_title(self.grade(line)) in EXCUSED

    def _read_enrolments(self) -> Iterator[Enrolment]:
        cell = self.table.cell
        for row in self.table.rows:
            name = cell(row, *NAMES) or f"{cell(row, 'firstname')} {cell(row, *NAME_PARTS[1:])}"
            student = Student(name.strip(), _bare(cell(row, *IDS)), cell(row, *EMAILS))
            if len(student.label.splitlines()) > 1:
                raise InputError(
                    f"{self.table.where(row)} has a quotation mark that is not closed."
                )
            labels = {plain_title(text) for text in (name, student.id, student.email)}
            if labels - {"", *SUMMARIES} and plain_title(name) not in NOT_STUDENTS:
                yield Enrolment(student, row)

    def _keys(self, line: Enrolment) -> Iterator[tuple[str, str]]:
        student = line.student
        ids = {title: _bare(self.table.cell(line.row, title)) for title in IDS}
        ids |= {"email": student.email, "mailbox": student.email.partition("@")[0]}
        yield from ((title, id_key(text)) for title, text in ids.items() if text)
        yield from (("unaccented", _unaccented(text)) for text in ids.values() if text)
        yield from (("word", word) for word in name_words(student.name))
        yield from (("name", key) for key in name_keys(student.name))

    def _read_groups(self, path: Path | None) -> Iterator[tuple[Enrolment, str]]:
        """Each line with its group. A file of groups may list students of other sections too."""
        if path is None:
            yield from ((line, self.table.cell(line.row, *GROUPS)) for line in self.enrolments)
            return
        keys = ("canvasuserid", "loginid", "userid", *IDS, *EMAILS, *NAMES)
        wanted = "a column Group or group_name, and one such as canvas_user_id, Email or Name"
        table = Table(path, lambda row: bool(row & {*GROUPS} and row & {*keys}), wanted)
        for row in table.rows:
            if (canvas_id := table.cell(row, "canvasuserid")) and self.table.find("id"):
                lines = self.with_id(canvas_id, "id")
            else:
                cells = (_bare(table.cell(row, key)) for key in keys[1:])
                lines = next(filter(None, map(self.find, cells)), [])
            if len(lines) > 1:
                raise InputError(f"{table.where(row)} could be {either(lines)} of {self.path}.")
            yield from ((line, table.cell(row, *GROUPS)) for line in lines)

    def _read_maximum(self) -> str:
        """The maximum that the column's title states, or Canvas's row, wherever it was sorted."""
        title = _folded(self.title)
        if found := MAXIMUM_IN_TITLE.search(title) or OUT_OF.search(title):
            # A title never pads its decimals with zeros, so three digits are thousands.
            return re.sub(r",(?=\d{3}$)|\.(?=\d\d0$)", "", found[1])
        rows = [row for row in self.table.rows if "pointspossible" in map(plain_title, row.cells)]
        stated = {row.cells[self.column].strip(): self.table.where(row) for row in rows}
        if len(stated) > 1:
            raise InputError(f"{' and '.join(stated.values())} give different Points Possible.")
        for maximum, where in stated.items():
            self._check_maximum(maximum, where)
        # In Canvas's own file, the number in `Grade (20)` is the assignment's id.
        is_canvas = rows or (self.table.find("student") and self.table.find("id"))
        found = re.fullmatch(r"(.+)\((\d+)\)", title)
        if found and plain_title(found[1]) in GRADES and not is_canvas:
            return found[2]
        return next(iter(stated), "")

    def _check_maximum(self, maximum: str, where: str) -> None:
        if maximum and ((number := read_number(maximum)) is None or number < 0):
            raise InputError(
                f"{where}: the maximum grade {maximum!r:.40} is not a number such as 1000 or 7.5."
            )

    def _choose_column(self, asked: str | None) -> int:
        titles = {n: _folded(title) for n, title in enumerate(self.table.titles)}
        names = {n: found[1] for n, title in titles.items() if (found := ASSIGNMENT.match(title))}
        typed = {
            n: title[: found.start()].strip()
            for n, title in titles.items()
            if n not in names and (found := OUT_OF.search(title))
        }
        if asked is None:
            chosen = [n for n, name in names.items() if plain_title(name) not in TOTALS]
            own = [n for n, name in typed.items() if plain_title(name) not in TOTALS]
            chosen = chosen or sorted({*own, *self.table.find(*GRADES, NEW_COLUMN)})
        else:
            key = _folded(asked).casefold()
            short = names | typed
            chosen = [n for n in titles if key in (titles[n].casefold(), short.get(n, "").lower())]
            start = re.compile(rf"{re.escape(key)}(?!\w|\.\d)")  # so that HW 1 is not HW 10
            chosen = chosen or [n for n in short if start.match(titles[n].casefold())]
            if not chosen and names:
                hint = did_you_mean(asked, names.values())
                advice = "Create the assignment in the course system, and export again."
                raise InputError(f"{self.path} has no column {asked!r}.{hint or ' ' + advice}")
            if {*chosen} & {*self.table.find(*IDS, *EMAILS, *NAMES, *NAME_PARTS, *GROUPS, *MAXIMA)}:
                raise InputError(f"The column {asked!r} of {self.path} is not one for grades.")
        if len(chosen) > 1:
            listed = ", ".join(repr(titles[n]) for n in chosen[:10])
            raise InputError(f"{self.path} has the columns {listed}. Choose one with --column.")
        return chosen[0] if chosen else self._add_column(asked or NEW_COLUMN)

    def _add_column(self, title: str) -> int:
        """Add a column for grades, with the place and title that Brightspace needs in its files."""
        place = len(self.table.titles)
        if ends := self.table.find("endoflineindicator"):
            place, title = ends[0], f"{title} Points Grade"
        self.table.insert_column(place, title)
        return place


def either(lines: list[Enrolment]) -> str:
    return " or ".join(map(str, lines))


def _folded(title: str) -> str:
    """A title with plain brackets and spaces in place of wide ones."""
    return unicodedata.normalize("NFKC", title).strip()


def _bare(identifier: str) -> str:
    """An id without Brightspace's `#`, or the word for `Participant` that Moodle puts first."""
    return re.sub(r"^#|^\D+\s(?=\d+$)|^Participant", "", identifier)

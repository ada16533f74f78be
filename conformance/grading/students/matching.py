"""Match each row of the gradebook with its students on the roster, or refuse to guess."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from flightspec.conformance.grading.lateness import days_in_status
from flightspec.conformance.grading.results import Result, Student
from flightspec.conformance.grading.students.roster import (
    Enrolment,
    Roster,
    either,
    name_key,
    name_keys,
    name_words,
)
from flightspec.spec import InputError

OWN_ID = {"canvas": "id", "moodle": "identifier", "blackboard": "username"}
"""The roster's column that holds the id in a system's downloads."""
PRIVATE_NUMBERS = ("canvas", "moodle", "brightspace")
"""Systems whose number for a student may be anyone's in another column."""
MOST_DOUBTS = 20
ANONYMOUS = (
    "This download from Canvas is anonymous, so the roster cannot say whose work it is. Grade it "
    "without --roster, and enter the scores in SpeedGrader. Or download it again once names are "
    "shown, and add --prune."
)


@dataclass
class Matches:
    """Whose work each row is."""

    rows: dict[Enrolment, str] = field(default_factory=dict)
    """The name of each student's row."""
    lists: dict[str, list[str]] = field(default_factory=dict)
    """Who or what has no match, by the keys of `ROSTER_LISTS`."""
    representatives: dict[str, Enrolment] = field(default_factory=dict)
    """For each Canvas group whose members are not known, the one that its files name."""


def match_roster(roster: Roster, rows: Sequence[Result]) -> Matches:
    """Give the `rows` their students' names. Raises `InputError` for every match in doubt."""
    if any(row.origin and row.origin.is_anonymous for row in rows):
        raise InputError(ANONYMOUS)
    matcher = _Matcher(roster)
    claims: dict[Enrolment, list[Result]] = defaultdict(list)
    unknown = []
    for row in rows:
        owners = matcher.owners(row)
        for line in dict.fromkeys(filter(None, owners)):
            claims[line].append(row)
        if owners and all(owners):
            _name_row(row, [*filter(None, owners)], roster)
        else:
            unknown.append(row.submission)

    matches = Matches(representatives=matcher.representatives)
    for line, claimed in claims.items():
        work = [row.submission for row in claimed if row.status != "not-gradable"]
        matches.rows[line] = work[0] if work else claimed[0].submission
        if len(work) > 1:
            matcher.doubts.append(
                f"{line} has both {' and '.join(work)}. Keep one. To replace a row of an earlier "
                "run, give the new work that row's name, or grade the class with --prune."
            )
    if doubts := matcher.doubts:
        lead = f"Nothing was graded, since it is not clear whose work this is in {roster.path}:"
        more = [f"And {len(doubts) - MOST_DOUBTS} more."] if len(doubts) > MOST_DOUBTS else []
        raise InputError("\n  ".join([lead, *doubts[:MOST_DOUBTS], *more]))
    absent = [line.student.label for line in roster.enrolments if line not in claims]
    matches.lists = {"missing": absent, "unknown": unknown}
    if matches.representatives:
        matches.lists |= {"missing": [], "unplaced": absent}
    return matches


class _Matcher:
    """Finds a row's lines on the roster, and collects the matches that are in doubt."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.doubts: list[str] = []
        self.representatives: dict[str, Enrolment] = {}

    def owners(self, row: Result) -> list[Enrolment | None]:
        """The line of each student who handed in this work, or None for one who has none."""
        if row.origin is None or row.origin.system == "github":
            return [*self._by_file_name(row)]
        owners: list[Enrolment | None] = []
        for student in row.origin.students:
            system, name = row.origin.system, row.submission
            owners += self._group(name, student, system) or [self._student(name, student, system)]
        return owners

    def _by_file_name(self, row: Result) -> list[Enrolment]:
        roster, name = self.roster, row.submission
        # Both parts of `assignment-username` may hold hyphens, so the longest username wins.
        parts = name.split("-")
        usernames = ["-".join(parts[n:]) for n in range(1, len(parts))]
        lines = next(filter(None, (roster.with_id(u, "githubusername") for u in usernames)), [])
        stem = name if row.student == name else Path(name).stem  # a folder has no suffix
        lines = lines or roster.find(name) or roster.find(stem)
        if row.origin and not lines:
            lines = roster.with_id(row.origin.students[0].id)
        if members := self._members(name, stem):
            if lines and {*lines} != {*members}:
                self.doubts.append(f"{name} could be a group, or {either(lines)}. Rename it.")
            return members
        if not lines and row.status != "not-gradable":
            # One word of a name may put a match in doubt, but is too little to make one.
            by_id, by_word = roster.resembling(stem)
            alike = list(dict.fromkeys([*by_id, *by_word]))
            lines = alike if len(alike) > 1 else by_id
        line = self._only(name, lines, "Name the work after its student's id.")
        return [line] if line else []

    def _group(self, name: str, student: Student, system: str) -> list[Enrolment]:
        """The members of the group that a download names in place of a student, if it does."""
        if system not in PRIVATE_NUMBERS:
            return []
        members = self._members(name, student.username or student.name)
        # Moodle's number is the group's own, and Canvas's is that of one member.
        for line in self.roster.with_id(student.id, "id" if system == "canvas" else "identifier"):
            is_named = system == "canvas" or line in self.roster.named(student.name)
            if members and is_named and line not in members:
                self.doubts.append(f"{name} has the id of {line}, who is not in that group.")
        return members

    def _members(self, name: str, group: str) -> list[Enrolment]:
        groups = self.roster.groups_called(group)
        if len(groups) > 1:
            self.doubts.append(f"{name} could be the group {' or '.join(map(repr, groups))}.")
        return self.roster.groups[groups[0]] if groups else []

    def _student(self, name: str, student: Student, system: str) -> Enrolment | None:
        roster = self.roster
        named = roster.named(student.name)
        by_name = "Take those lines out of the roster, and enter their grades by hand."
        if system in OWN_ID and roster.table.find(OWN_ID[system]):
            by_id = roster.with_id(student.id, OWN_ID[system])
        elif system in PRIVATE_NUMBERS:
            by_id = roster.with_id(student.username)
            if not by_id:
                both = [line for line in roster.with_id(student.id) if line in named]
                return self._only(name, both or named, by_name)
        else:
            by_id = [*dict.fromkeys(roster.with_id(student.id) + roster.with_id(student.email))]
            if not by_id:
                for line in named:
                    has_id = student.id and roster.table.cell(line.row, "sid", "studentid")
                    if system == "gradescope" and has_id:
                        self.doubts.append(f"{name} has the name of {line}, but another id.")
                return self._only(name, named, by_name)

        agreeing = [line for line in by_id if self._agrees(student, line, system)]
        if agreeing or not by_id:
            return self._only(name, agreeing, "Keep one line for each student.")
        is_gradebook = bool(roster.table.find("student"))
        if system == "canvas" and is_gradebook and not (named or roster.groups or by_id[1:]):
            self.representatives[name] = by_id[0]
            return by_id[0]
        self.doubts.append(
            f"{name} has the id of {either(by_id)}, but another name. If it is a group's work, the "
            "roster's Group column or --groups must list it. Otherwise, correct the roster."
        )
        return None

    def _agrees(self, student: Student, line: Enrolment, system: str) -> bool:
        """Whether a download's name or address bears out the line that its id led to."""
        roster = self.roster
        given, listed = {*name_words(student.name)}, {*name_words(line.student.name)}
        participant = name_words(roster.table.cell(line.row, "identifier"))[:-1]
        is_blind = system == "moodle" and not given.isdisjoint(participant)
        if is_blind or not given or name_key(student.name) in name_keys(line.student.name):
            return True
        if line in roster.with_id(student.email) + roster.with_id(student.email.partition("@")[0]):
            return True
        if not listed:  # only a group's number could be mistaken for this one
            return not (system == "moodle" and roster.groups)
        if roster.named(student.name):
            return False
        if system == "canvas":  # which runs the words together
            return all(word in name_key(student.name) for word in listed)
        return listed <= given or (len(given) > 1 and given <= listed)

    def _only(self, name: str, lines: list[Enrolment], remedy: str) -> Enrolment | None:
        if len(lines) > 1:
            self.doubts.append(f"{name} could be {either(lines)}. {remedy}")
        return lines[0] if len(lines) == 1 else None


def _name_row(row: Result, lines: list[Enrolment], roster: Roster) -> None:
    students = [line.student for line in lines]
    row.student = "; ".join(student.name for student in students if student.name) or row.student
    origin = row.origin
    is_group = origin and any(roster.groups_called(s.username or s.name) for s in origin.students)
    if is_group or not (origin and row.student_id):
        row.student_id = "; ".join(student.id for student in students)
    # Moodle says that work is late in its worksheet, and not in its download.
    statuses = [roster.table.cell(line.row, "status") for line in lines]
    late = [status for status in statuses if "late" in name_words(status)]
    if origin and (late or (origin.system == "moodle" and any(statuses))):
        days = min(filter(None, map(days_in_status, late)), default=None)
        row.origin = replace(origin, late=bool(late), days_late=days)

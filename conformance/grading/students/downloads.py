"""Read the bulk download of a course system: each student's latest files, by their own names.

Each reader takes the entries of one folder, and yields an `Upload` for those in its system's form.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import yaml

from flightspec.conformance.grading.lateness import read_time
from flightspec.conformance.grading.results import Origin, Student
from flightspec.conformance.grading.submissions import Submission
from flightspec.spec import InputError
from flightspec.spec.support.files import decode, read_head

SYSTEMS = {
    "canvas": "Canvas",
    "moodle": "Moodle",
    "blackboard": "Blackboard",
    "brightspace": "Brightspace",
    "github": "GitHub Classroom",
    "gradescope": "Gradescope",
}
CANVAS = re.compile(
    r"(?P<prefix>(?P<name>(?:(?!\d+_)[^_]*_)*?"
    r"(?:\d\d?_(?=(?:LATE_)?\d{3,}_\d+_))?)"  # a group's name may end in its number
    r"(?:(?P<late>LATE|late)_)?"
    r"(?!20\d\d_[01]\d_[0-3]\d\D)"  # not a date, as in ppo_2026_03_01.zip
    r"(?P<id>anon_[A-Za-z0-9]{5}|(?<=_)\d+))_"
    r"(?:(?P<upload>\d+)_(?P<file>.+)|(?P<text>(?:text|link)\.html))"
)
CANVAS_AGAIN = re.compile(r"(?<=.)(-\d{1,2}|-[0-9a-f]{8}-[0-9a-f-]{27})(?=\.\w+$)")
"""What Canvas adds to the name of a file that is uploaded again."""
NAMING_FILES = (".yaml", ".yml", ".py", ".ipynb", ".toml")
"""The kinds of file in which a student may name another."""
MAX_NAMING_BYTES = 2**20
MOODLE = re.compile(  # the default group has no number
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_(?P<file>.*))?"
)
BLACKBOARD = re.compile(
    r"(?P<head>.+_.+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)"
    r"(?:_(?P<file>.+)|\.txt)"
)
BRIGHTSPACE = re.compile(
    r"(?P<prefix>(?P<id>\d+)-\d+) ?- (?P<person>.+?) ?- "
    r"(?P<date>(?:(?!- ).)*\b20\d\d\b.*?\d[:_ h]?\d\d(?:\s?[AaPp][.Mm ]+?)?)(?: - (?P<file>.+))?"
)
BRIGHTSPACE_DAYS = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y %m %d")
GRADESCOPE_METADATA = "submission_metadata.yml"
MAX_METADATA_BYTES = 2**28
INDEXES = ("index.html", GRADESCOPE_METADATA)
TEAM_PREFIX = re.compile(r"(team|group)-", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """One entry of a download."""

    owner: str
    """What its student's row is called."""
    origin: Origin
    path: Path
    name: str | None
    """The file's own name. It is empty for a folder of files, and None for a receipt."""
    problem: str = ""


def read_download(
    entries: Sequence[Path], is_username: Callable[[str], object] = lambda text: False
) -> list[Submission] | None:
    """A submission for each student, and for each stray file, if these entries are a download.

    `is_username` says whether the roster has one, where a name can be split in several ways.
    """
    blackboard = partial(_blackboard, is_username=is_username)
    for reader in (_gradescope, _moodle, blackboard, _brightspace, _canvas):
        uploads = list(reader(entries))
        taken = {upload.path for upload in uploads}
        strays = [path for path in entries if path not in taken and path.name not in INDEXES]
        # Canvas's names are the only ones that a file could have by chance.
        if uploads and (reader is not _canvas or len(uploads) >= len(strays)):
            by_owner = defaultdict(list)
            for upload in uploads:
                by_owner[upload.owner].append(upload)
            return [*map(_gather, by_owner.values()), *map(Submission.at, strays)]
    return None


def names_a_class(names: Collection[str]) -> bool:
    """Whether these names of files and folders are a course system's, for two or more students."""
    forms = ((CANVAS, "id"), (MOODLE, "id"), (BLACKBOARD, "head"), (BRIGHTSPACE, "id"))
    return GRADESCOPE_METADATA in names or any(
        len({m[owner] for name in names if (m := form.fullmatch(name))}) > 1
        for form, owner in forms
    )


def _gather(uploads: list[Upload]) -> Submission:
    """One student's latest attempt. Canvas has no attempts, but may have a file's earlier forms."""
    uploads = sorted(uploads, key=lambda upload: upload.origin.attempt)
    work = [upload for upload in uploads if upload.name is not None] or uploads
    last = work[-1]
    origin = replace(last.origin, late=any(upload.origin.late for upload in work))
    problem = last.problem
    if origin.system == "brightspace" and not work[0].origin.attempt:
        attempts = sorted({upload.path.name.removesuffix(upload.name or "") for upload in work})
        if len(attempts) > 1:
            problem = f"The dates of {' and '.join(attempts)} cannot be read. Keep only the latest."
    if origin.system == "canvas":
        work = [replace(upload, name=_name_as_handed_in(upload, work)) for upload in work]
    else:
        work = [upload for upload in work if upload.origin.attempt == origin.attempt]
    files = {upload.name: upload.path for upload in work if upload.name is not None}
    notes = tuple(
        f"{files[upload.name].name} was taken for a later form of {upload.path.name}."
        for upload in work
        if upload.name and files[upload.name] != upload.path
    )
    sources = tuple(upload.path.name for upload in uploads)
    return Submission(last.owner, files, origin, sources, notes, problem)


def _name_as_handed_in(upload: Upload, uploads: list[Upload]) -> str | None:
    """A file's name without what Canvas added, unless the student's other files use that name."""
    name = upload.name
    while name and CANVAS_AGAIN.search(name):
        mention = re.compile(rf"""(["'/]|: *){re.escape(Path(name).stem)}(?![\w-])""")
        texts = (
            decode(read_head(other.path, MAX_NAMING_BYTES), errors="replace")
            for other in uploads
            if other is not upload and other.path.suffix.lower() in NAMING_FILES
        )
        if any(map(mention.search, texts)):
            break
        name = CANVAS_AGAIN.sub("", name)
    return name


def _canvas(entries: Sequence[Path]) -> Iterator[Upload]:
    """Read Canvas's files. A group's have its name, and the id of one member."""
    found = [(path, m) for path in entries if path.is_file() and (m := CANVAS.fullmatch(path.name))]
    if len({m["id"] for _, m in found}) < len({(m["id"], m["name"]) for _, m in found}):
        return  # numbers that several students share, such as a year
    for path, m in found:
        student, attempt = Student(m["name"][:-1], m["id"]), (m["upload"] or "").zfill(20)
        prefix, suffix = f"{m['prefix']}_{m['upload'] or 0}_", path.suffix.lower()
        origin = Origin("canvas", (student,), "", attempt, bool(m["late"]), prefix, suffix)
        yield Upload(m["name"] + m["id"], origin, path, m["file"])


def _moodle(entries: Sequence[Path]) -> Iterator[Upload]:
    """Read Moodle's entries. Since 4.1, a group's have its name and number, as a student's do."""
    for path in entries:
        if m := MOODLE.fullmatch(path.name):
            # Moodle finds a feedback file's student in the second part of its name.
            prefix = f"{m['name'].replace('_', ' ')}_{m['id']}_assignsubmission_file_"
            origin = Origin("moodle", (Student(m["name"], m["id"] or ""),), feedback_prefix=prefix)
            name = (m["file"] or "") if m["plugin"] == "file" else None
            yield Upload(f"{m['name']}_{m['id']}" if m["id"] else m["name"], origin, path, name)


def _blackboard(entries: Sequence[Path], is_username: Callable[[str], object]) -> Iterator[Upload]:
    found = [(path, m) for path in entries if (m := BLACKBOARD.fullmatch(path.name))]
    receipts = {
        m["head"]: student
        for path, m in found
        if m["file"] is None and (student := _read_receipt(path, m["head"]))
    }
    titles = [head.removesuffix(student.id) for head, student in receipts.items()][:1]
    titles = titles or _assignment_titles({m["head"] for _, m in found}, is_username)
    for path, m in found:
        student = receipts.get(m["head"]) or Student(id=m["head"].removeprefix(titles[0]))
        when = f"{m['day']} {m['time'].replace('-', ':')}"
        problem = ""
        if len(titles) > 1:
            usernames = " or ".join(m["head"].removeprefix(title) for title in titles)
            problem = f"{path.name} could be from {usernames}. Put its receipt (.txt) beside it."
        origin = Origin("blackboard", (student,), when, when)
        yield Upload(student.id, origin, path, m["file"], problem)


def _assignment_titles(heads: set[str], is_username: Callable[[str], object]) -> list[str]:
    """How each `title_username` may begin, given that both parts may hold underscores.

    The roster decides. Failing that, the title is the first word and any numbers after it, so that
    no username loses a part.
    """
    shared = _common_prefix([*heads], "_")
    titles = [shared[: found.end()] for found in re.finditer("_", shared)]
    known = {t: sum(bool(is_username(head.removeprefix(t))) for head in heads) for t in titles}
    if most := max(known.values(), default=0):
        return [title for title in titles if known[title] == most]
    first_word = re.match(r"[^_]*_(\d+_)*", shared)
    return [first_word[0] if first_word else ""]


def _read_receipt(path: Path, head: str) -> Student | None:
    text = decode(read_head(path, 500), errors="replace")
    named = re.match(r"Name: *(.*) \((.+)\)\s*$", text, re.MULTILINE)
    return Student(named[1], named[2]) if named and head.endswith(f"_{named[2]}") else None


def _brightspace(entries: Sequence[Path]) -> Iterator[Upload]:
    """Read Brightspace's entries, in which a username or a group may come before the name."""
    for path in entries:
        if (m := BRIGHTSPACE.fullmatch(path.name)) and (m["file"] or path.is_dir()):
            username, _, name = m["person"].rpartition(" - ")
            when, student = _brightspace_time(m["date"]), Student(name, m["id"], username=username)
            prefix = f"{m['prefix']} - {m['person']} - {m['date']} - "
            origin = Origin("brightspace", (student,), when, when, feedback_prefix=prefix)
            yield Upload(f"{username or name}_{m['id']}", origin, path, m["file"] or "")


def _brightspace_time(text: str) -> str:
    """The time in `Jan 5, 2026 905 PM`, in ISO form. It is empty if it cannot be read."""
    words = re.sub(r"[\s,.-]+", " ", text).strip().upper().replace("SEPT ", "SEP ")
    if m := re.fullmatch(r"(.+?) (\d{1,2})[:_ ]?(\d\d)(?: ?([AP]) ?M)?", words):
        hour = int(m[2]) % 12 + 12 * (m[4] == "P") if m[4] else int(m[2])
        for form in BRIGHTSPACE_DAYS:
            with suppress(ValueError):
                return str(datetime.strptime(m[1], form).replace(hour=hour, minute=int(m[3])))
    return ""


def _gradescope(entries: Sequence[Path]) -> Iterator[Upload]:
    by_name = {path.name: path for path in entries}
    if (file := by_name.get(GRADESCOPE_METADATA)) is None:
        return
    try:
        # Every value stays text, so that an id keeps its leading zeros.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        for name, facts in yaml.load(read_head(file, MAX_METADATA_BYTES), loader).items():
            students = tuple(
                Student(*(str(person.get(key, "")) for key in (":name", ":sid", ":email")))
                for person in facts[":submitters"]
            )
            when = read_time(created) if (created := facts.get(":created_at")) else None
            attempt = f"{when.timestamp():020.6f}" if when else ""
            shown = str(when.replace(microsecond=0)) if when else ""
            owner = "+".join(f"{s.name}_{s.id or s.email}" for s in students) or name
            if path := by_name.get(name):
                yield Upload(owner, Origin("gradescope", students, shown, attempt), path, "")
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise InputError(f"{file.name} is not as Gradescope writes it. Export again.") from None


def read_repositories(folder: Path, entries: Sequence[Path]) -> list[Submission] | None:
    """GitHub Classroom's folders, named `assignment-username`, if the entries are such."""
    names = [path.name for path in entries if path.is_dir() and not path.name.startswith(".")]
    prefix = re.sub(r"(?<=-)(submissions|\d\d-\d\d-\d{4}[\d-]*)$", "", folder.name)
    if not (prefix.endswith("-") and all(name.startswith(prefix) for name in names)):
        prefix = _common_prefix(names, "-") if len(names) > 1 else ""
    if not (names and prefix) or TEAM_PREFIX.fullmatch(prefix):  # team-2 is not student 2's
        return None
    return [
        Submission.at(path, Origin("github", (Student(id=path.name.removeprefix(prefix)),)))
        if path.name in names
        else Submission.at(path)
        for path in entries
    ]


def _common_prefix(names: list[str], separator: str) -> str:
    """What all the names begin with, up to and with its last separator."""
    shared = os.path.commonprefix(names)  # noqa: RUF071 - these are not paths
    return shared[: shared.rfind(separator) + 1]

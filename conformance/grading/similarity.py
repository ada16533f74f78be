"""Flag submissions that resemble each other or a solution of ours. A flag changes no score.

copydetect reduces code to tokens, without its names, comments and layout, and hashes every run of
them. All pairs are then counted at once, and passages are looked up only for those flagged.
"""

import importlib.util
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.grading.handout import starters
from flightspec.conformance.output.html import render
from flightspec.spec import NAMES, ROOT

Sources = Mapping[str, str]
"""The text of some Python files, by name."""
Hashes = NDArray[np.int64]

RUN = 40
"""The fewest characters of tokens in a match: about three lines."""
LEAST_SHARE = 0.25
LEAST_RUNS = 300
"""With fewer in common, two pieces of work are too short to say anything of."""
MOST_MATCHES = 3
MOST_PASSAGES = 5
MOST_LINES = 30
MOST_CHARACTERS = 300_000
REFERENCE, COURSE = "flightspec's reference", "examples/course"
COURSE_FOLDERS = (Path(__file__).with_name("course_example"), ROOT.parent / COURSE / "envs")
"""Where an install has it, and where a checkout does."""
NO_LIBRARY = (
    "Submissions were not compared for similarity, which needs copydetect: "
    'in flightspec\'s folder, run pip install ".[similarity]".'
)


class Passage(NamedTuple):
    file: str
    first_line: int
    last_line: int
    text: str
    """Its first `MOST_LINES` lines, as they were written."""


@dataclass(frozen=True)
class Match:
    """How one submission resembles another, or a solution of ours."""

    other: str
    share: float
    """How much of this submission's own code the other has too."""
    other_share: float
    passages: list[tuple[Passage, Passage]]
    """The longest, each with its counterpart in the other."""

    @property
    def flag(self) -> str:
        shares = f"{self.share:.0%} of this code, {self.other_share:.0%} of that"
        return f"It resembles {self.other} ({shares})."


@dataclass(frozen=True)
class Similarity:
    """What a comparison of a class found. It is for the instructor alone."""

    matches: dict[str, list[Match]] = field(default_factory=dict)
    """For each flagged submission: our solutions, then the closest of its classmates."""
    more: dict[str, list[str]] = field(default_factory=dict)
    """The further classmates that it resembles."""
    notes: list[str] = field(default_factory=list)
    """What was not compared, and why."""

    def flags(self, submission: str) -> list[str]:
        flags = [match.flag for match in self.matches.get(submission, ())]
        more = len(self.more.get(submission, ()))
        return flags + [f"It resembles {more} more."] * bool(more)

    def page(self) -> str:
        """Every flag with its passages side by side, as HTML."""
        return render(Path(__file__).with_name("similarity.html"), found=self, shown=MOST_LINES)


def find_similar(
    submissions: Mapping[str, Sources],
    spec: str,
    given: Iterable[str] = (),
    solution: Sources | None = None,
) -> Similarity:
    """Compare each submission with the others, and with our solutions.

    Args:
        submissions: Each submission's Python files, by the name that a flag should give it.
        spec: The name of the spec that they implement.
        given: The text of each file that all students were given. It is left out of every
            comparison, as the handout's starter always is.
        solution: The instructor's own, which takes the place of ours.
    """
    if importlib.util.find_spec("copydetect") is None:
        return Similarity(notes=[NO_LIBRARY])
    ours, notes = ({"the solution": solution}, []) if solution else _our_solutions(spec)
    tokenize = cache(_tokenize)  # a class has many equal files
    starter = _read_folder(Path(starters.__file__).parent).values()
    common = np.concatenate([tokenize(text).hashes for text in (*starter, *given)])
    works = []
    for name, sources in (*submissions.items(), *ours.items()):
        kept = _within_limit(sources)
        if len(kept) < len(sources):
            notes.append(f"{name} is too large: {len(kept)} of {len(sources)} files were compared.")
        works.append(_Work(name, {file: tokenize(text) for file, text in kept.items()}, common))

    found, students = Similarity(notes=notes), len(submissions)
    shared = _count_shared(works)
    shares = shared / np.maximum(shared.diagonal(), 1)[:, None]
    closeness = np.maximum(shares, shares.T) * (shared >= LEAST_RUNS)
    np.fill_diagonal(closeness, 0)
    for row, work in enumerate(works[:students]):
        order = np.argsort(-closeness[row], kind="stable").tolist()
        alike = [other for other in order if closeness[row, other] >= LEAST_SHARE]
        peers = [other for other in alike if other < students]
        for other in [other for other in alike if other >= students] + peers[:MOST_MATCHES]:
            both = float(shares[row, other]), float(shares[other, row])
            match = Match(works[other].name, *both, work.passages_in(works[other]))
            found.matches.setdefault(work.name, []).append(match)
        if peers[MOST_MATCHES:]:
            found.more[work.name] = [works[other].name for other in peers[MOST_MATCHES:]]
    return found


def _our_solutions(spec: str) -> tuple[dict[str, Sources], list[str]]:
    """Those that are on disk, and a note for each that is not."""
    ours = {REFERENCE: _read_folder(ROOT.with_name("reference") / spec)}
    if spec == NAMES[0]:
        ours[COURSE] = _read_folder(COURSE_FOLDERS[0]) or _read_folder(COURSE_FOLDERS[1])
    lacking = f"which this install does not have for {spec}"
    notes = [f"Nothing was compared with {name}, {lacking}." for name in ours if not ours[name]]
    return {name: sources for name, sources in ours.items() if sources}, notes


def _read_folder(folder: Path) -> Sources:
    return {path.name: path.read_text("utf-8") for path in sorted(folder.glob("*.py"))}


def _within_limit(sources: Sources) -> Sources:
    """The files nearest the top come first, since a stray library lies deep."""
    kept, room = {}, MOST_CHARACTERS
    for name in sorted(sources, key=lambda name: (name.count("/"), name)):
        if len(sources[name]) <= room:
            kept[name], room = sources[name], room - len(sources[name])
    return kept


class _Tokens(NamedTuple):
    lines: list[str]
    hashes: Hashes
    """That of the run which starts at each character of the tokens."""
    line_of: NDArray[np.int32]
    """The line, from 0, on which each character of the tokens was written."""

    def passage(self, file: str, start: int, length: int) -> Passage:
        first, last = (int(self.line_of[at]) for at in (start, start + length + RUN - 2))
        text = "\n".join(line[:200] for line in self.lines[first : last + 1][:MOST_LINES])
        return Passage(file, first + 1, last + 1, text)


def _tokenize(text: str) -> _Tokens:
    from copydetect.utils import filter_code, hashed_kgrams

    # The lexer would change these itself, and its offsets would then be into another text.
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    code = "\n".join(lines).lstrip("\n")
    tokens, offsets = filter_code(re.sub(r"\bself\b", "name", code), "", language="python")
    # A string's text is an S. Without those, a docstring counts for no more than a comment.
    places = np.array([at for at, token in enumerate(tokens) if token != "S"], dtype=int)
    # Each row has the characters dropped before it. That of a class's name is too low.
    dropped = np.maximum.accumulate(offsets[:, 1])
    after = np.searchsorted(offsets[1:, 0], places).clip(max=len(offsets) - 2) + 1
    starts = np.cumsum([len(line) + 1 for line in lines])
    line_of = np.searchsorted(starts, places + dropped[after] + starts[-1] - 1 - len(code), "right")
    hashes = hashed_kgrams(tokens.replace("S", ""), RUN).astype(np.int64)
    return _Tokens(lines, hashes, line_of.clip(max=len(lines) - 1).astype(np.int32))


class _Work:
    """One submission or solution, without the code that everyone was given."""

    def __init__(self, name: str, files: Mapping[str, _Tokens], common: Hashes) -> None:
        self.name, self.files = name, list(files.items())
        every = np.concatenate([common[:0], *(tokens.hashes for tokens in files.values())])
        distinct, first = np.unique(every, return_index=True)
        own = ~np.isin(distinct, common)
        self.hashes: Hashes = distinct[own]
        self._first = first[own]
        self._starts = np.cumsum([0, *(len(tokens.hashes) for tokens in files.values())])

    def passages_in(self, other: "_Work") -> list[tuple[Passage, Passage]]:
        """The longest stretches that both have."""
        stretches = []
        for file, tokens in self.files:
            at = np.searchsorted(other.hashes, tokens.hashes).clip(max=len(other.hashes) - 1)
            edges = np.flatnonzero(np.diff(other.hashes[at] == tokens.hashes, prepend=0, append=0))
            stretches += [
                (int(end - start), file, tokens, int(start), at[start:end])
                for start, end in edges.reshape(-1, 2)
            ]
        stretches.sort(key=lambda stretch: -stretch[0])
        return [
            (tokens.passage(file, start, length), other._counterpart(places))
            for length, file, tokens, start, places in stretches[:MOST_PASSAGES]
        ]

    def _counterpart(self, places: NDArray[Any]) -> Passage:
        """Where most of a stretch lies here. A run that is repeated may point elsewhere."""
        start = int(np.sort(self._first[places] - np.arange(len(places)))[len(places) // 2])
        middle = max(start + len(places) // 2, 0)
        index = min(int(np.searchsorted(self._starts, middle, "right")), len(self.files)) - 1
        file, tokens = self.files[index]
        start = max(start - int(self._starts[index]), 0)
        return tokens.passage(file, start, min(len(places), len(tokens.hashes) - start))


def _count_shared(works: Sequence[_Work]) -> NDArray[np.int32]:
    """For each pair, how many distinct runs both have."""
    from scipy.sparse import csr_array

    every = np.concatenate([np.zeros(1, np.int64), *(work.hashes for work in works)])
    columns = np.unique(every, return_inverse=True)[1][1:]
    ends = np.cumsum([0, *(len(work.hashes) for work in works)])
    has = csr_array((np.ones(len(columns), np.int32), columns, ends), (len(works), len(every)))
    shared: NDArray[np.int32] = (has @ has.T).toarray()
    return shared

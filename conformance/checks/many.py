"""Check many environments in one run, each in processes of its own, and give each a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

from flightspec.conformance.checks.shards import COMMON_PROBES
from flightspec.conformance.checks.summary import caveats_of
from flightspec.conformance.checks.text import (
    failure_text,
    failures_to_show,
    save_reproducers,
    save_reruns,
)
from flightspec.conformance.core.background import ProcessPool, count_cores
from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.candidates.candidate import STARTUP_FACTOR
from flightspec.conformance.core.candidates.remote import RemoteObject
from flightspec.conformance.core.selection import is_named_by
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.spec import InputError, Spec
from flightspec.spec.support.words import counted, did_you_mean, listed

RowStatus = Literal["passed", "failed", "not checked"]
MISSING_DEPENDENCY = ("DependencyNotInstalled", "ImportError", "ModuleNotFoundError")
MOST_NAMED, LONGEST_REMARK = 3, 120
NOTHING_TO_FIX = "There is nothing to fix."


def is_pattern(name: str) -> bool:
    """Whether a name stands for registered ids, as `minigrid:MiniGrid-DoorKey-*` does."""
    return bool(re.search(r"[*?[]", name.rpartition(":")[2]))


def is_many(names: Sequence[str]) -> bool:
    """Whether a run gives rows. A pattern always does, so that the form of its report is fixed."""
    return len(names) > 1 or any(map(is_pattern, names))


def spec_for(names: Sequence[str], spec: str | None) -> str | None:
    """The spec that a run means. A pattern ranges over Gymnasium's registry."""
    return GENERAL_SPEC if spec is None and any(map(is_pattern, names)) else spec


def find_environments(
    names: Sequence[str], like: Candidate, exclude: Sequence[str] = ()
) -> list[Candidate]:
    """A candidate for each name, and for each id that a pattern matches, set up `like` one."""
    found = [
        each for name in names for each in (_matches(name, like) if is_pattern(name) else [name])
    ]
    kept = [name for name in found if not any(is_named_by(name, other) for other in exclude)]
    if not kept:
        raise InputError("Every environment that was named is excluded.")
    return [replace(like, target=name) for name in dict.fromkeys(kept)]


def _matches(pattern: str, like: Candidate) -> list[str]:
    """Import the pattern's module in a worker, and match the ids that this registers."""
    module, colon, wanted = pattern.rpartition(":")
    empty = Candidate("builtins:object", path=like.path, timeout=like.timeout * STARTUP_FACTOR)
    with WorkerClient(empty, GENERAL_SPEC, [COMMON_PROBES]) as client:
        registry = RemoteObject(client, "registry")
        registry.name = f"Importing {module or 'gymnasium'}"
        registry.make({})
        ids = registry.probe("registered_ids", module)
    if matched := [f"{module}{colon}{id}" for id in ids if is_named_by(id, wanted)]:
        return matched
    advice = did_you_mean(wanted, ids) or f" It has {listed(ids, 5) or 'none'}."
    if not module:
        advice += f" For a package's ids, name it first, as in 'mypkg:{wanted}'."
    raise InputError(f"No id that {module or 'Gymnasium'} registers matches {wanted!r}.{advice}")


@dataclass(frozen=True)
class Row:
    """How one environment fared."""

    impl: str
    report: Report | None = None
    error: str = ""
    """Why its check gave no report."""
    reruns: Mapping[str, str] = field(default_factory=dict)
    """The command that shows a failure again, by rule id."""

    def saved(self) -> Self:
        """Save the scripts and reproducers of its failures, and return a row that names them."""
        if self.report is None:
            return self
        return replace(self, report=save_reproducers(self.report), reruns=save_reruns(self.report))

    @property
    def problem(self) -> str:
        """Why it could not be checked, if it could not."""
        for verdict in self.report.failures if self.report else []:
            error = verdict.evidence and verdict.evidence.error
            is_missing = error and error.exception in MISSING_DEPENDENCY
            name = verdict.rule.name
            if verdict.evidence and (
                name == "api.loads" or (name == "api.constructs" and is_missing)
            ):
                return verdict.evidence.message
        return self.error

    @property
    def status(self) -> RowStatus:
        if self.report is None or self.problem:
            return "not checked"
        return "passed" if self.report.passed else "failed"

    @property
    def remark(self) -> str:
        """The rest of its row, on one line."""
        if self.report is None or self.problem:
            first = self.problem.partition("\n")[0]
            return first if len(first) <= 2 * LONGEST_REMARK else f"{first[:LONGEST_REMARK]}..."
        report, failures = self.report, [v for v in self.report.failures if v.decides]
        kinds = {
            "": [verdict for verdict in failures if not verdict.known],
            "known: ": [verdict for verdict in failures if verdict.known],
            "advice: ": report.advice,
        }
        named = [
            lead + listed([v.rule.name for v in verdicts], MOST_NAMED)
            for lead, verdicts in kinds.items()
            if verdicts
        ]
        passed = f"{counted(report.counts['passed'], 'rule')} passed"
        facts = "; ".join([passed, *named] if report.passed else named)
        return " ".join(filter(None, [facts and f"{facts}.", *report.reach.gaps, *self.caveats]))

    @property
    def caveats(self) -> list[str]:
        """What weakens its pass."""
        return caveats_of(self.report) if self.report and self.report.passed else []

    def line(self, width: int) -> str:
        return escape_control_chars(f"{self.impl:{width}}  {self.status:11}  {self.remark}")

    def to_json(self) -> dict[str, Any]:
        facts = {"impl": self.impl, "status": self.status, "problem": self.problem or None}
        return facts | {"report": self.report and self.report.to_json()}


def check_each(
    checks: Mapping[str, Callable[[], Report]], jobs: int | None = None
) -> Generator[Row, None, None]:
    """Run some picklable checks, `jobs` at a time, and yield their rows in order.

    Closing the generator abandons those that are running.
    """
    with ProcessPool(min(jobs or count_cores(), len(checks))) as pool:
        futures = {name: pool.submit(check) for name, check in checks.items()}
        for name in checks:
            yield row_of(name, futures.pop(name).result)


def row_of(impl: str, check: Callable[[], Report]) -> Row:
    """Whatever goes wrong in a check costs only its row."""
    try:
        return Row(impl, check())
    except InputError as error:
        return Row(impl, error=str(error))
    except Exception as error:
        lines = [f"flightspec itself failed, with {error!r}", *getattr(error, "__notes__", ())]
        return Row(impl, error="\n".join(lines))


def conclusion_of_rows(rows: Sequence[Mapping[str, Any]], spec: Spec) -> Conclusion:
    """The last line of a run. Each row has the `impl`, `status` and `caveats` of a `Row`."""
    counts = Counter(row["status"] for row in rows)
    tally = ", ".join(f"{counts[each]} {each}" for each in get_args(RowStatus) if counts[each])
    finding = f"of {counted(len(rows), 'environment')} held to the {spec.name} spec, {tally}."
    if unmet := [row for row in rows if row["status"] != "passed"]:
        first = next((row for row in unmet if row["status"] == "failed"), unmet[0])
        return Conclusion(False, finding, next_step=f"Start with {first['impl']}.")
    caveats = _by_sentence(rows, "caveats")
    more = "The rows have more such caveats." if caveats[MOST_NAMED:] else ""
    return Conclusion(True, finding, caveats[:MOST_NAMED], more if caveats else NOTHING_TO_FIX)


def note_lines(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The notes of all rows, such as that a known failure now passes, each said once."""
    return list(map(escape_control_chars, _by_sentence(rows, "notes")))


def _by_sentence(rows: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    """Each sentence that some rows have, after their names unless all that were checked do."""
    names, checked = defaultdict(list), sum(row["status"] != "not checked" for row in rows)
    for row in rows:
        for sentence in row[key]:
            names[sentence].append(row["impl"])
    return [
        sentence if len(impls) == checked else f"{listed(impls, 1)}: {sentence}"
        for sentence, impls in names.items()
    ]


def failure_paragraphs(rows: Sequence[Row]) -> Iterator[str]:
    """Each rule's first failure in full, and the reproducers of the others that it has."""
    by_rule: dict[str, list[tuple[Row, Verdict]]] = defaultdict(list)
    for row in rows:
        for verdict in failures_to_show(row.report) if row.report and not row.problem else []:
            if not verdict.known:
                by_rule[verdict.rule.id].append((row, verdict))
    for id, ((row, verdict), *others) in by_rule.items():
        lines = [f"{row.impl}: {failure_text(verdict, row.reruns.get(id))}"]
        if others:
            lines.append("  It also fails in these, each with its reproducer:")
        lines += [f"    {r.impl}  {v.evidence and v.evidence.reproducer}" for r, v in others]
        yield "\n".join(lines)
    errors = {row.error: row for row in rows[::-1] if row.error and row.error != row.remark}
    yield from (f"{row.impl}: {error}" for error, row in [*errors.items()][: -MOST_NAMED - 1 : -1])

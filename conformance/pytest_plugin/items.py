"""One pytest item a rule. The first to run checks the candidate; the rest read its report."""

from collections.abc import Callable, Generator, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from flightspec.conformance.checks.many import Row, check_each, row_of
from flightspec.conformance.checks.run import check
from flightspec.conformance.checks.text import failure_text, failures_to_show
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.output.terminal import progress_bar
from flightspec.spec import InputError, Rule


class CheckRun:
    """One candidate against one spec."""

    def __init__(
        self, candidate: Candidate, spec: str | None, rules: list[Rule], **options: Any
    ) -> None:
        self.candidate, self.spec, self.rules, self.options = candidate, spec, rules, options
        self.row: Row | None = None
        self.group: Group | None = None

    def item_names(self, session: pytest.Session) -> list[str]:
        """The ids of the rules that pytest's own selection, such as `-k`, has left."""
        return [item.name for item in session.items if getattr(item, "run", None) is self]

    def prepared(self, session: pytest.Session, **more: Any) -> Callable[[], Report]:
        """The call that checks those rules."""
        left = self.item_names(session)
        rules = left if len(left) < len(self.rules) else ()
        return partial(check, self.candidate, self.spec, rules=rules, **self.options, **more)

    def carry_out(self, session: pytest.Session) -> Row:
        if self.row is None:
            row = self.group.row_of(self, session) if self.group else self._check_alone(session)
            self.row = row.saved()
        return self.row

    def _check_alone(self, session: pytest.Session) -> Row:
        capture = session.config.pluginmanager.getplugin("capturemanager")
        try:
            with (
                capture.global_and_fixture_disabled() if capture else nullcontext(),
                progress_bar("Searching", shown=self.options["thorough"]) as progress,
            ):
                return Row(self.candidate.name, self.prepared(session, progress=progress)())
        except InputError as error:
            pytest.exit(str(error), returncode=pytest.ExitCode.INTERRUPTED)
        except Exception:
            session.shouldstop = "the check itself failed"  # or each rule would run it again
            raise


class Group:
    """The runs of many environments, which share the cores."""

    def __init__(self, runs: list[CheckRun]) -> None:
        self.runs, self._done = runs, dict[str, Row]()
        self._rows: Generator[Row, None, None] | None = None

    def row_of(self, run: CheckRun, session: pytest.Session) -> Row:
        name = run.candidate.name
        if hasattr(session.config, "workerinput"):  # pytest-xdist has shared them out
            return row_of(name, run.prepared(session, side_by_side=False))
        if self._rows is None:
            left = [each for each in self.runs if each.item_names(session)]
            checks = {
                each.candidate.name: each.prepared(session, side_by_side=False) for each in left
            }
            self._rows = check_each(checks)
            session.config.add_cleanup(self._rows.close)
        while name not in self._done:
            row = next(self._rows)
            self._done[row.impl] = row
        return self._done[name]


class Rules(pytest.Collector):
    """The items of some runs. Where `grouped`, each run is a collector of its own."""

    def __init__(self, *, runs: list[CheckRun], grouped: bool = False, **node: Any) -> None:
        super().__init__(**node)
        self.runs, self.grouped = runs, grouped

    def collect(self) -> Iterator["Rules | RuleItem"]:
        for run in self.runs:
            if self.grouped:
                yield Rules.from_parent(self, name=run.candidate.name, runs=[run])
            else:
                for rule in run.rules:
                    yield RuleItem.from_parent(self, name=rule.id, run=run, rule=rule)


class RuleItem(pytest.Item):
    def __init__(self, *, run: CheckRun, rule: Rule, **node: Any) -> None:
        super().__init__(**node)
        self.run, self.rule = run, rule
        self.extra_keyword_matches.update((rule.level, rule.topic, rule.aspect))

    def runtest(self) -> None:
        is_first, row = self.run.row is None, self.run.carry_out(self.session)
        if (report := row.report) is None:
            if is_first:
                pytest.fail(f"NOT CHECKED: {row.error}", pytrace=False)
            pytest.skip("not checked")
        if is_first and report.reach.gaps and not any(v.counts_against for v in report.verdicts):
            pytest.fail("\n".join(report.reach.gaps), pytrace=False)
        verdict = report[self.rule.id]
        if verdict.status == "failed" and all(v is not verdict for v in failures_to_show(report)):
            pytest.xfail("not required of a port")
        if verdict.status == "failed":
            self._fail(verdict)
        if verdict.status == "blocked" and verdict.decides:
            self._stand_in_for_absent_causes(verdict, report)
        if verdict.status != "passed":
            pytest.skip(f"{verdict.status}: {verdict.reason or 'its situation never arose'}")

    def _fail(self, verdict: Verdict) -> None:
        if verdict.known:
            pytest.xfail("a known failure")
        reruns = self.run.carry_out(self.session).reruns
        pytest.fail(failure_text(verdict, reruns.get(verdict.rule.id)), pytrace=False)

    def _stand_in_for_absent_causes(self, verdict: Verdict, report: Report) -> None:
        """A run must not go green because the rule that really failed was deselected."""
        if not verdict.blocked_by:
            pytest.fail(f"BLOCKED {self.rule.id}: {verdict.reason}", pytrace=False)
        present = self.run.item_names(self.session)
        for cause in verdict.blocked_by:
            first_blocked = next(name for name in present if cause in report[name].blocked_by)
            if cause not in present and first_blocked == self.name and not report[cause].known:
                self._fail(report[cause])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid.partition("::")[2]

"""Add the suite to a pytest session, and close it with its conclusion."""

import importlib
import random
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from flightspec.conformance.checks.many import (
    Row,
    conclusion_of_rows,
    find_environments,
    is_many,
    note_lines,
    spec_for,
)
from flightspec.conformance.checks.page import check_page, row_data, write_rows
from flightspec.conformance.checks.plan import (
    SEARCH_SEEDS,
    candidate_for,
    invariants_for,
    read_precision,
)
from flightspec.conformance.checks.shards import Shard, open_session
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.core.background import count_cores
from flightspec.conformance.core.candidates import Candidate, WorkerError
from flightspec.conformance.core.candidates.arguments import read_arguments
from flightspec.conformance.core.selection import read_known_failures, select
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import get_plugin, source_of
from flightspec.conformance.pytest_plugin import PLUGIN_OPTIONS
from flightspec.conformance.pytest_plugin.items import CheckRun, Group, Rules
from flightspec.spec import LEVELS, NAMES, InputError
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import write_file, write_json

DASHES = "--impl-"


class Suite:
    """Under pytest-xdist each worker checks the candidate, and hands its summary back."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.seed: int | None = config.option.impl_seed
        if self.seed is None and config.option.impl_thorough:
            self.seed = random.SystemRandom().randrange(SEARCH_SEEDS)
        self.seed = getattr(config, "workerinput", {}).get("flightspec_seed", self.seed)
        self.results: dict[str, dict[str, Any]] = {}
        self.sections: dict[str, list[str]] = {}
        self.names: list[str] = config.option.impl or []
        self.is_many = is_many(self.names)
        self.spec = spec_for(self.names, config.option.impl_spec)
        given = {option.name: config.getoption(flag) for flag, option in PLUGIN_OPTIONS.items()}
        self.plugin_options = {name: value for name, value in given.items() if value}
        try:
            option = config.option
            inputs = [
                option.impl_known_failures,
                *(option.impl_invariants or ()),
                *self.plugin_options.values(),
            ]
            outputs = (option.impl_json, Kind.CHECK_REPORT), (option.impl_html, Kind.CHECK_PAGE)
            remedy = "Write somewhere else, or add --impl-force to replace it."
            protect(*outputs, inputs=inputs, force=bool(option.impl_force), remedy=remedy)
            self.plugins = self._plugins()
            self.runs = [run for plugin in self.plugins for run in self._runs(plugin)]
        except InputError as error:
            raise pytest.UsageError(str(error)) from None

    def _plugins(self) -> list[Plugin]:
        """With nothing named, both references are checked."""
        option = self.config.option
        asked = (option.impl, option.impl_cmd, option.impl_json, option.impl_html)
        if not self.plugin_options and all(value is None for value in (*asked, option.impl_spec)):
            return [get_plugin(name) for name in NAMES]
        return [choose_plugin(self.spec, settings=self.plugin_options)]

    def _runs(self, plugin: Plugin) -> list[CheckRun]:
        option, first = self.config.option, self.names[0] if self.names else None
        candidate = candidate_for(plugin, first, option.impl_cmd, option.impl_timeout)
        candidate = replace(
            candidate,
            path=tuple(self.config.getini("pythonpath")),
            arguments=read_arguments(option.impl_set),
        )
        plugin = plugin.with_invariants(invariants_for(candidate, option.impl_invariants or ()))
        if not self.names:
            return [self._plan(plugin, candidate, False, set())]
        candidates = find_environments(self.names, candidate, option.impl_exclude or ())
        with ThreadPoolExecutor(count_cores()) as threads:
            looks = list(threads.map(partial(_first_look, plugin), candidates))
        runs = [
            self._plan(plugin, each, *look) for each, look in zip(candidates, looks, strict=True)
        ]
        group = Group(runs) if self.is_many else None
        for run in runs:
            run.group = group
        return runs

    def _plan(
        self, plugin: Plugin, candidate: Candidate, is_vector: bool, lacks: set[str]
    ) -> CheckRun:
        option, spec = self.config.option, plugin.spec.for_vectors if is_vector else plugin.spec
        level, topics = option.impl_level or LEVELS[-1], option.impl_topic or ()
        known = option.impl_known_failures
        return CheckRun(
            candidate,
            source_of(plugin.name) if self.spec or not self.names else None,
            [rule for rule in select(spec, level, topics) if rule.applies_to(lacks)],
            level=level,
            topics=topics,
            invariants=plugin.invariants,
            known_failures=read_known_failures(known) if known else (),
            thorough=bool(option.impl_thorough),
            seed=self.seed,
            budget=option.impl_budget,
            policy=option.impl_policy,
            behaviour=bool(option.impl_behaviour),
            precision=read_precision(option.impl_precision or "float64", plugin.spec),
            exitfirst=option.maxfail == 1,
            **self.plugin_options,
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            name = "conformance"
            rules = Rules.from_parent(
                collector, name=name, nodeid=name, runs=self.runs, grouped=self.is_many
            )
            report.result.append(rules)
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flightspec_seed"] = self.seed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.results |= getattr(node, "workeroutput", {}).get("flightspec", {})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        """Give each environment to one worker, or every worker would check them all."""
        if self.is_many and config.option.dist == "load":
            return importlib.import_module("xdist.scheduler").LoadScopeScheduling(config, log)
        return None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.results |= {
            run.candidate.name: self._result_of(run.row) for run in self.runs if run.row
        }
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["flightspec"] = self.results
            return
        results = [
            self.results[run.candidate.name]
            for run in self.runs
            if run.candidate.name in self.results
        ]
        json, html = self.config.option.impl_json, self.config.option.impl_html
        try:
            if results and self.is_many:
                spec, lines = self.plugins[0].spec, [result["line"] for result in results]
                lines += [*note_lines(results), "", str(conclusion_of_rows(results, spec))]
                self.sections[spec.name] = lines
                write_rows(results, spec, json, html)
                return
            for result in results:
                self.sections[result["json"]["spec"]["name"]] = result["lines"]
                if json:
                    write_json(json, result["json"])
                if html:
                    write_file(html, result["html"])
        except InputError as error:
            self.sections["error"] = [str(error)]
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def _result_of(self, row: Row) -> dict[str, Any]:
        """All that is said of one run at the end, as data that a worker can hand back."""
        drawn = bool(self.config.option.impl_html)
        if self.is_many or row.report is None:
            width = max(len(run.candidate.name) for run in self.runs)
            return row_data(row, drawn, DASHES) | {"line": row.line(width)}
        lines = summary_lines(row.report, DASHES)
        html = check_page(row.report, row.reruns, DASHES) if drawn else ""
        return {"lines": lines, "json": row.report.to_json(), "html": html}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield  # so that the conclusion follows pytest's list of failures
        for title, lines in self.sections.items():
            terminalreporter.section(f"flightspec: {title}")
            for line in lines:
                terminalreporter.write_line(line)


def _first_look(plugin: Plugin, candidate: Candidate) -> tuple[bool, set[str]]:
    """Whether a candidate is a vector environment, and what it lacks. Its items depend on both."""
    with open_session(Shard(source_of(plugin.name), candidate)) as session:
        with suppress(WorkerError):  # the check itself reports it
            session.client.start()
        return session.is_vector, session.lacks

"""Add the suite to a pytest session, and close it with the level reached."""

import random
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pytest

from flightspec.conformance.checks.page import check_page
from flightspec.conformance.checks.plan import (
    SEARCH_SEEDS,
    candidate_for,
    read_precision,
)
from flightspec.conformance.checks.shards import Shard, open_session
from flightspec.conformance.checks.text import summary_lines
from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.arguments import read_arguments
from flightspec.conformance.core.selection import read_known_failures, select
from flightspec.conformance.core.session import Session
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import get_plugin, source_of
from flightspec.conformance.pytest_plugin import PLUGIN_OPTIONS
from flightspec.conformance.pytest_plugin.items import CheckRun, Rules
from flightspec.spec import LEVELS, NAMES, InputError
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import write_file, write_json


class Suite:
    """Under pytest-xdist each worker checks the candidate, and hands its summary back."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.seed: int | None = config.option.impl_seed
        if self.seed is None and config.option.impl_thorough:
            self.seed = random.SystemRandom().randrange(SEARCH_SEEDS)
        self.seed = getattr(config, "workerinput", {}).get("flightspec_seed", self.seed)
        self.results: dict[str, dict[str, Any]] = {}
        given = {option.name: config.getoption(flag) for flag, option in PLUGIN_OPTIONS.items()}
        self.plugin_options = {name: value for name, value in given.items() if value}
        try:
            option = config.option
            inputs = [option.impl_known_failures, *self.plugin_options.values()]
            outputs = (option.impl_json, Kind.CHECK_REPORT), (option.impl_html, Kind.CHECK_PAGE)
            remedy = "Write somewhere else, or add --impl-force to replace it."
            protect(*outputs, inputs=inputs, force=bool(option.impl_force), remedy=remedy)
            self.runs = [self._plan(plugin) for plugin in self._plugins()]
        except InputError as error:
            raise pytest.UsageError(str(error)) from None

    def _plugins(self) -> list[Plugin]:
        """With nothing named, both references are checked."""
        option = self.config.option
        asked = (option.impl, option.impl_cmd, option.impl_json, option.impl_html)
        if not self.plugin_options and all(value is None for value in (*asked, option.impl_spec)):
            return [get_plugin(name) for name in NAMES]
        return [choose_plugin(option.impl_spec, settings=self.plugin_options)]

    def _plan(self, plugin: Plugin) -> CheckRun:
        option = self.config.option
        level, topics = option.impl_level or LEVELS[-1], option.impl_topic or ()
        known = option.impl_known_failures
        candidate = candidate_for(plugin, option.impl, option.impl_cmd, option.impl_timeout)
        candidate = replace(
            candidate,
            path=tuple(self.config.getini("pythonpath")),
            arguments=read_arguments(option.impl_set),
        )
        spec, lacks = plugin.spec, set[str]()
        if option.impl is not None:  # its items depend on what it is
            with open_session(Shard(source_of(plugin.name), candidate)) as session:
                spec = spec.for_vectors if _starts_as_vector(session) else spec
                lacks = session.lacks
        return CheckRun(
            candidate,
            plugin.name,
            [rule for rule in select(spec, level, topics) if rule.applies_to(lacks)],
            level=level,
            topics=topics,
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
            rules = Rules.from_parent(collector, name=name, nodeid=name, runs=self.runs)
            report.result.append(rules)
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flightspec_seed"] = self.seed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.results |= getattr(node, "workeroutput", {}).get("flightspec", {})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        for run in self.runs:
            if run.report is not None:
                lines = summary_lines(run.report, "--impl-")
                self.results[run.spec] = {"lines": lines, "json": run.report.to_json()}
                if self.config.option.impl_html:
                    self.results[run.spec]["html"] = check_page(run.report, run.reruns)
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["flightspec"] = self.results
        else:
            for result in self.results.values():
                try:
                    if self.config.option.impl_json:
                        write_json(self.config.option.impl_json, result["json"])
                    if self.config.option.impl_html:
                        write_file(self.config.option.impl_html, result["html"])
                except InputError as error:
                    result["lines"].append(str(error))
                    session.exitstatus = pytest.ExitCode.INTERRUPTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for spec, result in sorted(self.results.items()):
            terminalreporter.section(f"flightspec: {spec}")
            for line in result["lines"]:
                terminalreporter.write_line(line)


def _starts_as_vector(session: Session) -> bool:
    with suppress(WorkerError):  # the check itself reports it
        session.client.start()
    return session.is_vector

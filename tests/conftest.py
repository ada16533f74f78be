import gc
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
TESTS = Path(__file__).parent
JUDGE_TESTS = TESTS / "judge"
LONGEST_FIRST = ("release", "grading", "anyenv", "flight4d", "search", "vector", "routing", "fast")
"""The folders whose files take minutes. One that began late would end with a core idle."""


@pytest.fixture(scope="session")
def shared():
    """The folder of published pages and recordings that sits beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the recordings of the original environments are not beside this checkout")
    return SHARED


def pytest_collection_modifyitems(config, items):
    places = {TESTS / name: place for place, name in enumerate(LONGEST_FIRST)}
    if "loadfile" in config.invocation_params.args:  # as under `make test-slow`
        items.sort(key=lambda item: places.get(item.path.parent, len(places)))


def pytest_collection_finish():
    """What is loaded by now stays to the end, so the garbage collector need not look it over."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Under xdist no core is spare, so a check in this process plays its shards in turn.

    The scripts are the same, and no second Python is started. The tests of the judge itself, and
    every command that a test runs, still play them side by side.
    """
    with pytest.MonkeyPatch.context() as patch:
        if "PYTEST_XDIST_WORKER" in os.environ and not item.path.is_relative_to(JUDGE_TESTS):
            patch.setattr("flightspec.conformance.checks.run.count_cores", lambda: 1)
        return (yield)


def pytest_make_parametrize_id(val, argname):
    """Bytes name no test. Those of a gzip hold the time, and xdist's workers must agree on ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI provides the shared folder and every program, so there a skip is a hole in the suite.

    The quick tests run before the slow extras are installed, so a missing package still skips.
    """
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "could not import" not in reason or item.get_closest_marker("slow"):
            report.outcome, report.longrepr = "failed", f"Under CI nothing may skip. {reason}"
    return report

import gc
import sys
from types import ModuleType, SimpleNamespace

from hypothesis import strategies as st

from flightspec.conformance.core.script import Reset
from flightspec.conformance.core.search import search


def seeds_drawn():
    scripts = []
    session = SimpleNamespace(run=scripts.append)
    strategy = st.integers(0, 7_654_321).map(lambda seed: [Reset("env", seed)])
    search(session, lambda: strategy, 200, 1, lambda: None)
    return [script[0].seed for script in scripts]


def test_the_callers_own_modules_do_not_change_the_scripts(tmp_path, monkeypatch):
    before = seeds_drawn()
    module = ModuleType("homework")
    module.__file__ = str(tmp_path / "homework.py")
    (tmp_path / "homework.py").write_text(f"NUMBERS = {list(range(1000, 1500))}")
    monkeypatch.setitem(sys.modules, "homework", module)
    assert len(set(before)) > 100
    assert seeds_drawn() == before


def test_the_collector_is_left_as_it_was():
    """Thawing puts garbage where it is hardly looked for, so each check would keep its traces."""
    gc.freeze()
    try:
        seeds_drawn()
        assert gc.get_freeze_count() > 0
    finally:
        gc.unfreeze()

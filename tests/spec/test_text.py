"""The spec's chapters lead somewhere, and name only what its data defines."""

import json
import re

import pytest

from flightspec.reference import Flight4DEnv
from flightspec.spec import NAMES, ROOT, load

CHAPTERS = [path for name in NAMES for path in sorted((ROOT / name).rglob("*.md"))]
each_chapter = pytest.mark.parametrize("page", CHAPTERS, ids=lambda p: str(p.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def spec_of(page):
    return load(page.relative_to(ROOT).parts[0])


def links_of(page):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text_of(page))
    return [((page.parent / target).resolve(), anchor) for target, anchor in links]


@each_chapter
def test_links_stay_within_the_spec(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert target.is_relative_to(ROOT.resolve()), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@each_chapter
def test_the_readme_lists_the_chapter(page):
    readme = spec_of(page).folder / "README.md"
    assert page == readme or page.resolve() in dict(links_of(readme))


@each_chapter
def test_constants_are_defined(page):
    spec = spec_of(page)
    data = "".join(text_of(path) for path in spec.folder.glob("*.toml"))
    code = " ".join(re.findall(r"`+([^`]+)`+", text_of(page)))
    named = set(re.findall(r"\b[A-Z][A-Z_]+\b", code))
    assert named - set(re.findall(r"\w+", data)) == set()


@each_chapter
def test_formulas_are_called_with_their_own_arguments(page):
    formulas = spec_of(page).formulas
    for name, arguments in re.findall(r"(\w+)\(([\w, ]*)\)", text_of(page)):
        if name in formulas:
            assert tuple(re.findall(r"\w+", arguments)) == formulas[name].arguments, name


def test_the_scenario_shown_is_one():
    shown = re.search(r"```json\n(.*?)```", text_of(ROOT / "flight4d/scenario.md"), re.DOTALL)
    scenario = json.loads(shown[1])
    env = Flight4DEnv(n_flights=2, n_range=(1, 1))
    env.reset(options={"scenario": scenario})
    assert [list(flight.get_5_tuple()) for flight in env.sim.flights] == scenario["flights"]

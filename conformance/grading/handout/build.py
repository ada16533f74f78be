"""Make a handout from a rubric, and write it."""

import ast
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, distribution
from pathlib import Path

from flightspec.conformance import core
from flightspec.conformance.checks.shards import is_handed_out
from flightspec.conformance.common import COMMON_CHECKS
from flightspec.conformance.common.plays import COMMON_PLAYS, LAST_PLAYS
from flightspec.conformance.core.explorer.remote import HOSTED
from flightspec.conformance.core.points import KEPT_WITHOUT_AN_ESSENTIAL
from flightspec.conformance.core.statuses import ENDS_PLAY
from flightspec.conformance.discovery import GROUP
from flightspec.conformance.grading.envs.rubric import Rubric
from flightspec.conformance.grading.envs.solution import Solution
from flightspec.conformance.grading.handout.files import (
    REFERENCE,
    Module,
    choose_modules,
    make_module,
    wheel_files,
)
from flightspec.conformance.grading.handout.hiding import (
    blank_names,
    drop_checks,
    drop_unused,
    registered_rules,
)
from flightspec.conformance.grading.handout.spec_files import (
    general_files,
    listed_names,
    spec_files,
)
from flightspec.conformance.grading.handout.terms import (
    Starter,
    Terms,
    make_starter,
    name_starter,
    read_terms,
)
from flightspec.conformance.grading.wheel import pack_wheel
from flightspec.conformance.output.html import render
from flightspec.conformance.solutions.key import PUBLIC_FILE, PublicAssignment
from flightspec.spec import LEVELS, InputError, Rule, Spec
from flightspec.spec.rules import INVARIANT, topics_of
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import read_file, write_file

PAGE = "rules.html"
WHEELS = "flightspec-*+handout.*.whl"
PLUGIN = """
from dataclasses import replace
from {package} import documented
PLUGIN = replace(documented.PLUGIN, reference={impl!r})
"""
"""The wheel's plug-in, which checks the starter when no candidate is named."""


@dataclass(frozen=True)
class Handout:
    """What students get. The lists have only rules that are visible and carry points."""

    files: dict[str, bytes]
    starter: Starter
    wheel: str
    checked: list[Rule]
    """Those that the wheel checks."""
    withheld: list[Rule]
    """Those that are the grader's alone: of `exact`, or in need of the engine."""
    unhidden: list[Rule]
    """Hidden rules that the wheel has all the same, or it could not say that code does not run."""


def make_handout(rubric: Rubric) -> Handout:
    """The starter, the page and the wheel for `rubric`, from the installed flightspec."""
    spec = rubric.spec
    marked = [r for r in spec.rules.values() if rubric.worth[r.id] and r.id not in rubric.hidden]
    if not marked:
        raise InputError("The rubric hides every rule that carries points, so none can be listed.")
    if rubric.solution:
        return _of_solution(rubric, rubric.solution, marked)
    terms = read_terms(spec)
    starter = make_starter(rubric, terms)
    # A rule without points is still judged, since its failure may explain another's.
    levels = LEVELS[: LEVELS.index(rubric.level) + 1][: len(LEVELS) - 1]
    wanted = [
        rule
        for rule in (spec.rules | spec.advice).values()
        if rule.level in levels and (rule.id not in rubric.hidden or rule.name in ENDS_PLAY)
    ]
    modules = choose_modules(_roots(terms), terms)
    modules[terms.plugin_module] = make_module(
        terms.plugin_module, PLUGIN.format(package=terms.package, impl=starter.impl)
    )
    available = {"api.loads", *COMMON_CHECKS.names, *registered_rules(modules.values())}
    shipped = [rule for rule in wanted if rule.name in available]
    _hide_all_but(shipped, modules, terms)
    withheld = [rule for rule in marked if rule not in shipped]
    worth, total = {rule.id: rubric.worth[rule.id] for rule in marked}, sum(rubric.worth.values())
    data = spec_files(terms, modules.values(), shipped, withheld, worth, total)
    wheel, packed = _pack(
        wheel_files(modules.values()) | data, modules.values(), _entry_points(terms)
    )

    beside = Path(starter.file).parent
    files = {
        starter.file: starter.text.encode(),
        **{
            (beside / name).as_posix(): path.read_bytes()
            for name, path in terms.spec_files(terms.beside_starter).items()
        },
        PAGE: _page(rubric, marked, withheld, starter, wheel, terms.published).encode(),
        wheel: packed,
    }
    checked = [rule for rule in marked if rule in shipped]
    unhidden = [rule for rule in shipped if rule.id in rubric.hidden]
    return Handout(files, starter, wheel, checked, withheld, unhidden)


def _of_solution(rubric: Rubric, solution: Solution, marked: list[Rule]) -> Handout:
    """The wheel is the same for every solution. What is its own is in the assignment's file."""
    file, name = name_starter(rubric, Terms.entry_point)
    starter = Starter(file, name, solution.starter(name))
    withheld = [rule for rule in marked if rule.topic == INVARIANT]
    checked = [rule for rule in marked if rule not in withheld]
    worth, total = {rule.id: rubric.worth[rule.id] for rule in checked}, sum(rubric.worth.values())
    wheel, packed = _general_wheel(rubric.spec)
    files = solution.given | {
        file: starter.text.encode(),
        PUBLIC_FILE: PublicAssignment(starter.impl, worth, total, solution.keys).to_bytes(),
        PAGE: _page(rubric, marked, withheld, starter, wheel, "").encode(),
        wheel: packed,
    }
    return Handout(files, starter, wheel, checked, withheld, [])


def _general_wheel(spec: Spec) -> tuple[str, bytes]:
    """`flightspec score`, with nothing of our own environments, which another course may set."""
    terms = Terms(spec, reference=["streams"])
    command, _, plugin = _entry_points(terms)
    explorer = [f"{core.__name__}.{name.replace('/', '.')}" for name in HOSTED]
    roots = [command.module, f"{command.module}.score", plugin.module, *explorer]
    modules = choose_modules(roots, terms).values()
    return _pack(wheel_files(modules) | general_files(spec, modules), modules, [command, plugin])


def write_handout(handout: Handout, out: Path, force: bool = False) -> None:
    """Write it into the folder `out`, in place of an earlier page and wheel, but over no work."""
    if out.exists() and not out.is_dir():
        raise InputError(f"Cannot write the handout to {out}: it is not a folder.")
    earlier = [path for path in out.glob(WHEELS) if path.name != handout.wheel]
    for name, data in handout.files.items():
        if not (out / name).is_file() or read_file(out / name) != data:
            protect((out / name, Kind.HANDOUT_PAGE if name == PAGE else None), force=force)
    for name, data in handout.files.items():
        write_file(out / name, data)
    for path in earlier:  # it may hold a rule that is now hidden
        path.unlink()


def _page(
    rubric: Rubric,
    marked: list[Rule],
    withheld: list[Rule],
    starter: Starter,
    wheel: str,
    published: str,
) -> str:
    topics = {
        topic: [rule for rule in marked if rule.topic == topic] for topic in topics_of(marked)
    }
    return render(
        Path(__file__).with_name(PAGE),
        spec=rubric.spec,
        worth={rule.id: rubric.worth[rule.id] for rule in marked},
        total=sum(rubric.worth.values()),
        topics={topic: rules for topic, rules in topics.items() if rules},
        subtotals={t: sum(rubric.worth[rule.id] for rule in rules) for t, rules in topics.items()},
        withheld=withheld,
        starter=starter,
        wheel=wheel,
        published=published,
        late=rubric.late,
        solution=rubric.solution,
        essential_cost=f"{1 - KEPT_WITHOUT_AN_ESSENTIAL:.0%}",
    )


def _roots(terms: Terms) -> list[str]:
    """The modules that a student runs: two commands, the pytest plugin, and the spec's plug-in."""
    cli, pytest_plugin = (entry.module for entry in _entry_points(terms)[:2])
    return [cli, f"{cli}.check", f"{cli}.rules", pytest_plugin, f"{terms.package}.documented"]


def _entry_points(terms: Terms) -> list[EntryPoint]:
    ours = distribution("flightspec").entry_points
    names = {"console_scripts": "flightspec", "pytest11": "flightspec", GROUP: terms.spec.name}
    return [ours.select(group=group)[name] for group, name in names.items()]


def _hide_all_but(shipped: list[Rule], modules: dict[str, Module], terms: Terms) -> None:
    """Drop the other rules' checks, and the common plays that serve only `exact`."""
    spec, shown = terms.spec, {rule.name for rule in shipped}
    every = [rule.name for rule in (spec.rules | spec.advice).values()]
    plays = {p.__name__ for p in (*COMMON_PLAYS, *LAST_PLAYS) if not is_handed_out(p, spec)}
    changed = [
        name for name, module in modules.items() if drop_checks(module, {*every} - shown, plays)
    ]
    own = [name for name in modules if name.startswith((terms.package, REFERENCE))]
    own.remove(terms.plugin_module)
    drop_unused(modules, [*changed, *own], listed_names(terms))
    blank_names(modules.values(), every, shown)


def _pack(
    files: dict[str, bytes], modules: Iterable[Module], entries: list[EntryPoint]
) -> tuple[str, bytes]:
    """The wheel's name and bytes. Its version follows its contents, so that pip sees a change."""
    ours = distribution("flightspec")
    version = f"{ours.version}+handout.h{hashlib.sha256(repr(files).encode()).hexdigest()[:8]}"
    imported = {"gymnasium"}  # for the starter
    for node in (node for module in modules for node in module.nodes):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    metadata = [
        *("Metadata-Version: 2.1", "Name: flightspec", f"Version: {version}"),
        f"Summary: The checks of a {entries[-1].name} assignment",
        f"Requires-Python: {ours.metadata['Requires-Python']}",
        *(
            f"Requires-Dist: {line}"
            for line in ours.requires or ()
            if "extra ==" not in line and re.split(r"\W", line)[0] in imported
        ),
    ]
    entry_points = "".join(f"[{e.group}]\n{e.name} = {e.value}\n" for e in entries)
    return pack_wheel(version, files, "\n".join(metadata) + "\n", entry_points)

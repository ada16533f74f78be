"""Mutation testing: mutmut changes a reference engine, and the suite must notice each change.

Each mutant is a copy of the package, judged as a candidate by the unchanged one: first at
`documented`, and if it survives that, at `exact`. A survivor of both must be listed in
tools/equivalent-mutants.toml, with the reason why no rule fails it. A whole run also fails on
an entry that names no survivor, as when its code has moved to a file that is not mutated.
"""

import argparse
import ast
import random
import re
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import mutmut

from flightspec.conformance.checks import check
from flightspec.conformance.plugins import load_plugin
from flightspec.spec import NAMES
from tests.faults.edits import copy_package, read_source

SETTINGS = tomllib.loads(Path(__file__).with_name("equivalent-mutants.toml").read_text("utf-8"))
LEFT_OUT_LINES = "|".join(SETTINGS["left_out_lines"])
EQUIVALENT = {line for group in SETTINGS["equivalent"] for line in group["mutants"]}
LEVELS = ("documented", "exact")


class Mutant(NamedTuple):
    spec: str
    module: str
    source: str
    line: str
    """The changed line."""

    @property
    def name(self) -> str:
        return f"{self.module}: {self.line}"


def lines_in_scope(source: str) -> set[int]:
    """All but refusals of undefined input, and what the settings leave out."""
    numbered = enumerate(source.splitlines(), start=1)
    lines = {number for number, line in numbered if not re.search(LEFT_OUT_LINES, line)}
    for node in ast.walk(ast.parse(source)):
        left_out = getattr(node, "name", None) in SETTINGS["left_out"]
        refuses = isinstance(node.body[0] if isinstance(node, ast.If) else node, ast.Raise)
        if left_out or refuses:
            lines -= set(range(node.lineno, node.end_lineno + 1))
    return lines


def path_of(spec: str, module: str) -> str:
    return f"reference/{spec}/{module}.py"


def mutants_of(spec: str, module: str) -> list[Mutant]:
    source = read_source(path_of(spec, module))
    scope, found = lines_in_scope(source), []
    for mutation in mutmut.list_mutations(mutmut.Context(source=source)):
        if mutation.line_number + 1 in scope:
            mutated, _ = mutmut.mutate(mutmut.Context(source=source, mutation_id=mutation))
            pairs = zip(source.splitlines(), mutated.splitlines(), strict=False)
            old, new = next((old.strip(), new.strip()) for old, new in pairs if old != new)
            below = source.splitlines()[mutation.line_number + 1 :]
            line = f"{below[0].strip()} without {old}" if old.startswith("@") else new
            found.append(Mutant(spec, module, mutated, line))
    return found


def killer(mutant: Mutant, budget: int | None = None) -> tuple[str, str]:
    """The lower level at which the default run fails it, with the rule; or two empty names.

    With a `budget`, the explorer searches it too, at the highest level alone.
    """
    with tempfile.TemporaryDirectory() as folder:
        copied = copy_package(Path(folder), {path_of(mutant.spec, mutant.module): mutant.source})
        candidate = replace(copied, target=load_plugin(mutant.spec).reference)
        options = {"exitfirst": True, "shrinking": False, "side_by_side": False, "budget": budget}
        for level in LEVELS[-1:] if budget else LEVELS:
            if failures := check(candidate, mutant.spec, level=level, **options).failures:
                return level, failures[0].rule.name
    return "", ""


def run(spec: str, sample: int | None, budget: int | None) -> list[str]:
    """Print each mutant's fate and the totals. Returns the survivors."""
    every = [mutant for module in SETTINGS["modules"][spec] for mutant in mutants_of(spec, module)]
    if budget:
        every = [mutant for mutant in every if mutant.name in EQUIVALENT]
    mutants = random.Random(0).sample(every, min(sample, len(every))) if sample else every
    killed, survivors = Counter(), []
    with ProcessPoolExecutor() as pool:
        fates = pool.map(partial(killer, budget=budget), mutants)
        for mutant, (level, rule) in zip(mutants, fates, strict=True):
            print(f"{level or 'SURVIVED':<12}{rule:<34}{mutant.name}", flush=True)
            killed[level] += 1
            if not level:
                survivors.append(mutant.name)
    print(
        f"{spec}: of {len(mutants)} mutants (there are {len(every)}), {killed['documented']} are "
        f"killed at documented, and {len(mutants) - killed['']} at exact"
    )
    return survivors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spec", choices=NAMES, help="only this one")
    parser.add_argument("--sample", type=int, metavar="N", help="a seeded sample of each spec's")
    parser.add_argument("--search", type=int, metavar="STEPS", help="search the known survivors")
    asked = parser.parse_args()
    specs = [asked.spec] if asked.spec else NAMES
    survivors = {name for spec in specs for name in run(spec, asked.sample, asked.search)}
    is_whole = not (asked.spec or asked.sample or asked.search)
    unexplained, stale = survivors - EQUIVALENT, EQUIVALENT - survivors if is_whole else set()
    print(f"unexplained survivors: {len(unexplained)}", *sorted(unexplained), sep="\n")
    if stale:
        print(f"listed, but not survivors: {len(stale)}", *sorted(stale), sep="\n")
    return 1 if unexplained or stale else 0


if __name__ == "__main__":
    sys.exit(main())

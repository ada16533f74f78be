"""Mutation testing: mutmut changes the Flight4D reference, and the suite must notice each change.

Each mutant is a copy of the package, judged as a candidate by the unchanged one. Survivors must be
listed, with the reason why they are equivalent, in tools/equivalent-mutants.toml.
"""

import ast
import re
import sys
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import mutmut

from flightspec.conformance.checks import check
from flightspec.conformance.checks.shards import Shard, open_session, play_on, share_out
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.session import RunStopped
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.plugin import PLUGIN
from tests.faults.edits import copy_package, locate, read_source

SETTINGS = tomllib.loads(Path(__file__).with_name("equivalent-mutants.toml").read_text("utf-8"))
LEFT_OUT_LINES = "|".join(SETTINGS["left_out_lines"])
QUICK_PLAYS = 7  # the common plays and the default sector, which kill most mutants


class Mutant(NamedTuple):
    module: str
    source: str
    line: str
    """The changed line, which names the mutant."""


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


def mutants_of(module: str) -> list[Mutant]:
    source = read_source(locate(module))
    scope, found = lines_in_scope(source), []
    for mutation in mutmut.list_mutations(mutmut.Context(source=source)):
        if mutation.line_number + 1 in scope:
            mutated, _ = mutmut.mutate(mutmut.Context(source=source, mutation_id=mutation))
            pairs = zip(source.splitlines(), mutated.splitlines(), strict=False)
            old, new = next((old.strip(), new.strip()) for old, new in pairs if old != new)
            found.append(Mutant(module, mutated, f"without {old}" if old.startswith("@") else new))
    return found


class Impatient(RuleEvaluator):
    """Stops the run at the first broken rule."""

    def broken(self) -> str | None:
        return next((rule for rule, tally in self.tallies().items() if tally.failure()), None)

    def judge(self, trace: Trace) -> None:
        super().judge(trace)
        if self.broken():
            raise RunStopped


def killer(mutant: Mutant) -> str | None:
    """The first rule that the default run finds broken, if any."""
    with tempfile.TemporaryDirectory() as folder:
        candidate = copy_package(Path(folder), {locate(mutant.module): mutant.source})
        shard, evaluator = Shard("flight4d", candidate), Impatient(PLUGIN.all_checks)
        with open_session(shard) as session:
            session.evaluator = evaluator
            play_on(session, replace(shard, plays=share_out(PLUGIN, [0])[0][:QUICK_PLAYS]))
        if rule := evaluator.broken():
            return rule
        report = check(candidate, shrinking=False, side_by_side=False)
    return next((verdict.rule.name for verdict in report.failures), None)


def main(modules: list[str]) -> int:
    mutants = [mutant for module in modules for mutant in mutants_of(module)]
    equivalent = {line for group in SETTINGS["equivalent"] for line in group["mutants"]}
    survivors = []
    with ProcessPoolExecutor() as pool:
        for mutant, rule in zip(mutants, pool.map(killer, mutants), strict=True):
            print(f"{rule or 'SURVIVED':<34}{mutant.module}: {mutant.line}", flush=True)
            if rule is None:
                survivors.append(f"{mutant.module}: {mutant.line}")
    unexplained = [line for line in survivors if line not in equivalent]
    print(
        f"{len(mutants) - len(survivors)} of {len(mutants)} killed; unexplained: {len(unexplained)}"
    )
    print(*unexplained, sep="\n")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or SETTINGS["modules"]))

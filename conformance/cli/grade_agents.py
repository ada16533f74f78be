"""`flightspec grade agents`"""

from dataclasses import replace
from pathlib import Path

from flightspec.conformance.cli import grade
from flightspec.conformance.cli.options import Timeout


def agents(
    source: grade.Source,
    out: grade.Out = Path("grades"),
    seeds: grade.SeedsFile = None,
    salt_file: grade.SaltFile = None,
    published: grade.Published = False,
    path: grade.Course = None,
    jobs: grade.Jobs = None,
    scheduler: grade.Scheduler = None,
    sandbox: grade.Sandbox = "auto",
    timeout: Timeout = None,
    time_limit: grade.TimeLimit = None,
    memory: grade.Memory = None,
    single: grade.Single = None,
    roster: grade.RosterFile = None,
    column: grade.Column = None,
    adjustments: grade.Adjustments = None,
    due: grade.Due = None,
    prune: grade.Prune = False,
) -> None:
    """Rank agents: action traces, or zips and folders with submission.yaml."""
    from flightspec.conformance.grading import Agents

    how = grade.make_options(path, jobs, scheduler, sandbox, timeout, time_limit, memory)
    how = replace(how, roster=roster, column=column, adjustments=adjustments, due=due, prune=prune)
    grade.run(Agents(seeds, salt_file, published), source, out, how, [seeds, salt_file], single)

"""`flightspec replay`"""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option

if TYPE_CHECKING:
    from flightspec.conformance.timelines.branches import Branch

_STYLES = {"plain": "", "good": "green", "warn": "yellow", "bad": "red"}


def replay(
    *,
    record: Annotated[Path, argument("RECORD", "A file of records, or an export of the lab.")],
    episode: Annotated[
        int | None, option("N", "The file's nth record. The first by default.")
    ] = None,
    seed: Annotated[int | None, option("S", "The record of this seed.")] = None,
    spec: options.RecordsSpec = None,
    trusted: options.Trusted,
    rewind: Annotated[int | None, option("K", "Keep K steps; 0 goes back to the start.")] = None,
    action: Annotated[
        str | None, option("A", "What to do instead: a number, F3, idle or FL_INC2_T:1.")
    ] = None,
    then: Annotated[
        str | None,
        option("POLICY", f"Who finishes the other branch: {options.POLICY_HELP}."),
    ] = None,
    sandbox: options.Sandbox = "auto",
    html: options.Html = None,
    force: options.Force = False,
) -> None:
    """Show a recorded episode step by step, and what another action would have led to."""
    from flightspec.conformance.output.conclusion import Conclusion, conclude
    from flightspec.conformance.output.terminal import say
    from flightspec.conformance.plugins import load_plugin
    from flightspec.conformance.replay import episode as episodes
    from flightspec.conformance.timelines.text import return_gap
    from flightspec.spec import InputError
    from flightspec.spec.support.destinations import Kind, protect
    from flightspec.spec.support.files import write_file

    if (rewind is None) != (action is None) or (then is not None and rewind is None):
        raise InputError("Another branch needs both --rewind K and --action A.")
    if spec:
        load_plugin(spec)
    protect((html, Kind.REPLAY_PAGE), inputs=[record, then, *chain(*trusted.values())], force=force)
    verdict, more = episodes.find_record(record, episode, seed, trusted)
    world = episodes.replay_of(verdict)
    recorded, other = world.branches[0], None
    if rewind is not None and action is not None:
        other = episodes.rewind(world, rewind, action, then, sandbox)

    say(f"{episodes.title_of(verdict, world)} ({verdict.file}:{verdict.line})", "bold")
    for remark in world.task.description():
        say(remark)
    _show(recorded)
    if other and rewind is not None:
        _show(other, rewind + 1)
        gap = return_gap(other, recorded)
        say(f"\nThe other branch's return minus the recorded one: {gap}", "bold")
    if more and (episode, seed) == (None, None):
        say("\nThe file holds more records. Choose one with --episode N or --seed S.", "dim")
    if html:
        write_file(html, episodes.replay_page(verdict, world, rewind))
    if recorded.dispute:
        conclude(Conclusion(False, recorded.dispute, next_step="Record the episode again."))
        raise typer.Exit(1)


def _show(branch: "Branch", since: int = 0) -> None:
    from flightspec.conformance.output.terminal import say
    from flightspec.conformance.timelines.text import timeline_lines

    say(f"\n{branch.name}", "bold")
    for line in timeline_lines(branch, since):
        say(line.text.replace("\n", "\\n"), _STYLES[line.tone])

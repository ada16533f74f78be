"""`flightspec diff`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option, switch


def diff(
    impls: Annotated[
        list[str] | None, argument("A B", "Two implementations, named as for check.")
    ] = None,
    spec: Annotated[str | None, option("NAME", "Add this spec's directed play.")] = None,
    in_distribution: Annotated[
        bool, switch("--in-distribution", "Compare distributions, for sides with other generators.")
    ] = False,
    tolerance: Annotated[float, option("X", "How far two floats may lie apart.")] = 1e-6,
    ignore_info: Annotated[
        list[str] | None, option("KEY", "Leave out this key of info, or '*'. May be repeated.")
    ] = None,
    episodes: Annotated[int | None, option("N", "How many random episodes. 40 by default.")] = None,
    steps: Annotated[int | None, option("N", "The most steps of an episode.")] = None,
    seed: Annotated[int, option("S", "The first seed.")] = 0,
    budget: options.Budget = None,
    policy: options.Guide = None,
    script: options.Script = None,
    save: Annotated[
        Path | None, option("FILE", "Keep one side's outputs. A name ending .gz is gzipped.")
    ] = None,
    against: Annotated[
        Path | None, option("FILE", "Outputs that --save kept, in place of A.")
    ] = None,
    set_: options.Arguments = None,
    path: options.ImportPath = None,
    set_a: Annotated[list[str] | None, option("NAME=VALUE", "An argument for A alone.")] = None,
    set_b: Annotated[list[str] | None, option("NAME=VALUE", "An argument for B alone.")] = None,
    path_a: Annotated[list[Path] | None, option("DIR", "First on A's import path.")] = None,
    path_b: Annotated[list[Path] | None, option("DIR", "First on B's import path.")] = None,
    python_a: Annotated[str | None, option("PYTHON", "The interpreter that runs A.")] = None,
    python_b: Annotated[str | None, option("PYTHON", "The interpreter that runs B.")] = None,
    cmd_a: Annotated[str | None, option("COMMAND", "A program in place of A.")] = None,
    cmd_b: Annotated[str | None, option("COMMAND", "A program in place of B.")] = None,
    timeout: options.Timeout = None,
    json: options.Json = None,
    html: Annotated[
        Path | None, option("FILE", "With --in-distribution, also draw both distributions.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Play the same seeds and actions on two implementations, and show where they first differ."""
    import flightspec.conformance.diff as diffing
    from flightspec.conformance.core.candidates import Candidate
    from flightspec.conformance.core.candidates.arguments import read_arguments
    from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, shell_line
    from flightspec.conformance.core.script import script_text
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.reruns import save_script
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.spec import InputError
    from flightspec.spec.support.destinations import Kind, protect
    from flightspec.spec.support.files import write_file, write_json
    from flightspec.spec.support.words import counted

    outputs = (save, Kind.SAVED_OUTPUTS), (json, Kind.DIFF_REPORT), (html, Kind.DIFF_PAGE)
    protect(*outputs, inputs=[script, against], force=force)
    if in_distribution and (save or against or script):
        raise InputError(
            "--in-distribution plays both sides, so not with --save, --against or --script."
        )
    if save and (json or script):
        raise InputError("--save compares nothing, so it takes neither --json nor --script.")
    if html and not in_distribution:
        raise InputError("--html draws distributions, so it needs --in-distribution.")
    names, alone = list(impls or ()), save or against
    if len(names) + bool(cmd_a) + bool(cmd_b) != (1 if alone else 2) or (save and against):
        raise InputError("Name two implementations, or one with either --save or --against.")
    own = [(cmd_a, set_a, path_a, python_a), (cmd_b, set_b, path_b, python_b)]
    if alone:  # whichever side's options were given, they are for the one implementation
        own = [(cmd_a or cmd_b, set_a or set_b, path_a or path_b, python_a or python_b)]
    sides = []
    for command, sets, first, python in own:
        folders = [*(first or ()), *(path or ())]
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"There is no folder {folder} to import from.")
        sides.append(
            Candidate(
                None if command else names.pop(0),
                command,
                path=tuple(folders),
                timeout=CALL_SECONDS if timeout is None else timeout,
                arguments=read_arguments(set_) | read_arguments(sets),
                python=python,
                path_first=bool(first),
            )
        )
    effort: dict[str, Any] = {"episodes": episodes, "steps": steps, "seed": seed}
    effort |= {"budget": budget, "policy": policy}
    leeway: dict[str, Any] = {"tolerance": tolerance, "ignore_info": ignore_info or ()}
    if in_distribution:
        with progress_bar("Sampling") as progress:
            found = diffing.diff_in_distribution(
                sides[0], sides[1], spec, progress=progress, **leeway, **effort
            )
        if json:
            write_json(json, found.to_json())
        if html:
            write_file(html, found.page())
        say(found.details())
        raise typer.Exit(conclude(found.conclusion))
    if save:
        count = diffing.save_outputs(sides[0], save, spec, force=force, tell=say, **effort)
        episodes_saved = f"{counted(count, 'episode')} of {sides[0].name}"
        say(f"Saved {episodes_saved} in {save}, with any that the search found.")
        return

    with progress_bar("Searching") as progress:
        a, b = None if against else sides[0], sides[-1]
        result = diffing.diff(
            a, b, spec, script=script, against=against, progress=progress, **leeway, **effort
        )
    result = result.with_reproducer()
    if json:
        write_json(json, result.to_json())
    rerun = None
    if result.evidence and result.difference and result.episodes and not (script or against):
        text = script_text(result.evidence.script, result.spec)
        if saved := save_script("diff", text, owner=sides):
            rerun = shell_line(["flightspec", *sys.argv[1:], "--script", saved])
    say(result.details(rerun))
    raise typer.Exit(conclude(result.conclusion))

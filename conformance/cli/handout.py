"""`flightspec handout`"""

from pathlib import Path
from typing import Annotated

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option


def handout(
    rubric: Annotated[
        Path | None, argument("RUBRIC", "The rubric that you grade with. By default, ours.")
    ] = None,
    out: Annotated[Path, option("DIR", "The folder to give to students.")] = Path("handout"),
    force: options.Force = False,
) -> None:
    """Write what students get: a starter, the rules with points, and a wheel that checks them."""
    from flightspec.conformance.grading.envs.rubric import read_rubric
    from flightspec.conformance.grading.handout.build import PAGE, make_handout, write_handout
    from flightspec.conformance.output.conclusion import Conclusion, conclude
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.spec import LEVELS
    from flightspec.spec.rules import INVARIANT
    from flightspec.spec.support.words import counted

    with progress_bar("Making the handout"):
        made = make_handout(read_rubric(rubric))
    write_handout(made, out, force)

    say(f"starter  {out / made.starter.file}")
    say(f"rules    {out / PAGE}")
    say(f"wheel    {out / made.wheel}")
    for name in sorted(made.files.keys() - {str(made.starter.file), PAGE, made.wheel}):
        say(f"also     {out / name}")
    if exact := [rule for rule in made.withheld if rule.level == LEVELS[-1]]:
        say(f"The grader's alone, as `exact`: {counted(len(exact), 'rule')}.")
    if invariants := [rule for rule in made.withheld if rule.topic == INVARIANT]:
        say(f"The grader's alone: {counted(len(invariants), 'invariant')}.")
    if others := [rule.name for rule in made.withheld if rule not in (*exact, *invariants)]:
        say(f"The grader's alone, as their checks need the engine: {', '.join(others)}.")
    if names := ", ".join(rule.name for rule in made.unhidden):
        why = "it could not otherwise tell a student that the code does not run"
        say(f"warning: the wheel has {names}, though hidden: {why}.", "yellow", stderr=True)
    visible = counted(len(made.checked) + len(made.withheld), "visible rule")
    finding = f"students can check {len(made.checked)} of the {visible} with points."
    conclude(Conclusion(None, finding, next_step=f"Give them the whole of {out}."))

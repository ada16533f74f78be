"""Find one record in a file, play it again, rewind it, and show it on a page."""

from contextlib import ExitStack
from pathlib import Path

from flightspec.conformance.core.candidates.confined import Sandbox
from flightspec.conformance.episodes.starts import KINDS
from flightspec.conformance.episodes.task import Trusted
from flightspec.conformance.output.html import render
from flightspec.conformance.policies.loader import open_policy
from flightspec.conformance.records import RecordVerdict
from flightspec.conformance.records.text import dispute_text
from flightspec.conformance.records.verifier import Verifier
from flightspec.conformance.timelines.branches import Branch, Node, World
from flightspec.conformance.timelines.player import MOST_ACTIONS_DRAWN, is_too_large, render_player
from flightspec.spec import InputError
from flightspec.spec.support.words import counted, did_you_mean

NAMES_LISTED = 8
BRANCHES = 64  # a reader may rewind a branch's own decisions too, until there are this many


def find_record(
    path: Path, episode: int | None = None, seed: int | None = None, trusted: Trusted | None = None
) -> tuple[RecordVerdict, bool]:
    """The file's first record, its nth, or the nth with a seed; and whether any follow it."""
    if episode is not None and episode < 1:
        raise InputError(f"Episodes count from 1, so there is no episode {episode}.")
    verdicts, found, unreadable = Verifier([path], trusted=trusted), 0, None
    for verdict in verdicts:
        found += seed is None or verdict.seed == seed
        if found == (episode or 1):
            return verdict, next(verdicts, None) is not None
        if verdict.status == "unreadable":
            unreadable = unreadable or verdict
    held = counted(found, "record") if found else "no records"
    held += "" if seed is None else f" of seed {seed}"
    why = f" Line {unreadable.line} is unreadable: {unreadable.message}" if unreadable else ""
    raise InputError(f"{path} has {held}{f', so no episode {episode}' if found else ''}.{why}")


def replay_of(verdict: RecordVerdict) -> World:
    """A record, as the reference plays it. The first branch is the recorded one."""
    if verdict.status == "unreadable" or verdict.task is None or verdict.record is None:
        raise InputError(f"{verdict.file}:{verdict.line} cannot be replayed: {verdict.message}")
    return World.of_record(verdict.task, verdict.record, dispute_text(verdict))


def title_of(verdict: RecordVerdict, world: World) -> str:
    origin = f"from {KINDS[str(verdict.start)]}" if verdict.seed is None else f"seed {verdict.seed}"
    return f"{world.task.spec.title}, {origin}"


def replay_page(verdict: RecordVerdict, world: World, step: int | None = None) -> str:
    """The page, which shows any second branch beside the first.

    It opens at `step`, or else where the record is disputed or the episode fails, or at the start.
    """
    if is_too_large(world):
        raise InputError(
            f"This episode is too large for a page: its steps times its number of actions "
            f"must be at most {MOST_ACTIONS_DRAWN:,}. Leave out --html."
        )
    beside = 1 if len(world.branches) > 1 else ""
    world.offer_choices(BRANCHES)
    return render(
        Path(__file__).with_name("replay.html"),
        heading=title_of(verdict, world),
        verdict=verdict,
        task=world.task,
        player=render_player(world),
        step=verdict.disputed_step if step is None else step,
        beside=beside,
    )


def rewind(
    world: World, step: int, action: str, then: str | None = None, sandbox: Sandbox = "auto"
) -> Branch:
    """Keep the first `step` steps of the recorded branch, and take another action."""
    recorded, viewer = world.branches[0], world.viewer
    last = len(recorded.actions) - recorded.result["finished"]
    if not 0 <= step <= last:
        raise InputError(
            f"--rewind is the number of steps to keep: here from 0 to {last}, not {step}."
        )
    chosen = _read_action(action, world, recorded.nodes[step])
    later = recorded.actions[step + 1 :] if viewer.repeats_record and then is None else []
    finisher, actions = then or viewer.finisher, [chosen, *later]
    by = "as recorded" if later else finisher or "nothing"
    with ExitStack() as stack:
        policy = None
        if finisher:
            before = [*recorded.actions[:step], *actions]
            opened = open_policy(finisher, world.task, after=before, sandbox=sandbox)
            policy = stack.enter_context(opened)
        return world.fork(recorded, step, actions, policy, by)


def _read_action(text: str, world: World, node: Node) -> int:
    """Read an action that is given by its number or its name."""
    names, count = world.viewer.action_names(node.moment), world.task.n_actions
    spellings = {str(action): action for action in range(count)}
    spellings |= {_squeezed(name): action for name, action in names.items()}
    if (action := names.get(text, spellings.get(_squeezed(text)))) is not None:
        return action
    if meant := [name for name in names if _squeezed(name.split(" ")[0]) == _squeezed(text)]:
        offered = " or ".join(f'"{name}"' for name in meant)
        raise InputError(f"At step {node.step}, {text!r} is more than one action. Give {offered}.")
    if node.moment.choices:  # a near spelling of one of these is another choice altogether
        hint, shown = "", [world.viewer.name_action(node.moment, a) for a in node.moment.choices]
    else:
        hint = did_you_mean(text.upper(), names)
        shown = [*list(names)[:NAMES_LISTED], "..."] if len(names) > NAMES_LISTED else list(names)
    by_name = f", or a name: {', '.join(shown)}" if shown else "."
    raise InputError(
        f"At step {node.step} there is no action {text!r}.{hint} "
        f"Give a number from 0 to {count - 1}{by_name}"
    )


def _squeezed(name: str) -> str:
    """A name without what a shell dislikes, so that `FL_INC:2` is `FL_INC(2)` too."""
    return "".join(name.casefold().replace("(", " ").replace(")", "").replace(":", " ").split())

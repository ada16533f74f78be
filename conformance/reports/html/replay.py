"""The player: a world's branches under one slider. Python draws every frame beforehand."""

import base64
import gzip
from collections.abc import Iterable
from typing import TypeVar

from markupsafe import Markup

from flightspec.conformance.replay.episode import Replay
from flightspec.conformance.replay.timeline import amount, conclusion, entries
from flightspec.conformance.replay.world import World
from flightspec.conformance.reports.html.pages import artist_for, render
from flightspec.spec import InputError

Key = TypeVar("Key")

BRANCHES = 64  # a reader may rewind a branch's own decisions too, until there are this many
PACKED_BRANCHES = 16
MOST_ACTIONS_DRAWN = 400_000  # frames times actions, which grows as the page does
PACKED_BYTES = 2_500_000  # with the rest of a 64-world page, under 3 MB


def replay_page(replay: Replay, step: int = 0) -> str:
    """It opens at `step`, with the second branch beside the first if one was asked for."""
    world = replay.world
    if _too_large(world):
        raise InputError(
            f"This episode is too large for a page: its steps times its number of actions "
            f"must be at most {MOST_ACTIONS_DRAWN:,}. Leave out --html."
        )
    beside = 1 if len(world.branches) > 1 else ""
    world.offer_choices(BRANCHES)
    return render(
        "replay.html",
        replay=replay,
        task=world.task,
        player=_player(world),
        step=step,
        beside=beside,
    )


def pack_players(worlds: Iterable[tuple[Key, World | None]]) -> dict[Key, str]:
    """Players for the page's script to unpack, as many of the first as there is room for."""
    packed, room = {}, PACKED_BYTES
    for key, world in worlds:
        if world is None or _too_large(world):
            continue
        world.offer_choices(PACKED_BRANCHES)
        text = base64.b64encode(gzip.compress(_player(world).encode(), mtime=0)).decode()
        if (room := room - len(text)) < 0:
            break
        packed[key] = text
    return packed


def _too_large(world: World) -> bool:
    return max(len(b.actions) for b in world.branches) * world.task.n_actions > MOST_ACTIONS_DRAWN


def _player(world: World) -> Markup:
    helpers = {"amount": amount, "conclusion": conclusion, "entries": entries}
    return Markup(render("player.html", world=world, artist=artist_for(world.task.spec), **helpers))

"""The player: a world's branches under one slider. Python draws every frame beforehand."""

import base64
import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from markupsafe import Markup

from flightspec.conformance.episodes.task import Task
from flightspec.conformance.output.html import artist_for, render
from flightspec.conformance.timelines import text
from flightspec.conformance.timelines.branches import World

Key = TypeVar("Key")

PACKED_BRANCHES = 16
MOST_ACTIONS_DRAWN = 400_000  # frames times actions, which grows as the page does
PACKED_BYTES = 2_500_000  # with the rest of a 64-world page, under 3 MB


def pack_players(worlds: Iterable[tuple[Key, World | None]]) -> dict[Key, str]:
    """Players for the page's script to unpack, as many of the first as there is room for."""
    packed, room = {}, PACKED_BYTES
    for key, world in worlds:
        if world is None or is_too_large(world):
            continue
        world.offer_choices(PACKED_BRANCHES)
        player = base64.b64encode(gzip.compress(render_player(world).encode(), mtime=0)).decode()
        if (room := room - len(player)) < 0:
            break
        packed[key] = player
    return packed


def is_too_large(world: World) -> bool:
    return is_too_long(max(len(branch.actions) for branch in world.branches), world.task)


def is_too_long(steps: int, task: Task) -> bool:
    return steps * task.n_actions > MOST_ACTIONS_DRAWN


def render_player(world: World) -> Markup:
    asked = [branch for branch in world.branches if not branch.offered]
    html = render(
        Path(__file__).with_name("player.html"),
        world=world,
        asked=asked,
        gaps=[[text.return_gap(branch, first) for first in asked] for branch in world.branches],
        scenes=world.viewer.arrange([node.moment.scene for node in world.nodes]),
        artist=artist_for(world.viewer.template),
        text=text,
    )
    return Markup(html)

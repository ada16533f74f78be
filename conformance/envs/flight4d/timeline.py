"""A Flight4D episode in a controller's words."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.flight4d.drawing import (
    MOST_PAIRS,
    SectorScene,
    evidence_scene,
    live_scene,
)
from flightspec.conformance.episodes.viewer import UNFINISHED, Ending, Moment, Note, Viewer
from flightspec.reference.flight4d import Conflict, Flight4DEnv
from flightspec.reference.flight4d.actions import IDLE, count_actions, name_action, split_action
from flightspec.reference.flight4d.constants import CLEARANCES
from flightspec.reference.flight4d.sector import exit_deviations
from flightspec.spec.support.words import counted


class SectorViewer(Viewer):
    finisher = "idle"
    template = Path(__file__).with_name("drawing.html")
    repeats_record = True

    def opening(self, env: Flight4DEnv) -> Moment:
        scene = live_scene(env)
        traffic = Note(f"{env.n} converging and {env.m} background aircraft")
        close = [Note(f"{i} and {j} start too close", "bad") for i, j in scene.too_close]
        notes = [traffic, *_some(close), *_some(map(_predicted, scene.conflicts))]
        return Moment("0 s", "start", notes, scene)

    def after(self, env: Flight4DEnv, before: Moment, action: int) -> Moment:
        old, new = before.scene, live_scene(env, before.scene)
        masked = action != IDLE and env.n_clearances == old.clearances
        notes = [
            *([Note("masked, so nothing happens", "warn")] if masked else []),
            *_manoeuvres(old, new),
            *_some(_conflicts(old, new, out_of_time=env.step_idx >= env.max_steps)),
            *_some(_separation(old, new)),
            *_exits(old, new, env),
            *_some(_ending(env, new)),
        ]
        spent = env.n_clearances >= env.max_clearances and env.step_idx < env.max_steps
        clock = f"{env.sector.now:g} s"
        return Moment(clock, _instruction(action), notes, new, decisive=env.collided or spent)

    def action_names(self, moment: Moment) -> dict[str, int]:
        actions = range(count_actions(len(moment.scene.aircraft)))
        return {name_action(action): action for action in actions}

    def outcome(self, result: dict[str, Any]) -> Ending:
        if not result["finished"]:
            return UNFINISHED
        if result["reason"] == "mid_air":
            return Ending("mid-air", "✕", "bad")
        if result["reason"] == "clearance_budget":
            return Ending("out of clearances", "∅", "bad")
        if result["congestion_total"]:
            return Ending("separation lost", "!", "warn")
        return Ending("kept apart", "✓", "good")

    def scene_of(self, evidence: Evidence) -> SectorScene | None:
        return evidence_scene(evidence)


def _some(notes: Iterable[Note]) -> list[Note]:
    """Keep the first few notes on pairs, of which a crowded sector has thousands."""
    listed = list(notes)
    more = len(listed) - MOST_PAIRS
    return listed if more <= 0 else [*listed[:MOST_PAIRS], Note(f"and {more:,} more pairs")]


def _instruction(action: int) -> str:
    if action == IDLE:
        return name_action(action)
    aircraft, index = split_action(action)
    change = CLEARANCES[index].change
    climb = "climb" if change > 0 else "descend"
    words = {
        "level": f"{climb} {abs(change)} level",
        "hold": f"{climb} {abs(change)} levels and hold",
        "pulse": "speed up, then slow down" if change > 0 else "slow down, then speed up",
        "resume": "resume the plan",
    }
    return f"{name_action(action)}: aircraft {aircraft}, {words[CLEARANCES[index].kind]}"


def _manoeuvres(old: SectorScene, new: SectorScene) -> Iterator[Note]:
    for number, (was, now) in enumerate(zip(old.aircraft, new.aircraft, strict=True)):
        a, b, changes = was.flight, now.flight, []
        if a.altitude != b.altitude:
            verb = "climbs" if b.altitude > a.altitude else "descends"
            changes.append(f"{verb} to level {b.altitude:g}")
        if a.velocity != b.velocity:
            verb = "speeds up" if b.velocity > a.velocity else "slows"
            changes.append(f"{verb} to {b.velocity:g} m/s")
        over = (was.hold_left or was.pulse_left) and not (now.hold_left or now.pulse_left)
        if changes:
            yield Note(
                f"aircraft {number} {' and '.join(changes)}{', back on plan' if over else ''}"
            )


def _conflicts(old: SectorScene, new: SectorScene, out_of_time: bool) -> Iterator[Note]:
    was, now = ({(c.i, c.j): c for c in scene.conflicts} for scene in (old, new))
    yield from (_predicted(conflict) for pair, conflict in now.items() if pair not in was)
    close = {*old.too_close, *new.too_close}  # what becomes of these is told as separation
    for i, j in was:
        if (i, j) not in now and (i, j) not in close and not out_of_time:
            yield Note(f"{i} and {j} are no longer in conflict", "good")


def _predicted(conflict: Conflict) -> Note:
    gap = f"{conflict.d_cpa:.0f} m apart in {conflict.t_cpa:.0f} s"
    pair = f"{conflict.i} and {conflict.j}"
    return Note(f"conflict predicted: {pair}, {gap} (severity {conflict.severity:.2f})", "warn")


def _separation(old: SectorScene, new: SectorScene) -> Iterator[Note]:
    was, now = dict.fromkeys(old.too_close), dict.fromkeys(new.too_close)
    yield from (Note(f"{i} and {j} lose separation", "bad") for i, j in now if (i, j) not in was)
    yield from (Note(f"{i} and {j} are apart again", "good") for i, j in was if (i, j) not in now)


def _exits(old: SectorScene, new: SectorScene, env: Flight4DEnv) -> Iterator[Note]:
    for number, (was, now) in enumerate(zip(old.aircraft, new.aircraft, strict=True)):
        if now.exited and not was.exited:
            late, off = (round(values[number], 1) for values in exit_deviations(env.sector))
            timing = f"{abs(late):g} s {'late' if late > 0 else 'early'}" if late else "on time"
            level = f", {counted(abs(off), 'level')} off plan" if off else ""
            yield Note(f"aircraft {number} leaves the sector {timing}{level}")


def _ending(env: Flight4DEnv, scene: SectorScene) -> Iterator[Note]:
    if env.collided:
        for i, j in scene.mid_airs:
            yield Note(f"mid-air between {i} and {j}", "bad")
    elif env.step_idx >= env.max_steps:
        yield Note("the horizon is reached")
    elif env.n_clearances >= env.max_clearances:
        yield Note(f"all {env.max_clearances} clearances are spent", "bad")

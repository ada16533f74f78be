"""Call `render` and `compute_reward` in the states that episodes reached, and judge them.

Either may disturb an episode, so each is called in a script of its own, which nothing else judges.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.common.plays import SEEDS, wander
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.differences import show
from flightspec.conformance.core.findings import Checks, Finding, require
from flightspec.conformance.core.script import Get, Script
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.core.trace import Episode, Event, Trace

RULES = {"rendered": "api.render", "goal_rewards": "reward.goal"}
"""Each probe, with the rule that judges it."""
STICKINESS = (0, 0.9, 0, 0.9)
checks: Checks[Any] = Checks()


def inspect_episodes(session: Session, episodes: Iterable[Episode]) -> None:
    """Play episodes again, to render them and to compute their goals' rewards.

    If the candidate does neither, `episodes` is never read.
    """
    with session.script(judged=False) as run:
        env = run.make()
        env.reset(1)
        env.get("inspections")
    probes = [name for event in run.trace.probes("inspections") for name in event.value or ()]
    if not probes:
        return
    for episode in episodes:
        for probe in probes:
            with session.script(only=[RULES[probe]]) as run:
                run.make()
                run.play(_with_probe(episode, probe, session.effort.steps))


def _with_probe(episode: Episode, probe: str, most: int) -> Script:
    """An episode's calls, with the probe at both ends, at changes of reward, and evenly between."""
    frames = episode.frames
    changes = [b.event.step for a, b in pairwise(frames) if not np.array_equal(a.reward, b.reward)]
    chosen = {len(frames) - 1, *_spread(changes, most), *_spread(range(len(frames)), most)}
    earlier = [frame for past in episode.lineage[:-1] for frame in past.frames]
    script: Script = [replace(frame.event.call, on="env") for frame in earlier]
    for step, frame in enumerate(frames):
        script.append(replace(frame.event.call, on="env"))
        if step in chosen:
            script.append(Get("env", probe))
    return script


def _spread(steps: Sequence[int], most: int) -> Sequence[int]:
    return steps[:: len(steps) // most + 1]


@play(*RULES.values(), "api.render-modes", weight=2)
def render_and_relabel(session: Session) -> None:
    """Inspect some random episodes, and draw one frame in each mode that was only declared."""

    def episodes() -> Iterator[Episode]:
        for stickiness in STICKINESS:
            with session.script() as run:
                env = run.make()
                env.reset(session.rng.randrange(SEEDS))
                wander(env, session.rng, session.model.step_limit(env.config), stickiness)
            yield from run.trace.episodes

    inspect_episodes(session, episodes())
    with session.script(only=["api.render-modes"]) as run:
        env = run.make()
        env.get("declared_render_modes")
        for event in list(run.trace.probes("declared_render_modes")):
            for mode in event.value or ():
                env.get("rendered_in", mode)


def _in_episodes(trace: Trace, probe: str) -> Iterator[Event]:
    """Only a shrunk script runs a probe before a reset or after a failed step."""
    return (e for e in trace.probes(probe) if e.episode and e.episode.cut_by is None)


@checks.trace("api.render")
def renders(trace: Trace) -> Iterator[Finding]:
    return (_judge_frame(event, "render()") for event in _in_episodes(trace, "rendered"))


@checks.trace("api.render-modes")
def renders_as_declared(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("rendered_in"):
        if isinstance(event.call, Get) and (event.error or event.value):
            yield _judge_frame(event, f"with render_mode={event.call.args[0]!r}, render()")


def _judge_frame(event: Event, who: str) -> Finding:
    if event.error:
        return raised_nothing(event, who=who)
    problem = _frame_problem(*event.value)
    return require(not problem, event, f"{who} returned {problem}").caused_by("frame")


def _frame_problem(mode: str, frame: dict[str, Any]) -> str | None:
    """How a frame that the worker described departs from its mode, if it does."""
    kind, shape, items = frame["type"], tuple(frame.get("shape", ())), frame.get("items", [])
    if mode.endswith("_list") and kind == "list":
        problems = (_frame_problem(mode.removesuffix("_list"), item) for item in items)
        return next((f"a list with {problem}" for problem in problems if problem), None)
    if mode == "rgb_array":
        wanted = "an array of uint8 with shape (height, width, 3)"
        fits = frame.get("dtype") == "uint8" and shape[2:] == (3,) and all(shape)
    elif mode == "depth_array":
        wanted, fits = "an array with shape (height, width)", len(shape) == 2
    elif mode == "rgbd_tuple":
        wanted = "a tuple of an RGB frame and a depth frame"
        fits = len(items) == 2 and not any(map(_frame_problem, ["rgb_array", "depth_array"], items))
    elif mode in ("ansi", "ascii"):
        wanted, fits = "a str", kind == "str"
    else:
        wanted, fits = "a list of frames", False
    found = f"an array of {frame['dtype']} with shape {shape}" if kind == "array" else f"a {kind}"
    return None if fits else f"{'None' if kind == 'NoneType' else found}, expected {wanted}"


@checks.trace("reward.goal")
def rewards_follow_from_goals(trace: Trace) -> Iterator[Finding]:
    for event in _in_episodes(trace, "goal_rewards"):
        if not (event.episode and event.step):
            continue  # a reset has no reward, and its info may lack what one needs
        if event.error:
            yield raised_nothing(event, who="compute_reward()")
            continue
        (own, reached), count, batch = (event.value[key] for key in ("singly", "count", "batch"))
        paid = event.episode.frames[event.step].reward
        message = f"step() paid {show(paid)}, but compute_reward() gives {show(own)} for its goals"
        yield require(_are_close(own, paid), event, message)
        expected = [own, *[reached] * (count - 1)]
        if isinstance(batch, str):
            problem = f"raised {batch}"
        elif np.shape(batch)[:1] != (count,):
            problem = f"returned {kind_of(batch)}"
        else:
            problem = f"returned {show(batch)}, but {show(expected)} one at a time"
        message = f"for a batch of {count} goals, compute_reward() {problem}"
        yield require(_are_close(batch, expected), event, message).caused_by("batch")


def _are_close(one: Any, other: Any) -> bool:
    """Within float32's rounding, since the goals in an observation may have been cast to that."""
    try:
        one, other = (np.ravel(np.asarray(each, float)) for each in (one, other))
    except (TypeError, ValueError):
        return False
    return one.shape == other.shape and np.allclose(one, other, 1e-4, 1e-5, equal_nan=True)

"""Measure what a candidate's calls cost, to choose how much is played."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median_low

from flightspec.conformance.common.plays import wander
from flightspec.conformance.core.effort import Effort
from flightspec.conformance.core.session import RemoteEnv, Session

TIMED_STEPS = 4
STEPS_A_RESET = 30
SECONDS_A_BYTE = 5e-9
"""What it takes to send and read a reply."""
COPIED_BYTES = 2**23
"""The most that the replies of one short episode may weigh."""
WAITING = 8
"""A call that takes this many times its time on the processor is waiting, as for a simulator."""


def effort_for(session: Session) -> Effort:
    """Play a few calls, and choose the effort that suits their cost."""
    makes, resets, steps, size = [], [], list[float](), 0
    for seed in (1, 2):  # the first of each call may compile something
        with session.script() as run:
            started = time.monotonic()
            env = run.make()
            makes.append(_seconds_since(started, env))
            resets.append(_seconds(env, partial(env.reset, seed)))
            before = len(steps)
            for _ in range(TIMED_STEPS):
                size = max(size, session.client.reply_size)
                if env.running:
                    steps.append(_seconds(env, partial(wander, env, session.rng, 1)))
            makes[-1] += sum([resets[-1], *steps[before:][:1]])  # JAX compiles for each instance
    step = median_low(steps or [0]) + min(resets, default=0) / STEPS_A_RESET
    effort = session.search.effort_for(step + size * SECONDS_A_BYTE, min(makes, default=0))
    return replace(effort, steps=min(effort.steps, max(COPIED_BYTES // (size + 1), 2)))


def _seconds(env: RemoteEnv, call: Callable[[], object]) -> float:
    started = time.monotonic()
    call()
    return _seconds_since(started, env)


def _seconds_since(started: float, env: RemoteEnv) -> float:
    """What the latest call cost. Load does not change its time on the processor, where known."""
    waited, session = time.monotonic() - started, env.run.session
    if session.client.candidate.target:
        [reply] = session.client.probe(env.name, "seconds_of_last_call")
        match reply.get("value"):
            case [float(busy), float(passed)]:
                return passed if passed > WAITING * busy else busy
    return waited

"""Measure the false alarms and the power of the test of distributions, for docs/trust.md.

    python -m tools.distribution_power [numbers] [steps] [traffic] [rows]

Samples are drawn in this process, at the sizes and the risks that the commands use.
"""

import random
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np

from flightspec.conformance.core.distributions import (
    FALSE_ALARM,
    Quantity,
    compare_samples,
    unevenness,
)
from flightspec.conformance.diff.leaves import flatten
from flightspec.conformance.diff.measures import Measures
from flightspec.conformance.envs.flight4d.checks.registry import READING
from flightspec.conformance.envs.flight4d.ports import traffic
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.conformance.envs.routing.exact import distribution as routing
from flightspec.reference.flight4d.constants import SPEC
from flightspec.reference.routing.worlds import draw
from tests.anyenv import chance
from tests.faults.flight4d import ports

STARTS, HORIZON = 7000, 16
RISK_OF_A_GROUP = FALSE_ALARM / 13  # a survey divides its risk among at most this many
LAX = 0.05
"""A bound that is loose enough for a breach of it to show."""


def numbers(rng, size=STARTS, top=100, correlation=0.0, share=0.5):
    """A table with a column of each awkward kind."""
    one, other = rng.normal(size=(2, size))
    columns = {
        "x": one,
        "y": correlation * one + (1 - correlation**2) ** 0.5 * other,
        "stock": rng.integers(top + 1, size=size),
        "coin": rng.random(size) < share,
        "rare": rng.random(size) < 0.002,
        "wild": rng.standard_cauchy(size),
        "clipped": rng.normal(size=size).clip(0, 1),
    }
    return {"": {Quantity(name, joint=True): values for name, values in columns.items()}}


def differ(a, b, risk):
    return bool(compare_samples(a, b, risk).discrepancies)


def try_numbers(seed):
    rng = np.random.default_rng(seed)
    a = numbers(rng)
    yield f"equal tables, at a bound of {LAX}", differ(a, numbers(rng), LAX)
    yield f"the same, with 100 against 7,000, at {LAX}", differ(a, numbers(rng, 100), LAX)
    n = rng.choice([2, 3, 4], traffic.PLANS["usual"].starts, p=[0.43, 0.285, 0.285])
    found = unevenness(Quantity("n"), n, [2, 3, 4], READING["false_alarm_rate"])
    yield "n = 2 in 43%", bool(found)
    if seed % 5 == 0:
        gap = compare_samples(a, a, RISK_OF_A_GROUP).reach[""].gap
        changes = {"top": 99, "correlation": 0.3, "share": 0.5 + gap}
        for name, value in changes.items():
            b = numbers(rng, **{name: value})
            yield f"{name} = {value:.2f}", differ(a, b, RISK_OF_A_GROUP)


def play(env, actions, count, rng):
    """Short episodes under random, held and idle actions, as `Measures` reads them."""

    def frame(observation, reward=None, terminated=False, truncated=False, info=None):
        flatten(observation, "observation", leaves := {})
        flatten(reward, "reward", leaves)
        flags = {"terminated": terminated, "truncated": truncated, "ended": terminated or truncated}
        return SimpleNamespace(state=leaves, **flags)

    episodes = []
    for _ in range(count):
        frames, taken = [frame(env.reset(seed=rng.getrandbits(31))[0])], []
        choices = rng.choice([actions, [rng.choice(actions)], actions[:1]])
        while len(taken) < HORIZON and not frames[-1].ended:
            taken.append(rng.choice(choices))
            while hasattr(env, "action_masks") and not env.action_masks()[taken[-1]]:
                taken[-1] = rng.choice(actions)
            frames.append(frame(*env.step(np.asarray(taken[-1])[()])))
        episodes.append(SimpleNamespace(frames=frames, actions=taken, cut_by=None))
    return episodes


def try_steps(seed):
    rng = random.Random(seed)
    pushes = [[0.0, 0.0], *([rng.uniform(-1, 1), rng.uniform(-1, 1)] for _ in range(1024))]
    cases = (
        (chance.Grid(), chance.GridInAnotherOrder(), chance.Grid(slip=0.25), range(4), 2500),
        (chance.Shop(), chance.ShopInAnotherOrder(), chance.Shop(most=19), range(4), 1100),
        (chance.Drift(), chance.DriftInAnotherOrder(), chance.Drift(0.3), pushes, 2240),
    )
    for ours, honest, wrong, actions, count in (
        cases[:1] if seed % 4 else cases
    ):  # the slip is the hardest
        pilot = play(ours, actions, 400, rng)
        measures = Measures(pilot, list(pilot[0].frames[1].state), 1e-6)
        a, b, c = (
            {"": measures.of_steps(play(env, actions, count, rng), HORIZON)}
            for env in (ours, honest, wrong)
        )
        yield f"{type(honest).__name__}, at {LAX}", differ(a, b, LAX)
        yield f"{type(wrong).__name__}, with its mistake", differ(a, c, RISK_OF_A_GROUP)


def draw_traffic(port, count, rng):
    """The starts of a class of the fault bank."""
    sims = [port.Simulator(n, 5 - n, rng=rng) for n in rng.integers(2, 5, count).tolist()]
    return {"": traffic.measure_starts([*map(traffic.Draw.of, sims)])}


def try_traffic(seed):
    rng, count = np.random.default_rng(seed), traffic.PLANS["usual"].starts
    config, risk = SPEC.configure({}), READING["false_alarm_rate"] / 2
    draws = range(traffic.REFERENCE_SURPLUS * count)
    due = {"": traffic.measure_starts([traffic.Draw.by_the_reference(rng, config) for _ in draws])}
    yield f"an honest port, at {LAX}", differ(due, draw_traffic(ports.OwnDraws, count, rng), LAX)
    for port in (
        *(ports.ConvergingOnDifferentLevels, ports.HeadingsStopAt342),
        *(ports.LowerLevelsPreferred, ports.SpeedFixedByHeading),
    ):
        yield port.__name__, differ(due, draw_traffic(port, count, rng), risk)


def try_rows(seed):
    rng, flights = np.random.default_rng(seed), list(request_of({}).network.flights.values())
    worlds = rng.integers(2**31, size=routing.REFERENCE_WORLDS).tolist()
    due = [{flight: draw(world, flight.id, 10) for flight in flights} for world in worlds]
    due = routing.measure_worlds(due, flights)
    fractions = rng.random((routing.SAMPLED_WORLDS, len(flights)))
    for name, rows, risk in (
        (f"a fair generator, at {LAX}", fractions * 10, LAX),
        ("rows that are rounded, so that both ends are half as likely", fractions * 9 + 0.5, 1e-8),
    ):
        own = [dict(zip(flights, world, strict=True)) for world in rows.astype(int)]
        yield name, differ(due, routing.measure_worlds(own, flights), risk)


PARTS = {
    "numbers": (try_numbers, 500),
    "steps": (try_steps, 40),
    "traffic": (try_traffic, 25),
    "rows": (try_rows, 100),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        trial, seeds = PARTS[part]
        outcomes = [outcome for seed in range(seeds) for outcome in trial(seed)]
        for case, runs in Counter(case for case, _ in outcomes).items():
            print(
                f"{part}: {case}: differs in {outcomes.count((case, True))} of {runs}", flush=True
            )

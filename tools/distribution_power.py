"""Measure the false alarms and the power of the test of distributions, for docs/trust.md.

    python -m tools.distribution_power [PART[=SEEDS] ...]

The part `commands` runs `diff --in-distribution` as a user does. The others draw their samples in
this process, which is far quicker, at the sizes and the risks that the commands use.
"""

import random
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np

from flightspec.conformance.checks import Candidate
from flightspec.conformance.core.distributions import (
    FALSE_ALARM,
    Quantity,
    compare_samples,
    unevenness,
)
from flightspec.conformance.diff import diff_in_distribution
from flightspec.conformance.diff.leaves import flatten
from flightspec.conformance.diff.measures import Measures
from flightspec.conformance.diff.survey import SHORT
from flightspec.conformance.envs.flight4d.checks.registry import READING
from flightspec.conformance.envs.flight4d.ports import traffic
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.conformance.envs.routing.exact import distribution as routing
from tests.anyenv import chance
from tests.faults.flight4d import ports

STARTS = 7000
RISK_OF_A_GROUP = FALSE_ALARM / 10  # a survey divides its risk among at most this many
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
        while len(taken) < SHORT and not frames[-1].ended:
            taken.append(rng.choice(choices))
            while hasattr(env, "action_masks") and not env.action_masks()[taken[-1]]:
                taken[-1] = rng.choice(actions)
            frames.append(frame(*env.step(np.asarray(taken[-1])[()])))
        episodes.append(SimpleNamespace(frames=frames, actions=taken, cut_by=None))
    return episodes


CASES = {
    "a slip chance of 0.25 for 0.2": ("Grid", {"slip": 0.25}),
    "a range without its upper end": ("Shop", {"most": 19}),
    "noise correlated at 0.3": ("Drift", {"correlation": 0.3}),
}
"""For each mistake: an environment of `chance`, and the arguments that bring it about."""
SHORT_EPISODES = {"Grid": 2500, "Shop": 1100, "Drift": 2240}


def try_steps(seed, cases=CASES):
    rng = random.Random(seed)
    pushes = [[0.0, 0.0], *([rng.uniform(-1, 1), rng.uniform(-1, 1)] for _ in range(1024))]
    for mistake in cases:
        name, arguments = CASES[mistake]
        kind, rewrite = getattr(chance, name), getattr(chance, f"{name}InAnotherOrder")
        actions = pushes if name == "Drift" else range(4)
        pilot = play(kind(), actions, 350, rng)
        measures = Measures(pilot, list(pilot[0].frames[1].state), 1e-6)
        a, b, c = (
            {"": measures.of_steps(play(env, actions, SHORT_EPISODES[name], rng), SHORT)}
            for env in (kind(), rewrite(), kind(**arguments))
        )
        yield f"{rewrite.__name__}, at {LAX}", differ(a, b, LAX)
        yield mistake, differ(a, c, RISK_OF_A_GROUP)


def try_commands(seed):
    for mistake, (name, arguments) in CASES.items():
        ours = f"{chance.__name__}:{name}"
        others = {f"{name}InAnotherOrder": f"{ours}InAnotherOrder"}
        for case, theirs in (others | {mistake: Candidate(ours, arguments=arguments)}).items():
            yield case, not diff_in_distribution(ours, theirs, seed=seed).same


def draw_traffic(port, count, rng):
    """The starts of a class of the fault bank."""
    sims = [port.Simulator(n, 5 - n, rng=rng) for n in rng.integers(2, 5, count).tolist()]
    return {"": traffic.measure_starts([traffic.Draw.of(s.n, s.flights) for s in sims])}


def try_traffic(seed):
    rng, count = np.random.default_rng(seed), traffic.PLANS["usual"].starts
    due = {"": traffic.reference_sample("usual")[traffic.STARTS]}
    risk = READING["false_alarm_rate"] / 2
    yield f"an honest port, at {LAX}", differ(due, draw_traffic(ports.OwnDraws, count, rng), LAX)
    for port in (
        *(ports.ConvergingOnDifferentLevels, ports.HeadingsStopAt342),
        *(ports.LowerLevelsPreferred, ports.SpeedFixedByHeading),
    ):
        yield port.__name__, differ(due, draw_traffic(port, count, rng), risk)


def try_rows(seed):
    rng, flights = np.random.default_rng(seed), list(request_of({}).network.flights.values())
    due = routing.reference_sample(flights)
    fractions = rng.random((routing.SAMPLED_WORLDS, len(flights)))
    for name, rows, risk in (
        (f"a fair generator, at {LAX}", fractions * 10, LAX),
        ("rows that are rounded, so that both ends are half as likely", fractions * 9 + 0.5, 1e-8),
    ):
        own = [dict(zip(flights, world, strict=True)) for world in rows.astype(int)]
        yield name, differ(due, routing.measure_worlds(own, flights), risk)


PARTS = {
    "numbers": (try_numbers, 200),
    "steps": (try_steps, 10),
    "traffic": (try_traffic, 12),
    "rows": (try_rows, 30),
    "commands": (try_commands, 1),
}

if __name__ == "__main__":
    for asked in sys.argv[1:] or PARTS:
        part, _, seeds = asked.partition("=")
        trial, usual = PARTS[part]
        outcomes = [outcome for seed in range(int(seeds or usual)) for outcome in trial(seed)]
        for case, runs in Counter(case for case, _ in outcomes).items():
            found = outcomes.count((case, True))
            print(f"{part}: {case}: differs in {found} of {runs}", flush=True)

"""Trial episodes, judged only on whether they are answered, that find out what a port offers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.script import Make, Reset, Script, Step
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.trace import Episode, Frame, Trace
from flightspec.conformance.envs.flight4d.batch import readable_state
from flightspec.conformance.envs.flight4d.ports import sighting
from flightspec.conformance.envs.flight4d.ports.follower import (
    SAME_COUNT,
    Habits,
    busy_in,
    count_in,
    state_of,
)
from flightspec.conformance.envs.flight4d.ports.sighting import QUANTITIES
from flightspec.conformance.envs.flight4d.probes import ABSENT
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.reference.flight4d import CollisionCourseSimulator, Flight4DEnv
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    FL_DEC2_T,
    FL_INC2_T,
    N_CLEARANCES,
    SPD_DN_T,
    SPD_UP_T,
)

SEEDS = (1, 2, 3, 4, 5, 6, 7, 48)
"""The last gives a lost scenario, which a port that is otherwise the original may draw again."""
GIVEN_SEEDS = (101, 102, 103, 104)
SAME_REWARD = 1e-3
"""Relative, and wide enough for float32."""
TIMED = {"hold_steps": 3, "n_range": (1, 1)}
EVERY_QUANTITY = frozenset(QUANTITIES.tolist())


@dataclass(frozen=True)
class Offer:
    """The ways in which a port lets its aircraft be known."""

    shows_state: bool
    give_scenarios: bool
    """Whether it takes a scenario, and needs one since its seeds give other aircraft."""
    habits: Habits = Habits()  # noqa: RUF009
    obstacle: str = ""
    """What stands in the way of each, if it offers none."""


@dataclass(frozen=True)
class _Trial:
    """An idle episode of the candidate's, beside the reference's from the start that was due."""

    frames: list[Frame]
    states: list[Array]
    n: int
    same_outcome: bool
    """Whether the outputs other than the observation agree."""

    def wrong(self, step: int, aircraft: int | None = None) -> frozenset[str]:
        """The quantities in which a frame differs, among the first so many `aircraft`."""
        if step >= min(len(self.frames), len(self.states)):
            return EVERY_QUANTITY
        frame, due = self.frames[step], self.states[step]
        if _shows_all(frame, len(due)):
            off = ~(
                np.abs(sighting.encode(frame.state) - sighting.encode(due)) <= sighting.SAME_START
            )
        elif (features := sighting.features_of(frame, len(due))) is not None:
            off = sighting.differing(features, due)
        else:
            return EVERY_QUANTITY
        return frozenset(QUANTITIES[off[:aircraft].any(axis=0)].tolist())


def _shows_all(frame: Frame, n_flights: int) -> bool:
    return readable_state(frame, n_flights) and not (frame.state == ABSENT).any()


def scenario_of(sim: CollisionCourseSimulator) -> dict[str, Any]:
    """The option that starts an episode from these aircraft."""
    return {"scenario": {"n": sim.n, "flights": [list(f.get_5_tuple()) for f in sim.flights]}}


def try_out(session: Session) -> Offer | None:
    """None if the candidate cannot even be reset."""
    trace = _idle(session, SEEDS, steps=0)
    if not trace.episodes:
        return None
    first = trace.episodes[0]
    shows = _shows_all(first.frames[0], first.config["n_flights"])
    same = float(np.mean([not _trial(episode).wrong(0) for episode in trace.episodes]))
    if shows and same == 1:
        return Offer(shows, give_scenarios=False)

    habits, refusal = Habits(), ""
    if same < 1:
        given, refusal = _try_scenarios(session, first.frames[0])
        if shows:
            return Offer(shows, give_scenarios=not refusal)
        seeded = [_trial(episode) for episode in _idle(session, SEEDS).episodes]
        habits = _trust_by_outcome(seeded) if refusal else _trust(given)
        same = sum(_is_recognised(trial, habits) for trial in seeded) / max(len(seeded), 1)
    if refusal and same < 1 / 2:
        if readable_state(first.frames[0], first.config["n_flights"]):
            return Offer(True, False)  # the part that it shows is judged
        return Offer(shows, False, obstacle=_obstacle(first, refusal))
    return Offer(shows, same < 1 and not refusal, _time_manoeuvres(session, habits))


def _idle(
    session: Session,
    seeds: tuple[int, ...],
    steps: int | None = None,
    options: list[dict[str, Any]] | None = None,
) -> Trace:
    """One idle episode for each seed; by default, a whole one."""
    kwargs = session.complete({})
    steps = session.model.step_limit(session.model.configure(kwargs)) if steps is None else steps
    script: Script = [Make("env", kwargs)]
    for number, seed in enumerate(seeds):
        script += [Reset("env", seed, options=options[number] if options else None)]
        script += [Step("env", IDLE)] * steps
    with session.script(only=ENDS_RUN) as run:
        run.play(script)
    return run.trace


def _trial(episode: Episode) -> _Trial:
    env = Flight4DEnv(**episode.config)
    env.reset(seed=episode.seed, options=episode.options)
    start, states = episode.frames[0], [state_of(env.sector)]
    same = len(episode.frames) > 1 and _levels_open(start.mask) == _levels_open(env.action_masks())
    for frame in episode.frames[1:]:
        _, reward, terminated, truncated, _ = env.step(IDLE)
        states.append(state_of(env.sector))
        same = same and abs(frame.reward - reward) <= SAME_REWARD * abs(reward) + SAME_REWARD
        if terminated or truncated:
            break
    return _Trial(episode.frames, states, env.n, same and len(states) == len(episode.frames))


def _levels_open(mask: Array | None) -> list[bool]:
    """Whether each aircraft has room for each hold, which is all that the mask says of levels."""
    return (
        []
        if mask is None
        else [*mask[1 + FL_DEC2_T :: N_CLEARANCES], *mask[1 + FL_INC2_T :: N_CLEARANCES]]
    )


def _try_scenarios(session: Session, ungiven: Frame) -> tuple[list[_Trial], str]:
    """Trials from given scenarios, and what the candidate did if it did not take them.

    `ungiven` is the reset with the first seed alone.
    """
    options, env = [], Flight4DEnv()
    for seed in GIVEN_SEEDS:
        env.reset(seed=seed)
        options.append(scenario_of(env.sim))
    trace = _idle(session, SEEDS[: len(options)], options=options)
    last = trace.events[-1]
    if isinstance(last.call, Reset) and last.error:
        return [], WorkerError.from_reply(last.error).message
    trials = [_trial(episode) for episode in trace.episodes]
    telling = {"position", "heading"}
    taken = [t.same_outcome or not telling <= t.wrong(0) & t.wrong(1) for t in trials]
    if trials and all(taken):
        return trials, ""
    ignored = trials and np.array_equal(trials[0].frames[0].observation, ungiven.observation)
    return trials, "ignored it" if ignored else "started from other aircraft"


def _trust(trials: list[_Trial], converging_only: bool = False) -> Habits:
    """From trials whose start is certain. A feature that is right after a step is encoded well."""
    at_reset, stepped = (
        EVERY_QUANTITY.difference(
            *(t.wrong(step, t.n if converging_only else None) for t in trials)
        )
        for step in (0, 1)
    )
    return Habits(at_reset | stepped, at_reset)


def _trust_by_outcome(trials: list[_Trial]) -> Habits:
    """Equal rewards and endings prove where the converging aircraft were, whatever was observed."""
    proven = [trial for trial in trials if trial.same_outcome]
    if len(proven) >= len(SEEDS) - 1:
        return _trust(proven, converging_only=True)
    right_later = [trial for trial in trials if not trial.wrong(1)]
    return _trust(right_later) if len(right_later) >= len(SEEDS) - 1 else Habits()


def _is_recognised(trial: _Trial, habits: Habits) -> bool:
    if sighting.features_of(trial.frames[0], len(trial.states[0])) is None:
        return False
    if habits.trusted_at_reset & {"position", "heading"}:
        return not trial.wrong(0) & habits.trusted_at_reset
    if habits.trusted & {"position", "heading"}:
        return not trial.wrong(1) & habits.trusted
    return trial.same_outcome


def _obstacle(episode: Episode, refusal: str) -> str:
    start = episode.frames[0]
    shown = watched(start.event.reply, "state")
    state = "it shows no state" if shown is None else f"its state is {kind_of(shown)}"
    return (
        f"{state}, its seeds give other aircraft than the original's, and when reset() was given "
        f"a scenario it {refusal}"
    )


def _time_manoeuvres(session: Session, habits: Habits) -> Habits:
    """Fly a hold and a pulse, and see whether the feature counts the steps that the mask does."""
    with session.script(only=ENDS_RUN) as run:
        env = run.make(**TIMED)
        hold, pulse = (
            list(_counts(env, pair)) for pair in ((FL_DEC2_T, FL_INC2_T), (SPD_DN_T, SPD_UP_T))
        )
        counts_down = all(
            counts and np.allclose(counts, range(len(counts), 0, -1), rtol=0, atol=SAME_COUNT)
            for counts in (hold, pulse)
        )
        long_holds = len(hold) == env.config["hold_steps"]
        return replace(habits, counts_down=counts_down, long_holds=long_holds)
    return habits


def _counts(env: RemoteEnv, clearances: tuple[int, int]) -> Iterator[float]:
    """What the feature counts on each step for which a manoeuvre keeps an aircraft busy."""
    n_flights, hold_steps = env.config["n_flights"], env.config["hold_steps"]
    mask = env.reset(SEEDS[0]).mask
    choices = [(i, action_for(i, c)) for i in range(n_flights) for c in clearances]
    for aircraft, action in [c for c in choices if mask is not None and mask[c[1]]][:1]:
        env.step(action, *[IDLE] * (2 * hold_steps + 2))
        frames = env.instance.episodes[-1].frames[1:]
        busy = [f.mask is not None and busy_in(f.mask)[aircraft] for f in frames]
        for frame, _ in zip(frames, takewhile(bool, busy), strict=False):
            features = sighting.features_of(frame, n_flights)
            yield np.nan if features is None else count_in(features, hold_steps)[aircraft]

"""Find out what a port offers, from episodes that are judged only on being answered."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.differences import agree
from flightspec.conformance.core.script import Make, Reset, Script, Step
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.trace import Episode, Frame, Trace
from flightspec.conformance.envs.flight4d.ports import observed
from flightspec.conformance.envs.flight4d.ports.follower import (
    SAME_COUNT,
    ObservedQuirks,
    busy_in,
    count_in,
)
from flightspec.conformance.envs.flight4d.ports.observed import EVERY_QUANTITY, QUANTITIES
from flightspec.conformance.envs.flight4d.probes import ABSENT
from flightspec.conformance.envs.flight4d.rollout import ExpectedStarts, Rollout, draw_start
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import readable_state
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    DEFAULT,
    FL_DEC2_T,
    FL_INC2_T,
    N_CLEARANCES,
    SPD_DN_T,
    SPD_UP_T,
)
from flightspec.spec import Tolerance

SEEDS = (1, 2, 3, 4, 5, 6, 7, 48)
"""The last gives a lost scenario, which a port that is otherwise the original may draw again."""
GIVEN_SEEDS = (101, 102, 103, 104)
SAME_REWARD = Tolerance(absolute=1e-3, relative=1e-3)
"""How far the same reward may be off, even in float32."""
TIMED = {"hold_steps": 3, "n_range": (1, 1)}


@dataclass(frozen=True)
class Offer:
    """The ways in which a port lets its aircraft be known."""

    shows_state: bool
    give_scenarios: bool
    """Whether it takes a scenario, and needs one since its seeds give other aircraft."""
    quirks: ObservedQuirks = ObservedQuirks()  # noqa: RUF009
    obstacle: str = ""
    """What stands in the way of each, if it offers none."""

    @property
    def shows_starts(self) -> bool:
        """Whether the aircraft that it draws can be read from a reset."""
        readable = self.quirks.trusted_at_reset == EVERY_QUANTITY and not self.obstacle
        return self.shows_state or readable


class _Comparison:
    """An idle episode of the candidate's, beside the reference's from the start that was due."""

    def __init__(self, episode: Episode) -> None:
        start = ExpectedStarts().next(episode)
        assert start, "every episode here has a seed"
        self.frames, self.n = episode.frames, start.n
        self.reference = Rollout([episode], [start], own_mask=True)
        ended = self.reference.terminated | self.reference.truncated
        self.states = self.reference.state[~self.reference.before(ended).cumsum().astype(bool)]

    @property
    def same_outcome(self) -> bool:
        """Whether the outputs other than the observation agree."""
        if len(self.frames) == 1 or len(self.states) < len(self.frames):
            return False
        rewards, due = [float(frame.reward) for frame in self.frames], self.reference.reward
        same_start = _levels_open(self.frames[0].mask) == _levels_open(self.reference.masks[0])
        return same_start and bool(agree(rewards, due, SAME_REWARD).all())

    def wrong(self, step: int, aircraft: int | None = None) -> frozenset[str]:
        """The quantities in which a frame differs, among the first so many `aircraft`."""
        if step >= min(len(self.frames), len(self.states)):
            return EVERY_QUANTITY
        frame, due = self.frames[step], self.states[step]
        if _shows_all(frame, len(due)):
            gap = np.abs(observed.motion_of(frame.state) - observed.motion_of(due))
            off = ~(gap <= observed.SAME_START)
        elif (features := observed.features_of(frame, len(due))) is not None:
            off = observed.differing(features, due)
        else:
            return EVERY_QUANTITY
        return frozenset(QUANTITIES[off[:aircraft].any(axis=0)].tolist())


def _shows_all(frame: Frame, n_flights: int) -> bool:
    return readable_state(frame, n_flights) and not (frame.state == ABSENT).any()


def detect_offer(session: Session) -> Offer | None:
    """Find out how a candidate lets its aircraft be known. None if it cannot even be reset."""
    trace = _idle(session, SEEDS, steps=0)
    if not trace.episodes:
        return None
    first = trace.episodes[0]
    shows = _shows_all(first.frames[0], first.config["n_flights"])
    same = float(np.mean([not _Comparison(episode).wrong(0) for episode in trace.episodes]))
    if shows and same == 1:
        return Offer(shows, give_scenarios=False)

    quirks, refusal = ObservedQuirks(), ""
    if same < 1:
        given, refusal = _try_scenarios(session, first.frames[0])
        if shows:
            return Offer(shows, give_scenarios=not refusal)
        seeded = [_Comparison(episode) for episode in _idle(session, SEEDS).episodes]
        quirks = _trust_by_outcome(seeded) if refusal else _trust(given)
        same = sum(_is_recognised(each, quirks) for each in seeded) / max(len(seeded), 1)
    if refusal and same < 1 / 2:
        if readable_state(first.frames[0], first.config["n_flights"]):
            return Offer(True, False)  # the part that it shows is judged
        return Offer(shows, False, obstacle=_obstacle(first, refusal))
    return Offer(shows, same < 1 and not refusal, _time_manoeuvres(session, quirks))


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


def _levels_open(mask: Array | None) -> list[bool]:
    """Whether each aircraft has room for each hold, which is all that the mask says of levels."""
    if mask is None:
        return []
    return [*mask[1 + FL_DEC2_T :: N_CLEARANCES], *mask[1 + FL_INC2_T :: N_CLEARANCES]]


def _try_scenarios(session: Session, ungiven: Frame) -> tuple[list[_Comparison], str]:
    """Play given scenarios, and say what the candidate did if it did not take them.

    `ungiven` is the reset with the first seed alone.
    """
    size = DEFAULT["n_range"], DEFAULT["n_flights"]
    options = [draw_start(np.random.default_rng(seed), *size).options for seed in GIVEN_SEEDS]
    trace = _idle(session, SEEDS[: len(options)], options=options)
    last = trace.events[-1]
    if isinstance(last.call, Reset) and last.error:
        return [], WorkerError.from_reply(last.error).message
    compared = [_Comparison(episode) for episode in trace.episodes]
    telling = {"position", "heading"}
    taken = [t.same_outcome or not telling <= t.wrong(0) & t.wrong(1) for t in compared]
    if compared and all(taken):
        return compared, ""
    ignored = compared and np.array_equal(compared[0].frames[0].observation, ungiven.observation)
    return compared, "ignored it" if ignored else "started from other aircraft"


def _trust(compared: list[_Comparison], converging_only: bool = False) -> ObservedQuirks:
    """Trust each feature that is right at the reset or after a step, in episodes of known start."""
    at_reset, stepped = (
        EVERY_QUANTITY.difference(
            *(t.wrong(step, t.n if converging_only else None) for t in compared)
        )
        for step in (0, 1)
    )
    return ObservedQuirks(at_reset | stepped, at_reset)


def _trust_by_outcome(compared: list[_Comparison]) -> ObservedQuirks:
    """Trust features by seeded episodes, whose rewards and endings may prove their start."""
    proven = [each for each in compared if each.same_outcome]
    if len(proven) >= len(SEEDS) - 1:
        return _trust(proven, converging_only=True)
    right_later = [each for each in compared if not each.wrong(1)]
    return _trust(right_later) if len(right_later) >= len(SEEDS) - 1 else ObservedQuirks()


def _is_recognised(compared: _Comparison, quirks: ObservedQuirks) -> bool:
    if observed.features_of(compared.frames[0], len(compared.states[0])) is None:
        return False
    if quirks.trusted_at_reset & {"position", "heading"}:
        return not compared.wrong(0) & quirks.trusted_at_reset
    if quirks.trusted & {"position", "heading"}:
        return not compared.wrong(1) & quirks.trusted
    return compared.same_outcome


def _obstacle(episode: Episode, refusal: str) -> str:
    start = episode.frames[0]
    shown = watched(start.event.reply, "state")
    state = "it shows no state" if shown is None else f"its state is {kind_of(shown)}"
    return (
        f"{state}, its seeds give other aircraft than the original's, and when reset() was given "
        f"a scenario it {refusal}"
    )


def _time_manoeuvres(session: Session, quirks: ObservedQuirks) -> ObservedQuirks:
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
        return replace(quirks, counts_down=counts_down, long_holds=long_holds)
    return quirks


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
            features = observed.features_of(frame, n_flights)
            yield np.nan if features is None else count_in(features, hold_steps)[aircraft]

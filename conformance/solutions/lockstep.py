"""Play a solution's scripts on a submission, and charge each difference to its cause."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from flightspec.conformance.core.comparer import Comparer, in_step
from flightspec.conformance.core.differences import Difference, first_difference, show
from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import Violation
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.trace import Episode, Frame, Trace
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.solutions.census import (
    TRUNCATION,
    Census,
    Situation,
    as_text,
    outcomes,
    reward_situation,
)
from flightspec.conformance.solutions.key import AnswerKey
from flightspec.conformance.solutions.places import Arrivals
from flightspec.spec import Tolerance

STEPS_PAST_A_LIMIT = 3
"""They tell a time limit that is a little late from none."""
OFTEN = 0.1
"""The share of episodes that differ, from which another order of draws is suspected."""
WELL_KNOWN = 10
"""The visits for each outcome, after which the solution is taken to have no other."""


@dataclass
class Lockstep:
    """The comparison of a submission with a key's scripts, step by step."""

    key: AnswerKey
    census: Census = field(default_factory=Census)
    """What the submission reached."""
    arrivals: Arrivals = field(default_factory=Arrivals)
    """What came with its observations, in the episodes that were not the solution's."""
    failures: dict[str, Evidence] = field(default_factory=dict)
    """By topic, the earliest in any episode."""
    wrong: set[Situation] = field(default_factory=set)
    """The solution's rewards and endings that the submission got wrong."""
    episodes: int = 0
    agreed: int = 0
    """The episodes that were played to their end with no difference."""
    ends_alike: bool = True
    """Whether every episode had the solution's length and rewards, whatever it observed."""
    takes_actions: bool = True
    """Whether its action space holds every action of the solution's scripts."""
    _possible: int = 0
    _unexplained: int = 0

    @property
    def draws_otherwise(self) -> bool:
        """Whether other draws, or another start, may be why episodes differ."""
        return self._possible > 0 or self._unexplained > OFTEN * self.episodes

    def play(self, session: Session, seed_shift: int = 0) -> "Lockstep":
        for ours in self.key.traces(session.model):
            self.episodes += len(ours.episodes)
            waiting = list(ours.episodes)
            while waiting:  # a reset that fails ends a script, and should cost only its episode
                theirs = self._follow(session, ours, waiting, seed_shift)
                self.census.add(theirs.episodes)
                for due, episode in zip(waiting, theirs.episodes, strict=False):
                    if self._compare(episode, due):
                        self.agreed += 1
                    else:
                        self.arrivals.add([episode])
                del waiting[: len(theirs.episodes) + 1]
        return self

    def _follow(self, session: Session, ours: Trace, due: list[Episode], shift: int) -> Trace:
        within = Tolerance(self.key.tolerance, self.key.tolerance)
        with session.script() as run:
            env = run.make()
            spaces = Comparer(tolerance=within).spaces(env.instance, ours.made[0])
            for found in spaces.values():
                self.failures.setdefault("spaces", Evidence(str(found)))
            for episode in due:
                actions = episode.actions
                actions += actions[-1:] * STEPS_PAST_A_LIMIT * bool(episode.frames[-1].truncated)
                if "action_space" in spaces:
                    held = [*map(env.instance.action_space.holds, actions), False].index(False)
                    self.takes_actions &= held == len(actions)
                    del actions[held:]
                env.reset((episode.seed or 0) + shift)
                env.step(*actions)
        return run.trace

    def _compare(self, episode: Episode, due: Episode) -> bool:
        """Whether they agree. Once the states have parted, nothing later is held against it."""
        rewards = [[frame.reward for frame in each.frames[1:]] for each in (episode, due)]
        self.ends_alike = self.ends_alike and not self._differs(rewards[0], rewards[1], "")
        before, charged, steps = None, set[str](), 0
        for steps, (frame, ours) in enumerate(in_step(episode.frames, due.frames)):
            found = next(self._differences(frame, ours, charged), None)
            while found:
                topic, difference = found
                charged |= {topic, "info"}  # info often repeats the rest
                self._charge(topic, difference, before, frame, ours)
                if topic in ("starts", "observations", "endings"):
                    return False
                found = next(self._differences(frame, ours, charged), None)
            if steps and self._differs(frame.observation, ours.observation, "", share=0.1):
                steps = len(due.frames) - 1  # rounding has grown, and may grow without bound
                break
            before = frame
        return not charged and steps == len(due.frames) - 1

    def _differences(
        self, frame: Frame, ours: Frame, skipped: set[str]
    ) -> Iterator[tuple[str, Difference]]:
        parts: list[tuple[str, str, Any, Any]] = [
            ("observations", "observation", frame.observation, ours.observation),
            ("endings", "terminated", bool(frame.terminated), bool(ours.terminated)),
        ]
        if not ours.terminated:  # at the limit, an episode that terminates may be truncated too
            parts.append(("endings", "truncated", bool(frame.truncated), bool(ours.truncated)))
        if ours.mask is not None and not ours.ended:
            parts.append(("masks", "the mask", frame.mask, ours.mask))
        parts.append(("rewards", "reward", frame.reward, ours.reward))
        ignored = self.key.ignored_info
        info = {k: v for k, v in ours.info.items() if not any(fnmatchcase(k, p) for p in ignored)}
        for topic, name, actual, expected in (*parts, ("info", "info", frame.info, info)):
            if topic not in skipped and (found := self._differs(actual, expected, name)):
                is_start = topic == "observations" and ours.action is None
                yield "starts" if is_start else topic, found

    def _differs(self, actual: Any, due: Any, name: str, share: float = 1) -> Difference | None:
        margin = share * self.key.tolerance
        if isinstance(due, int) and isinstance(actual, float | np.floating):
            due = float(due)
        found = first_difference(actual, due, name, Tolerance(margin, margin))
        return found and replace(found, tolerance=Tolerance())

    def _charge(
        self, topic: str, found: Difference, before: Frame | None, frame: Frame, ours: Frame
    ) -> None:
        if topic == "rewards":
            self.wrong.add(reward_situation(ours))
        elif topic == "endings":
            self.wrong.add(Situation(topic, TRUNCATION if found.field == "truncated" else ""))
        if topic != "info":
            self._weigh_chance(topic, found, before, frame)
        earlier, step = self.failures.get(topic), frame.event.step
        if earlier is None or step < (earlier.step or 0):
            lines = [f"observation before: {show(before.observation)}"] if before else []
            lines.append(f"observation: {show(frame.observation)}")
            told = describe(Violation(frame.event, str(found), details="\n".join(lines)))
            place = f"seed {told.seed}, {f'step {step}' if step else 'at reset'}"
            self.failures[topic] = replace(told, place=place, earlier="", states=[], infos=[])

    def _weigh_chance(
        self, topic: str, found: Difference, before: Frame | None, frame: Frame
    ) -> None:
        """Count the difference if the solution, on other draws, might have done the same."""
        if topic != "starts" and self._is_certain(topic, found, frame):
            return
        where, outcome = outcomes(before, frame)[topic]
        rows = self.key.table.get(topic, {})
        counts = {} if found.field == "truncated" else rows.get(where, {})
        if outcome in counts:
            self._possible += 1
        elif topic == "starts":
            self._unexplained += 1
        elif sum(counts.values()) < WELL_KNOWN * max(len(counts), 1):
            self._unexplained += self.key.steps_draw or any(len(row) > 1 for row in rows.values())

    def _is_certain(self, topic: str, found: Difference, frame: Frame) -> bool:
        """Whether chance has no say in this outcome of the solution's."""
        if found.field == "truncated":
            limits = [each for each in self.key.situations if each.subject == TRUNCATION]
            if len(limits) < 2 and all(each.value for each in limits):
                return True
        settled = self.key.places.settled.get(as_text(frame.observation), ())
        is_settled = found.field != "truncated" and any(each.topic == topic for each in settled)
        return is_settled or not self.key.has_chance

"""Count how much of a candidate's play ran, and how much of it crashed."""

from dataclasses import astuple, dataclass

from flightspec.conformance.core.script import Reset, Step
from flightspec.conformance.core.trace import Episode, Event, Trace, frame_of
from flightspec.spec.support.words import counted


@dataclass(frozen=True)
class Crashes:
    """Counts over some traces. A call crashes if it raises, hangs, or returns nothing usable."""

    resets: int = 0
    crashed_resets: int = 0
    episodes: int = 0
    """Those in which `step` was called."""
    crashed_episodes: int = 0
    steps: int = 0
    """Those that returned."""
    crashed_steps: int = 0
    """Those that returned in an episode that then crashed."""

    @classmethod
    def of(cls, trace: Trace) -> "Crashes":
        resets = [event for event in trace.events if isinstance(event.call, Reset)]
        last_steps = {e.episode: e for e in trace.events if isinstance(e.call, Step) and e.episode}
        lengths, crashed = [], []
        for episode, last in last_steps.items():
            if frame_of(last) or last.reset_itself:
                lengths.append(last.step)
            elif _was_ordinary(last, episode):
                lengths.append(last.step)
                crashed.append(last.step)
        failed = sum(frame_of(event) is None for event in resets)
        return cls(len(resets), failed, len(lengths), len(crashed), sum(lengths), sum(crashed))

    def __add__(self, other: "Crashes") -> "Crashes":
        return Crashes(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.crashed_resets or self.crashed_episodes)

    @property
    def share_started(self) -> float:
        """The share of resets that began an episode."""
        return 1 - self.crashed_resets / max(self.resets, 1)

    @property
    def share_run(self) -> float:
        """The share of play that neither failed to start nor ended in a crash.

        An episode counts by its calls of `step`, or the many short ones that are played would hide
        a crash in every whole one. If no step returned, no verdict rests on one, and none counts.
        """
        if not self.steps:
            return self.share_started
        lost = self.crashed_steps + self.crashed_episodes
        return self.share_started * (1 - lost / (self.steps + self.crashed_episodes))

    def __str__(self) -> str:
        """Such as `step crashed in 3 of 700 episodes`."""
        counts = {
            "reset": (self.crashed_resets, self.resets),
            "step": (self.crashed_episodes, self.episodes),
        }
        return ", and ".join(
            f"`{call}` crashed in {crashed} of {counted(total, 'episode')}"
            for call, (crashed, total) in counts.items()
            if crashed
        )


def _was_ordinary(step: Event, episode: Episode) -> bool:
    """Whether a policy would take this step. A masked action or an odd type has its own rules."""
    assert isinstance(step.call, Step)
    mask, action = episode.frames[-1].mask, step.call.action
    if mask is None or not step.trace.model.is_discrete:
        return step.call.is_usual
    return step.call.is_usual and bool(mask[action])

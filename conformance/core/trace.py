"""A trace is what a script's calls returned, sorted into episodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core import slips
from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.transition import read_transition, watched
from flightspec.conformance.core.candidates.worker.environments import find_mask
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.script import Call, Get, Invoke, Make, Reset, Script, Step
from flightspec.conformance.core.spaces import ActionSpace


class Unreadable(Exception):
    """A check cannot read what it needs. The rule named is the one that says why."""

    def __init__(self, rule: str | None = None) -> None:
        self.rule = rule


@dataclass(slots=True)
class Event:
    """One call and its reply. `index` is its place in the trace."""

    trace: "Trace"
    index: int
    call: Call
    reply: dict[str, Any]
    breakdown: WorkerError | None = None
    episode: "Episode | None" = None
    """The latest episode of its instance, which had then been through `step` steps."""
    step: int = 0
    reset_itself: bool = False
    """Whether this step began a new episode."""

    @property
    def value(self) -> Any:
        return self.reply.get("value")

    @property
    def error(self) -> dict[str, Any] | None:
        return self.reply.get("error")

    @property
    def failure(self) -> WorkerError | None:
        """The breakdown or exception that the call ended in, if any."""
        return self.breakdown if self.error is None else WorkerError.from_reply(self.error)


@dataclass(slots=True)
class Frame:
    """What a reset or step returned, with any slip put right. A reset has no `action`."""

    event: Event
    action: Any
    mask: NDArray[np.bool_] | None
    """None unless it was asked for and can be read."""
    observation: Any
    info: dict[str, Any]
    state: Any = None
    """What the environment's `state` probe returned, or None."""
    reward: Any = 0.0
    terminated: bool = False
    truncated: bool = False
    merged_flags: bool = False
    """Whether the step gave only `done`, so that the two flags are our own reading of it."""
    has_info: bool = True
    """False if the call returned no info, and `info` is empty for that reason."""
    inferred: bool = False
    """Whether an adapter worked `state` out from the other fields, as the candidate shows none."""
    lane: int = 0
    """Its lane, in a vector environment."""
    autoreset: bool = False
    """Whether a vector environment began this episode by itself."""
    breaches: dict[str, Any] | None = None
    """For each invariant that was called on this step, its `Breach` or None."""

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


@dataclass(eq=False)
class Instance:
    """One object made by a script."""

    made: Event
    kwargs: dict[str, Any]
    config: dict[str, Any]
    n_actions: int
    process: int
    settings: tuple[tuple[Any, ...], ...] = ()
    """The name and arguments of each accepted call of a method that takes some."""
    refusals: int = 0
    """How many such calls raised."""
    episodes: list["Episode"] = field(default_factory=list)
    latest_values: dict[str, Any] = field(default_factory=dict)
    """What the invariants want of its latest frame, for the step that follows."""

    @cached_property
    def action_space(self) -> ActionSpace:
        """The candidate's own, for a spec that does not number the actions."""
        return ActionSpace(self.space("action_space"))

    def space(self, name: str) -> dict[str, Any]:
        """What the worker said of `action_space`, `observation_space` or `reward_space`."""
        spaces = self.made.value
        space = spaces.get(name) if isinstance(spaces, dict) else None
        return space if isinstance(space, dict) else {}

    @property
    def time_limit(self) -> int | None:
        """The steps after which a `TimeLimit` wrapper truncates, if there is one."""
        limit = self.made.value.get("time_limit") if isinstance(self.made.value, dict) else None
        return limit if isinstance(limit, int) else None

    @property
    def broken(self) -> bool:
        """Whether a step has failed since the last reset, so that its state is unknown."""
        return bool(self.episodes) and self.episodes[-1].cut_by is not None

    @property
    def running(self) -> bool:
        return bool(self.episodes) and not (self.broken or self.episodes[-1].frames[-1].ended)


@dataclass(eq=False)
class Episode:
    """A reset and the steps after it. Frame `k` follows step `k`."""

    instance: Instance
    seed: int | None
    settings: tuple[tuple[Any, ...], ...]
    """The instance's, as they stood at this reset."""
    refusals: int
    previous: "Episode | None"
    options: dict[str, Any] | None = None
    frames: list[Frame] = field(default_factory=list)
    cut_by: str | None = None
    """The rule that a step broke by raising, returning nonsense or resetting. It gave no frame."""
    inference: Any = None
    """What the session's adapter worked out about it, for its own plug-in's checks to read."""

    @property
    def config(self) -> dict[str, Any]:
        return self.instance.config

    @property
    def actions(self) -> list[Any]:
        return [frame.action for frame in self.frames if frame.action is not None]

    @cached_property
    def lineage(self) -> list["Episode"]:
        """The episodes since the last seeded reset, ending with this one."""
        chain = [self]
        while chain[-1].seed is None and chain[-1].previous is not None:
            chain.append(chain[-1].previous)
        return chain[::-1]

    @cached_property
    def observations(self) -> NDArray[np.float64]:
        """One row a frame."""
        rows = [frame.observation for frame in self.frames]
        if not all(isinstance(r, np.ndarray) and r.shape == (rows[0].size,) for r in rows):
            raise Unreadable("observation.in-space")
        return np.array(rows, dtype=np.float64)

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """One row a frame."""
        if any(frame.mask is None for frame in self.frames):
            raise Unreadable("mask.well-formed")
        return np.array([frame.mask for frame in self.frames])


class Trace:
    """The events of one script, with the instances that it made and their episodes."""

    def __init__(self, model: EnvModel, is_public: bool = True) -> None:
        self.model = model
        self.is_public = is_public
        """Whether it is of the round that every check plays, and not a salt's or a seed's."""
        self.events: list[Event] = []
        self.made: list[Instance] = []
        self.instances: dict[str, Instance] = {}
        """The instances that are alive, by name."""
        self.episodes: list[Episode] = []
        self.process = 0
        self._probes: dict[str, list[Event]] = defaultdict(list)
        self._invocations: dict[str, list[Event]] = defaultdict(list)

    @property
    def script(self) -> Script:
        return [event.call for event in self.events]

    def probes(self, name: str) -> Iterator[Event]:
        """The events that ran one probe, and got an answer or an error."""
        return iter(self._probes.get(name, ()))

    def invocations(self, method: str) -> Iterator[Event]:
        """The events that called one method, and got an answer or an error."""
        return iter(self._invocations.get(method, ()))

    def record(self, call: Call, reply: dict[str, Any]) -> Event:
        """Add a call that was answered. `frame_of` then says whether it gave a frame."""
        event = Event(self, len(self.events), call, reply)
        self.events.append(event)
        if isinstance(call, Get):
            self._probes[call.probe].append(event)
        elif isinstance(call, Invoke):
            self._invocations[call.method].append(event)
        if isinstance(call, Make):
            self._record_make(event, call)
        elif call.on not in self.instances:
            self.instances.clear()
            self.process += 1
        else:
            self._record_use(event, self.instances[call.on])
        return event

    def record_breakdown(self, call: Call, breakdown: WorkerError) -> None:
        """Add a call that was never answered."""
        event = Event(self, len(self.events), call, {}, breakdown)
        instance = self.instances.get(call.on)
        if instance and instance.episodes and not isinstance(call, Make):
            event.episode = instance.episodes[-1]
            event.step = len(event.episode.frames) - 1
        self.events.append(event)

    def _record_make(self, event: Event, call: Make) -> None:
        if event.error is None:
            config = self.model.configure(call.kwargs)
            n_actions = self.model.count_actions(config)
            self.instances[call.on] = Instance(event, call.kwargs, config, n_actions, self.process)
            self.made.append(self.instances[call.on])

    def _record_use(self, event: Event, instance: Instance) -> None:
        call, latest = event.call, instance.episodes[-1] if instance.episodes else None
        if isinstance(call, Invoke) and call.args:
            if event.error is None:
                instance.settings += ((call.method, *call.args),)
            else:
                instance.refusals += 1
        frame = _read_frame(event, instance, self.model)
        if isinstance(call, Step) and latest is not None:
            last = frame is not None and frame.ended
            event.reset_itself = event.reply.get("reset_itself") is True or (
                last and self.model.shows_new_episode(latest.frames[-1], frame)
            )
            if event.reset_itself or frame is None:
                frame, latest.cut_by = None, _rule_broken_by(event, call)
        if frame is not None and isinstance(call, Reset):
            settings, refusals = instance.settings, instance.refusals
            latest = Episode(instance, call.seed, settings, refusals, latest, call.options)
            instance.episodes.append(latest)
            self.episodes.append(latest)
        if latest is not None:
            if frame is not None:
                latest.frames.append(frame)
            event.episode, event.step = latest, len(latest.frames) - 1


def frame_of(event: Event) -> Frame | None:
    """The frame that a reset or step gave, unless it raised or returned the wrong things."""
    frame = event.episode.frames[event.step] if event.episode else None
    return frame if frame is not None and frame.event is event else None


def _rule_broken_by(event: Event, step: Step) -> str:
    if event.error is not None:
        return "api.no-exceptions" if step.is_usual else "api.action-types"
    return "api.no-auto-reset" if event.reset_itself else "api.step-returns"


def _read_frame(event: Event, instance: Instance, model: EnvModel) -> Frame | None:
    call, reply = event.call, event.reply
    if not isinstance(call, (Reset, Step)):
        return None
    action = call.action if isinstance(call, Step) else None
    if transition := read_transition(reply, action is not None, "any-reward" in model.spec.traits):
        frame = Frame(event, action, None, *transition)
    elif read := slips.repair_reset(reply) if action is None else slips.repair_step(reply, model):
        frame = Frame(event, action, None, *read.transition, read.merged_flags, read.has_info)
    else:
        return None
    frame.info = slips.respell(frame.info, model)
    if model.precision == "float32":
        frame.info = slips.with_integers(frame.info, model.spec.info_schema)
    if "flat-box" in model.spec.traits:
        frame.observation = slips.as_array(frame.observation)
    if call.ask_mask and model.has_masks:
        frame.mask = _read_mask(frame, instance.n_actions, model)
    elif "optional-masks" in model.spec.traits:
        shown = find_mask(frame.observation, frame.info)
        given = watched(reply, "mask") if "mask" in reply else shown
        frame.mask = None if given is None else instance.action_space.read_mask(given)
    return frame


def _read_mask(frame: Frame, n_actions: int, model: EnvModel) -> NDArray[np.bool_] | None:
    """Where `action_masks` gives nothing usable, the observation may end with the mask."""
    given, seen = watched(frame.event.reply, "mask"), frame.observation
    mask = given if slips.is_mask(given, n_actions) else slips.as_mask(given, n_actions)
    if given is None and "mask-tail" in model.spec.traits and getattr(seen, "ndim", 0) == 1:
        return slips.as_mask(seen[-n_actions:], n_actions)
    return mask

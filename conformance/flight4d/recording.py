"""Flight4D's part in records and comparisons."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from flightspec.conformance.candidates.values import plain
from flightspec.conformance.flight4d import recording_probes
from flightspec.conformance.records.engines import Engine
from flightspec.conformance.records.recorder import actions_of
from flightspec.conformance.records.task import (
    RETURN,
    Env,
    Frame,
    Json,
    Measure,
    Policy,
    Record,
    Task,
)
from flightspec.reference.flight4d import POLICIES, Controller, Flight4DEnv
from flightspec.reference.flight4d.actions import IDLE, count_actions
from flightspec.spec import InputError, load

SPEC = load("flight4d")
_STEP_INFO = ("clearances", "invalids", "congestion_events", "exit_miss")
_RESULT_INFO = (
    *("collided", "congestion_total", "clearances", "invalids", "aircraft_involved"),
    *("dt_exit", "d_alt_exit", "exit_miss"),
)
_FARTHEST = 1e9  # metres or degrees; squares of much larger numbers overflow


class BuiltIn(Policy):
    def __init__(self, name: str, hold_steps: int) -> None:
        self.name, self.hold_steps = name, hold_steps

    def begin(self, seed: int) -> None:
        kind = POLICIES[self.name]
        self.model: Any = Controller(self.hold_steps) if kind is Controller else kind()

    def act(self, frame: Frame) -> Any:
        try:
            return self.model.predict(frame.observation)[0]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError("It reads the stock observation, and this one differs.") from None


def action_trace(engine: Engine, records: Iterable[Record]) -> Iterator[str]:
    """The course's CSV: a row for every step up to the horizon, idle after the episode's end."""
    header = "id,action\n"
    for record in records:
        seed, actions = record["start"]["seed"], actions_of(record)
        actions += [IDLE] * (engine.task.step_limit - len(actions))
        rows = (f"s{seed:07}_t{step:02},{action}\n" for step, action in enumerate(actions))
        yield header + "".join(rows)
        header = ""


class Flight4DTask(Task):
    spec = SPEC
    tolerance = SPEC.tolerances["state"]
    forfeit = None  # rewards are costs, so 0 would be the best score
    measures = (
        RETURN,
        Measure("failed", higher_is_better=False, yes_no=True),
        Measure("congestion_total", higher_is_better=False),
        Measure("exit_miss", higher_is_better=False),
        Measure("clearances", higher_is_better=False),
    )
    policies = tuple(POLICIES)
    settings = tuple(name for name in SPEC.parameters if name != "seed")
    sizes = ("n_flights", "max_steps")
    probes: ClassVar = recording_probes
    writers: ClassVar = {"csv": action_trace}

    def __init__(self, settings: Mapping[str, Any]) -> None:
        whole = SPEC.configure(settings)
        self.config = {name: plain(whole[name]) for name in self.settings}
        self.n_actions = count_actions(whole["n_flights"])
        self.step_limit = whole["max_steps"]

    @classmethod
    def settings_of(cls, env: Env) -> Json:
        shown = {name: getattr(env, name) for name in cls.settings if hasattr(env, name)}
        if hasattr(env, "n_lo") and hasattr(env, "n_hi"):
            shown["n_range"] = env.n_lo, env.n_hi
        return shown

    def policy(self, name: str) -> Policy:
        return BuiltIn(name, self.config["hold_steps"])

    def make_reference(self) -> Env:
        return Flight4DEnv(**self.config)

    def reset_into(self, scenario: Any) -> Json:
        match scenario:
            case {"n": int(), "flights": list(flights)} if all(map(_is_aircraft, flights)):
                return {"options": {"scenario": scenario}}
        raise InputError(f"a scenario has n, and flights of five numbers below {_FARTHEST:g} each")

    def scenario(self, opening: Frame) -> Json | None:
        return opening.probed and {"n": plain(opening.info.get("n")), "flights": opening.probed}

    def step_facts(self, before: Frame, action: int, after: Frame) -> Json:
        return {name: plain(after.info.get(name)) for name in _STEP_INFO}

    def terms(self, frame: Frame) -> dict[str, float] | None:
        terms: dict[str, float] | None = frame.probed
        return terms

    def result_facts(self, last: Frame, steps: int) -> Json:
        cut_short = steps < self.step_limit
        reason = "clearance_budget" if cut_short else "time_limit"
        return {
            "reason": "mid_air" if last.terminated else reason if last.ended else "in_progress",
            "failed": last.ended and cut_short,
            **{name: plain(last.info.get(name)) for name in _RESULT_INFO},
        }


def _is_aircraft(flight: Any) -> bool:
    return isinstance(flight, list) and all(
        type(value) in (int, float) and abs(value) < _FARTHEST for value in flight
    )


TASK = Flight4DTask

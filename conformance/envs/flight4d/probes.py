"""Probes of a Flight4DEnv. They run in the worker, and import nothing from flightspec."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

STATE_COLUMNS = (
    *("x", "y", "level", "speed", "heading", "ux", "uy"),
    *("hold_left", "pulse_left", "t_target", "t_exit_actual"),
)


def state(env: Any) -> Any:
    """One row an aircraft, in the order of STATE_COLUMNS."""
    motion = [(*f.get_5_tuple(), *f.get_heading_unit_vectors()) for f in env.sim.flights]
    rows = np.empty((len(motion), len(STATE_COLUMNS)))
    rows[:, :7] = motion
    rows[:, 7], rows[:, 8] = env.hold_left, env.pulse_left
    rows[:, 9], rows[:, 10] = env.t_target, env.t_exit_actual
    return rows


def _found(names: list[str], *holders: Any) -> dict[str, Any]:
    """Each name's value on the first holder that has it."""
    return {
        name: getattr(holder, name)
        for holder in reversed(holders)
        for name in names
        if hasattr(holder, name)
    }


def _modules(env: Any) -> list[Any]:
    """The modules of the class and its bases, then the packages that hold them."""
    names = [kind.__module__ for kind in type(env.innermost).__mro__]
    for name in names:  # grows as it goes
        if package := name.rpartition(".")[0]:
            names.append(package)
    return [sys.modules.get(name) for name in names]


def attributes(env: Any, names: list[str]) -> dict[str, Any]:
    return _found(names, env)


def constants(env: Any, names: list[str]) -> dict[str, Any]:
    return _found(names, env, env.sim, *_modules(env))


def module_constants(env: Any, names: list[str]) -> dict[str, Any]:
    return _found(names, *_modules(env))


def signatures(env: Any) -> list[list[str]]:
    """The constructor's parameter names, for each class along the bases."""
    kinds: list[Any] = [kind for kind in type(env.innermost).__mro__ if "__init__" in vars(kind)]
    return [list(inspect.signature(kind.__init__).parameters)[1:] for kind in kinds]


def scalings(env: Any, values: dict[str, list[float]]) -> dict[str, Any]:
    """For each name, such as `alt`: the values normalised, and those denormalised again."""
    facts = {}
    for name, numbers in values.items():
        shares = facts[f"norm_{name}"] = [getattr(env.sim, f"norm_{name}")(n) for n in numbers]
        facts[f"denorm_{name}"] = [getattr(env.sim, f"denorm_{name}")(s) for s in shares]
    return facts


def _fields(conflict: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(conflict, Mapping):
        return {name: conflict[name] for name in names if name in conflict}
    return _found(names, conflict)


def conflicts(env: Any, horizon: float, names: list[str]) -> list[dict[str, Any]]:
    env.sim.find_congestion(env.sim.flights)
    return [_fields(conflict, names) for conflict in env.sim.predict_conflicts(horizon)]


def _named(flight: Any) -> dict[str, float]:
    return dict(zip(STATE_COLUMNS, map(float, flight.get_5_tuple()), strict=False))


def drive_simulator(env: Any) -> dict[str, Any]:
    """Use the simulator's own methods. The instance is not fit to step afterwards."""
    facts = {}
    for method in ("advance_into_airspace", "advance_clock"):
        getattr(env.sim, method)()
        facts[f"after sim.{method}(), flights"] = [_named(flight) for flight in env.sim.flights]
    return facts


def drive_flight(env: Any, changes: dict[str, float]) -> dict[str, Any]:
    """Call the first aircraft's own methods. The instance is not fit to step afterwards."""
    flight, facts = env.sim.flights[0], {}
    for method, change in changes.items():
        getattr(flight, method)(change)
        facts[f"after {method}({change}), flight"] = _named(flight)
    keyed = flight.get_5_tuple_dict()
    in_order = [float(keyed[key]) for key in flight.TUPLE5KEYS]
    return facts | {"get_5_tuple_dict()": dict(zip(STATE_COLUMNS, in_order, strict=False))}


def _flight_class(env: Any) -> Any:
    """That of the candidate's aircraft, unless they are views that take other arguments."""
    own = type(env.sim.flights[0])
    try:
        inspect.signature(own).bind(*range(5))
    except TypeError:
        bases = [kind for kind in own.__mro__[1:] if kind.__name__ == "Flight"]
        return bases[0] if bases else _found(["Flight"], *_modules(env)).get("Flight", own)
    return own


def _simulator(env: Any, n: int, m: int, limit: float, seed: int) -> Any:
    return type(env.sim)(n, m, airspace_limit=limit, rng=np.random.default_rng(seed))


def geometry(
    env: Any, rows: list[list[float]], horizon: float, names: list[str], limit: float | None = None
) -> Any:
    """Ask the candidate's simulator, or a new one of that `limit`, about some aircraft."""
    build, sim = _flight_class(env), _simulator(env, 1, 0, limit, 0) if limit else env.sim
    flights = [build(*row) for row in rows]
    found = [_fields(c, names) for c in sim.predict_conflicts(horizon, flights)]
    keys = list(flights[0].TUPLE5KEYS)
    return {
        "TUPLE5KEYS": keys,
        "flights": [_found(keys, flight) for flight in flights],
        "predict_conflicts": sorted(found, key=lambda c: (c.get("i", 0), c.get("j", 0))),
        "find_congestion": sim.find_congestion(flights),
    }


def new_simulator(env: Any, n: int, m: int, limit: float, seed: int, rewind: float) -> Any:
    """Build a simulator of the candidate's own class; then rewind it, and shift it by 2 ticks."""
    sim = _simulator(env, n, m, limit, seed)
    built = list(map(_named, sim.flights))
    for flight in sim.flights:
        ux, uy = flight.get_heading_unit_vectors()
        flight.x, flight.y = flight.x - rewind * ux, flight.y - rewind * uy
    sim.advance_into_airspace(max_shift=2)
    return {
        "flights": built,
        "after advance_into_airspace(2), flights": list(map(_named, sim.flights)),
    }

"""A script is a list of calls on named instances."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from flightspec.spec import InputError, Spec, load, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.validation import read_json_file, whole_if_it_is

Form = Literal["int", "int64", "int32", "0-d array", "one-element array", "as the space samples it"]
SAMPLED: Form = "as the space samples it"
MOST_CALLS = 200_000
FORMS: tuple[Form, ...] = ("int", "int64", "int32", "0-d array", "one-element array")


@dataclass(frozen=True)
class Make:
    on: str
    kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reset:
    on: str
    seed: int | None = None
    ask_mask: bool = True
    options: dict[str, Any] | None = None
    unaided: bool = False
    """Whether the worker must not help a candidate that ignores its seed."""


@dataclass(frozen=True)
class Step:
    on: str
    action: Any
    """A number; or, in the form `SAMPLED`, any JSON value."""
    form: Form = "int"
    ask_mask: bool = True

    @property
    def is_usual(self) -> bool:
        """Whether the action has the form that scripts send unless they test another."""
        return self.form in ("int", SAMPLED)

    @property
    def is_array(self) -> bool:
        return self.form in ("0-d array", "one-element array")

    @property
    def sent(self) -> Any:
        """The action in the form that the candidate receives."""
        match self.form:
            case "int" | "as the space samples it":
                return self.action
            case "0-d array":
                return np.array(self.action)
            case "one-element array":
                return np.array([self.action])
            case _:
                return np.dtype(self.form).type(self.action)


@dataclass(frozen=True)
class Invoke:
    """Call one of the instance's own methods."""

    on: str
    method: str
    args: Sequence[Any] = ()


@dataclass(frozen=True)
class Get:
    """Run one of our probes on the instance."""

    on: str
    probe: str
    args: Sequence[Any] = ()


@dataclass(frozen=True)
class Restart:
    """Carry on in a fresh process, with another `PYTHONHASHSEED`."""

    on: str = ""


Call = Make | Reset | Step | Invoke | Get | Restart
Script = list[Call]
_OPS: dict[str, type[Call]] = {
    "make": Make,
    "reset": Reset,
    "step": Step,
    "call": Invoke,
    "get": Get,
    "restart": Restart,
}
_OP_NAMES = {kind: op for op, kind in _OPS.items()}


def halves(length: int) -> Iterator[slice]:
    """All of a list, then its halves, its quarters, and so on down to each item."""
    size = length
    while size:
        yield from (slice(start, start + size) for start in range(0, length, size))
        size = 0 if size == 1 else (size + 1) // 2


def script_to_json(script: Script) -> list[dict[str, Any]]:
    return [{"op": _OP_NAMES[type(call)], **_fields(call)} for call in script]


def _fields(call: Call) -> dict[str, Any]:
    """Without the rare ones that are not in use."""
    return {
        k: v
        for k, v in asdict(call).items()
        if k not in ("options", "unaided") or v not in (None, False)
    }


def script_text(script: Script, spec: str, repeats: int = 1, level: str | None = None) -> str:
    """A file for `check --script`, one call a line, which is played `repeats` times over.

    By default, no rule above its `level` will judge it.
    """
    head: dict[str, Any] = {"format": format_of("script"), "spec": spec}
    if repeats > 1:
        head["repeat"] = repeats
    if level:
        head["level"] = level
    calls = ",\n".join(f"  {json.dumps(call)}" for call in script_to_json(script))
    return f'{json.dumps(head).removesuffix("}")}, "calls": [\n{calls}\n]}}\n'


def load_script(path: Path, spec_named: Callable[[str], Spec] = load) -> tuple[str, Script]:
    """The name of a saved script's spec, which `spec_named` finds, and its calls."""
    data = read_json_file(path, schema("script"))
    calls, repeats = (
        read_calls(data["calls"], spec_named(data["spec"]), path),
        data.get("repeat", 1),
    )
    if len(calls) * repeats > MOST_CALLS:
        raise InputError(f"{path} has more than {MOST_CALLS:,} calls, with its repeats.")
    return data["spec"], calls * int(repeats)


def level_of_script(path: Path) -> str | None:
    """The level up to which a saved script was judged, if it says."""
    level: str | None = read_json_file(path, schema("script")).get("level")
    return level


def read_calls(calls: list[dict[str, Any]], spec: Spec, path: Path) -> Script:
    """The script in some JSON from the file `path`, which its schema has vouched for."""
    script: Script = []
    made: set[str] = set()
    for number, fields in enumerate(calls, start=1):
        call = _read_call(fields, spec)
        if isinstance(call, Make):
            made.add(call.on)
        elif isinstance(call, Restart):
            made.clear()
        elif call.on not in made:
            raise InputError(f"{path}: call {number} uses {call.on!r} before it is made.")
        script.append(call)
    return script


def _read_call(fields: dict[str, Any], spec: Spec) -> Call:
    """Some writers spell 12 as 12.0, which a candidate should never have to take for a count."""
    counts = {"seed"} if fields.get("form") == SAMPLED else {"seed", "action"}
    whole: dict[str, Any] = {key: _whole(fields[key]) for key in counts & set(fields)}
    call = _OPS[fields.pop("op")](**fields | whole)
    if isinstance(call, Make):
        sizes = [name for name, p in spec.parameters.items() if p.type in ("integer", "range")]
        call.kwargs.update({n: _whole(value) for n, value in call.kwargs.items() if n in sizes})
    return replace(call, args=_whole(call.args)) if isinstance(call, Invoke) else call


def _whole(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return whole_if_it_is(value)

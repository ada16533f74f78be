"""A user's plain functions as rules: read them, and judge each step by them."""

import ast
import inspect
import os
import sys
import textwrap
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import decode_source
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from flightspec.conformance.core import assertions
from flightspec.conformance.core.assertions import (
    ARGUMENTS,
    OF_A_STEP,
    REMEMBERED,
    Breach,
    Invariant,
    InvariantWatch,
    Values,
    restore_types,
)
from flightspec.conformance.core.batches.trace import BatchTrace
from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.values import Opaque
from flightspec.conformance.core.candidates.worker.targets import import_file
from flightspec.conformance.core.compared import Compared, Output
from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import HELD, Checks, Finding, Place, Violation
from flightspec.conformance.core.trace import Frame, Instance, Trace
from flightspec.spec import LEVELS, InputError, Rule
from flightspec.spec.rules import INVARIANT
from flightspec.spec.support.words import did_you_mean

Source = str | os.PathLike[str] | Callable[..., Any] | Invariant
"""A file of invariants, or one function."""
ARRAY_SPACES = ("Box", "MultiBinary", "MultiDiscrete")
HINT = "This rule is your own. Mend the environment, or else the function."


class BrokenInvariant(InputError):
    """An invariant raised something other than an `AssertionError`."""


def read_invariants(
    sources: Source | Iterable[Source], path: Sequence[str] = (), secret: bool = False
) -> tuple[Invariant, ...]:
    """The invariants in some files and functions. Raises `InputError` for one that cannot be used.

    Args:
        sources: Each public function that a file defines is one.
        path: More folders from which the files may import.
        secret: Whether to keep them from the candidate's process, so that none may name `env`.
    """
    found: list[Invariant] = []
    for source in _listed(sources):
        if isinstance(source, Invariant):
            found.append(source)
        elif isinstance(source, str | os.PathLike):
            sys.path += [folder for folder in path if folder not in sys.path]
            found += [_describe(*member) for member in _functions_in(Path(source))]
        else:
            found.append(_describe(getattr(source, "__name__", ""), source))
    found = list(dict.fromkeys(found))
    if found and not __debug__:
        raise InputError("Python runs with -O or PYTHONOPTIMIZE, which leaves every assert out.")
    for name, count in Counter(each.name.lower() for each in found).items():
        if count > 1:
            raise InputError(f"Two invariants are called {name}. Rename one.")
    for each in found:
        if secret and "env" in each.wants:
            raise InputError(
                f"The invariant {each.name} names env, so it would run beside a submission, which "
                "could read or fool it. Judge what the observation and info show."
            )
    return tuple(each._replace(secret=secret) for each in found)


def _listed(sources: Any) -> Iterable[Source]:
    is_one = isinstance(sources, str | Invariant) or not isinstance(sources, Iterable)
    return [sources] if is_one else sources


def _functions_in(path: Path) -> list[tuple[str, Any, Any]]:
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"Invariants are read from a Python file, and {path} is none.")
    try:
        source = decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(f"Python cannot decode {path}. Save it as UTF-8.") from None
    try:
        module = import_file(path.resolve())
    except (Exception, SystemExit) as error:
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__)
                 if frame.f_code.co_filename == str(path.resolve())]  # fmt: skip
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"Importing {place} raised {type(error).__name__}: {error}") from None
    body = ast.parse(source).body
    for name, count in Counter(n.name for n in body if isinstance(n, ast.FunctionDef)).items():
        if count > 1 and not name.startswith("_"):
            raise InputError(f"{path} defines {name} twice, so the first would never be judged.")
    defined = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    functions = [
        (name, value, module)
        for name, value in vars(module).items()
        if not name.startswith("_")
        and (name in defined or (inspect.isfunction(value) and value.__module__ == module.__name__))
    ]
    if not functions:
        raise InputError(f"{path} defines no public function, so it holds no invariant.")
    return functions


def _describe(name: str, function: Any, module: Any = None) -> Invariant:
    """`module` has the function under `name`. By default, it is the one that defined it."""
    plain = inspect.unwrap(function)
    if not (name.isidentifier() and inspect.isfunction(plain)):
        raise InputError(
            f"An invariant is a file, or a function made by def, not {function!r:.60}."
        )
    who = (
        f"The invariant {name} ({plain.__code__.co_filename}, line {plain.__code__.co_firstlineno})"
    )
    if plain.__code__.co_flags & (
        inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    ):
        raise InputError(f"{who} yields or is async, so a call of it would check nothing.")
    if line := _line_that_cannot_fail(plain):
        raise InputError(f"{who} checks nothing in `{line}`. Write `assert CONDITION, MESSAGE`.")
    statement = " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
    statement = statement or f"`{name}` holds after every step."
    module = module or sys.modules.get(plain.__module__)
    is_member = getattr(module, name, None) is function and hasattr(module, "__file__")
    if is_member and module.__name__ != "__main__":
        return Invariant(name, statement, _wants(function, who), module.__file__)
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        advice = "Define it at the top level of a file."
        raise InputError(f"{who} cannot be sent to another process: {error}. {advice}") from None
    return Invariant(name, statement, _wants(function, who), plain.__code__.co_filename, pickled)


def _line_that_cannot_fail(function: Any) -> str:
    """A comparison without its `assert`, or the `assert` of a tuple, which is always true."""
    with suppress(OSError, SyntaxError):  # its source may be out of reach
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            match node:
                case ast.Expr(ast.Compare()) | ast.Assert(ast.Tuple([_, *_])):
                    return ast.unparse(node)
    return ""


def _wants(function: Any, who: str) -> tuple[str, ...]:
    """The arguments that it names. As with pytest's fixtures, any other must have a default."""
    choose = (
        f"Choose from {', '.join(ARGUMENTS)}. If it is a helper, begin its name with an underscore."
    )
    wants = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InputError(f"{who} must take {name} as one argument, by name. {choose}")
        if name in ARGUMENTS:
            wants.append(name)
        elif parameter.default is parameter.empty:
            spelt = name.replace("obs", "observation") if name.endswith("obs") else name
            raise InputError(f"{who} asks for {name!r}.{did_you_mean(spelt, ARGUMENTS)} {choose}")
    if not wants:
        raise InputError(f"{who} asks for nothing, so no step could break it. {choose}")
    return tuple(wants)


def rule_of(invariant: Invariant, spec: str) -> Rule:
    """It has the lowest level, so that it is judged whatever the bar."""
    needed = {"env": "python", "observation": "observation", "previous_observation": "observation"}
    requires = tuple({needed[name]: None for name in invariant.wants if name in needed})
    id = f"{spec}.{INVARIANT}.{invariant.name}"
    return Rule(id, LEVELS[0], INVARIANT, invariant.statement, HINT, requires=requires)


def checks_of(invariants: Sequence[Invariant]) -> Checks[Any]:
    """Their checks, which read what an `InvariantJudge` has left on each frame."""
    of_traces = {f"{INVARIANT}.{each.name}": partial(_check, each) for each in invariants}
    of_lanes = InvariantJudge(invariants).check_lanes
    return Checks(of_traces=dict(of_traces), of_batches={of_lanes: tuple(of_traces)})


def worker_probes(invariants: Sequence[Invariant]) -> list[Path | str]:
    """What a Python worker loads. Of a secret invariant, it learns only the arguments."""
    told = [
        Invariant("", "", each.wants, "", secret=True) if each.secret else each
        for each in invariants
    ]
    watch = f"watch_invariants = functools.partial(InvariantWatch, {told!r})"
    return [Path(assertions.__file__), watch] if invariants else []


class InvariantJudge:
    """Judges steps by some invariants. Each is called as its step arrives, while that is whole."""

    def __init__(self, invariants: Sequence[Invariant]) -> None:
        self.invariants, self._watch = invariants, InvariantWatch(invariants)

    def take_in(self, frame: Frame) -> None:
        """Call the invariants on a single environment's latest frame, and keep how they fared."""
        reply, episode = frame.event.reply, frame.event.episode
        assert episode is not None
        live = [each.name for each in self.invariants if "env" in each.wants]
        typed, breaches = Values(), dict[str, Breach | None]()
        match reply.pop("invariants", None):
            case {"error": dict(error)} if live:
                problem = WorkerError.from_reply(error).message
                raise BrokenInvariant(f"In the candidate's process, loading {live[0]} {problem}")
            case {"value": {"typed": dict(told), "breaches": dict(fared)}}:
                with suppress(LookupError, TypeError, ValueError):  # a submission may forge them
                    typed = {name: restore_types(value) for name, value in told.items()}
                breaches = {n: fared[n] and Breach(*fared[n]) for n in live if n in fared}
        values = self._values_of(frame, episode.instance, typed)
        before, episode.instance.latest_values = episode.instance.latest_values, values
        if frame.action is not None:
            frame.breaches = breaches | self._call_all(values, before)

    def check_lanes(self, batch: BatchTrace) -> Iterator[Finding]:
        """Call the invariants on each lane of a batch, and yield how they fared."""
        instance = batch.opened.trace.made[-1]
        for frames in batch.lanes:
            values = [self._values_of(frame, instance, {}) for frame in frames]
            for frame, now, before in zip(frames[1:], values[1:], values, strict=False):
                frame.breaches = {} if frame.action is None else self._call_all(now, before)
            for each in self.invariants:
                for finding in _findings(each, frames, lambda f: batch.place(f.event.step, f.lane)):
                    yield Finding(finding.count, finding.violation, rule=f"{INVARIANT}.{each.name}")

    def _values_of(self, frame: Frame, instance: Instance, typed: Values) -> Values:
        """What the invariants want of a frame, as near as can be to what the candidate gave."""
        values = {
            name: getattr(frame, name) for name in self._watch.wanted & {*OF_A_STEP, "action"}
        }
        for name in values.keys() & {"observation", "action"}:
            is_array = instance.space(f"{name}_space").get("type") in ARRAY_SPACES
            if is_array and isinstance(values[name], list):  # from a program, or from our script
                values[name] = np.array(values[name])
        values |= {name: typed[name] for name in typed.keys() & values.keys()}
        hidden = {"info": not frame.has_info, "observation": frame.observation is None}
        return {name: _own_copy(value) for name, value in values.items() if not hidden.get(name)}

    def _call_all(self, now: Values, before: Values) -> dict[str, Breach | None]:
        values = now | {name: before[part] for name, part in REMEMBERED.items() if part in before}
        callable_here = [each for each in self.invariants if values.keys() >= {*each.wants}]
        return {each.name: self._watch.call(each, values) for each in callable_here}


def _check(invariant: Invariant, trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        yield from _findings(invariant, episode.frames, lambda frame: None)


def _findings(
    invariant: Invariant, frames: Sequence[Frame], place: Callable[[Frame], Place | None]
) -> Iterator[Finding]:
    """A finding for each step that it was called on, as far as its first breach."""
    for before, frame in pairwise(frames):
        if invariant.name not in (breaches := frame.breaches or {}):
            continue
        if (breach := breaches[invariant.name]) is None:
            yield HELD
            continue
        violation = Violation(
            frame.event,
            breach.message,
            details=breach.details,
            place=place(frame),
            cause=breach.kind,
            compared=Compared(Output.of(frame), Output.of(before), invariant=invariant),
        )
        if breach.kind == "raised" and not invariant.secret:  # a submission may lack a key
            _blame_the_function(invariant, violation, before)
        yield Finding(1, violation)
        return


def _blame_the_function(invariant: Invariant, violation: Violation, before: Frame) -> NoReturn:
    lines = [f"The invariant {invariant.name} {violation.message}", *violation.details.splitlines()]
    lines.append(f"That was at {describe(violation).place}. Only a failed assert breaks a rule.")
    if before.action is None and "previous_info" in invariant.wants:
        lines.append("In an episode's first step, previous_info is the info that reset returned.")
    raise BrokenInvariant("\n  ".join(lines))


class LeftBehind:
    """Stands for an object that cannot leave the candidate's process. Any use of it is an error."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<{self._name}>"

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise TypeError(
            f"a {self._name} cannot leave the environment's process. Add env to the function's "
            "arguments, and it will run there."
        )

    __getattr__ = __getitem__ = __iter__ = __len__ = __bool__ = __eq__ = __ne__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__


def _own_copy(value: Any) -> Any:
    """A copy, so that an invariant cannot change what the other rules read."""
    if isinstance(value, Opaque):
        return LeftBehind(value.name)
    if isinstance(value, dict):
        return {key: _own_copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_own_copy, value))
    return value.copy() if isinstance(value, np.ndarray) else value

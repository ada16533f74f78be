"""Call a user's invariants, and say why one failed. The judge and the worker both run this file.

In the worker it is loaded with the probes, so it imports nothing from flightspec.
"""

import ast
import collections
import contextlib
import copy
import functools
import inspect
import linecache
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

if "__file__" in globals():
    from flightspec.conformance.core.candidates.worker.targets import import_file

OF_A_STEP = ("observation", "reward", "terminated", "truncated", "info")
REMEMBERED = {"previous_observation": "observation", "previous_info": "info"}
ARGUMENTS = (*OF_A_STEP, "action", *REMEMBERED, "env")
MOST_SHOWN, LONGEST_SHOWN = 8, 200
CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, bytes)}
Values = dict[str, Any]


class Invariant(NamedTuple):
    """A function that must hold after every step, as data that any process can load it from."""

    name: str
    statement: str
    wants: tuple[str, ...]
    """The names of its arguments."""
    file: str
    pickled: bytes = b""
    """The function itself, if importing its file would not give it."""
    secret: bool = False
    """Whether it is kept from the candidate's process."""

    def load(self) -> Callable[..., Any]:
        """The function. A file that is imported already is not run again."""
        if self.pickled:
            plain = inspect.unwrap(function := pickle.loads(self.pickled))
            plain.__code__ = plain.__code__.replace(co_filename=self.file)  # a pickle may lose it
            return function  # type: ignore[no-any-return]
        modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
        loaded = [members for members in modules if members.get("__file__") == self.file]
        members = loaded[-1] if loaded else vars(import_file(Path(self.file)))
        return members[self.name]  # type: ignore[no-any-return]


class Breach(NamedTuple):
    """How a call of an invariant went wrong."""

    kind: str
    """`asserted` or `returned` if it does not hold, and `raised` for a bug in the function."""
    message: str
    details: str


def call_invariant(
    invariant: Invariant, function: Callable[..., Any], values: Values, explain: bool = True
) -> Breach | None:
    """Call it on those of a step's `values` that it names. None if it holds."""
    given = {name: values[name] for name in invariant.wants}
    try:
        result = function(**given)
        if result is not None and np.asarray(result).dtype.kind not in "biuf":
            return Breach("raised", f"returned {_show(result)}, not True or False", "")
        if result is None or np.all(result):
            return None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        kind = "asserted" if _is_failure(error) else "raised"
        if explain and invariant.secret:  # its code, and the values in that, may be a solution's
            told = "it does not hold" if kind == "asserted" else f"it raised {type(error).__name__}"
            return Breach(kind, told, "\n".join(_show_values(given.items())))
        return _explain(error, invariant.file, given) if explain else Breach(kind, "", "")
    shown = _show_values(given.items()) if explain else []
    return Breach("returned", f"it returned {_show(result)}", "\n".join(shown))


def _is_failure(error: BaseException) -> bool:
    """Whether it comes from an `assert`, or from `pytest.fail` or `pytest.raises`."""
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"


def _explain(error: BaseException, file: str, given: Values) -> Breach:
    """Describe an exception by the innermost statement of the invariant's own file."""
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = next((f for f in frames[::-1] if f[0].f_code.co_filename == file), frames[-1])
    source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    statement = _statement_at(source, line)
    place, code = f"{_short_path(frame.f_code.co_filename)}, line {line}", _code(source, statement)
    shown = _show_values(_operands(source, statement, frame)) or _show_values(given.items())
    if not _is_failure(error):
        lines = [f"{place}: {code}", *shown]
        if isinstance(error, AttributeError) and hasattr(error.obj, "get_wrapper_attr"):
            lines.append("A wrapper hides your attributes. Read them from env.unwrapped.")
        return Breach("raised", f"raised {type(error).__name__}: {error}", "\n".join(lines))
    said = str(error).strip()[:2000]
    if isinstance(statement, ast.Assert) and frame is frames[-1][0]:
        code = f"assert {_code(source, statement.test)}"
        said = said.partition("\nassert ")[0] if statement.msg else ""  # pytest adds its own
    return Breach("asserted", code or "it failed", "\n".join(filter(None, [said, *shown, place])))


@functools.lru_cache(maxsize=64)
def _statement_at(source: str, line: int) -> ast.stmt | None:
    with contextlib.suppress(SyntaxError):
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
        around = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
        return around[-1] if around else None
    return None


def _code(source: str, node: ast.AST | None) -> str:
    text = (node and ast.get_source_segment(source, node)) or ""
    return " ".join(text.split())[:LONGEST_SHOWN]


def _operands(source: str, node: ast.AST | None, frame: FrameType) -> Iterator[tuple[str, Any]]:
    """Evaluate again the parts of a statement, outermost first, in the frame in which it failed."""
    is_named = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
    if isinstance(node, ast.expr) and (is_named or isinstance(node, ast.Call | ast.BinOp)):
        with contextlib.suppress(BaseException):  # it may be the very part that failed
            value = eval(ast.unparse(node), {**frame.f_globals, **frame.f_locals})
            is_answer = isinstance(value, bool | np.bool_) and not is_named
            if not (callable(value) or isinstance(value, type(sys) | BaseException) or is_answer):
                yield _code(source, node), value
            if is_named and not callable(value):
                return
    for part in (
        [node.test] if isinstance(node, ast.Assert) else ast.iter_child_nodes(node or ast.Pass())
    ):
        if not isinstance(part, ast.stmt):
            yield from _operands(source, part, frame)


def _show_values(values: Any) -> list[str]:
    return [f"{code} is {_show(value)}" for code, value in dict(values).items()][:MOST_SHOWN]


def _show(value: Any) -> str:
    text = " ".join((str if isinstance(value, np.number | np.bool_) else repr)(value).split())
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}..."


def _short_path(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def copy_of_value(value: Any) -> Any:
    """A deep copy that is quick for the usual values, and gives back what cannot be copied."""
    if type(value) in (int, float, bool, str, type(None)) or isinstance(value, np.generic):
        return value
    if type(value) is np.ndarray:
        return value.copy()
    if type(value) is dict:
        return {key: copy_of_value(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copy_of_value, value))
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def with_types(value: Any, depth: int = 0) -> Any:
    """Spell out the types that JSON would lose. A value that has none of them is returned as is."""
    if isinstance(value, Enum):
        plain = value.value if isinstance(value, int | str) else value
        return {"$enum": [type(value).__module__, type(value).__qualname__, value.name, plain]}
    if isinstance(value, np.number | np.bool_):
        return {"$scalar": np.array(value)}
    if depth > 16 or not isinstance(value, Mapping | list | tuple | set | frozenset | bytes):
        return value
    is_dict = isinstance(value, Mapping)
    items = [*value, *value.values()] if isinstance(value, Mapping) else list(value)
    typed = [with_types(item, depth + 1) for item in items]
    is_json = all(type(key) is str for key in value) if is_dict else type(value) is list
    if is_json and all(new is old for new, old in zip(typed, items, strict=True)):
        return value
    kind = next((name for name, kind in CONTAINERS.items() if isinstance(value, kind)), "dict")
    return {"$container": [kind, getattr(value, "_fields", ()), typed]}


def restore_types(value: Any) -> Any:
    """Undo `with_types`. An enum's class is never imported, and serves only if it is loaded."""
    match value:
        case {"$scalar": np.ndarray() as array}:
            return array[()]
        case {"$enum": [str(module), str(kind), str(name), plain]}:
            found = getattr(sys.modules.get(module), "__dict__", {}).get(kind)
            return found.__members__.get(name, plain) if isinstance(found, type(Enum)) else plain
        case {"$container": [str(kind), list(fields), list(typed)]}:
            items = list(map(restore_types, typed))
            if kind == "dict":
                return dict(zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True))
            return _named_tuple(*fields)(*items) if fields else CONTAINERS[kind](items)
    return value


@functools.lru_cache(maxsize=64)
def _named_tuple(*fields: str) -> Any:
    return collections.namedtuple("tuple", fields, rename=True)


class InvariantWatch:
    """Follows one environment's calls, for the invariants that run beside it."""

    def __init__(self, invariants: Sequence[Invariant], env: Any = None) -> None:
        is_live = env is not None and "python" not in getattr(type(env), "flightspec_lacks", ())
        self.env, self.before = env, Values()
        self.invariants = [each for each in invariants if is_live or "env" not in each.wants]
        self.wanted = {REMEMBERED.get(name, name) for each in invariants for name in each.wants}
        self._functions: dict[str, Callable[..., Any]] = {}

    def call(self, invariant: Invariant, values: Values, explain: bool = True) -> Breach | None:
        if invariant.name not in self._functions:
            self._functions[invariant.name] = invariant.load()
        return call_invariant(invariant, self._functions[invariant.name], values, explain)

    def follow(self, returned: Any, action: Any) -> Values | None:
        """Take in what a reset or step returned. Gives a step's values, unless it is misshapen."""
        names = OF_A_STEP if action is not None else ("observation", "info")
        fits = isinstance(returned, tuple | list) and len(returned) == len(names)
        now = dict(zip(names, returned, strict=True), action=action) if fits else {}
        before = self.before
        self.before = {name: copy_of_value(now[name]) for name in self.wanted & now.keys()}
        if not fits or action is None or not before.keys() >= self.wanted & {"observation", "info"}:
            return None
        earlier = {name: before.get(source) for name, source in REMEMBERED.items()}
        return {**self.before, **earlier, "env": self.env}

    def report(self, returned: Any, action: Any) -> dict[str, Any]:
        """For the judge: the values whose types JSON loses, and how those that name `env` fared."""
        values = self.follow(returned, action)
        typed = {name: with_types(value) for name, value in self.before.items()}
        live = [each for each in self.invariants if values and "env" in each.wants]
        return {
            "typed": {name: new for name, new in typed.items() if new is not self.before[name]},
            "breaches": {each.name: self.call(each, values or {}) for each in live},
        }

    def screen(self, target: Any, cast: Callable[[Any], Any]) -> dict[str, tuple[int, list[Any]]]:
        """Try the invariants on each step that the explorer takes on `target`, and judge nothing.

        Returns a dict that will hold, for each that goes wrong, the shortest episode that shows it.
        """
        reset, step, resumed = target.reset, target.step, target.resumed
        screened = [each for each in self.invariants if not each.secret and self._loads(each)]
        ways: dict[str, tuple[int, list[Any]]] = {}
        way: list[Any] = []

        def watched_reset(seed: int | None) -> Any:
            way[:] = seed, []
            self.follow(returned := reset(seed), None)
            return returned

        def watched_resumed(seed: int, actions: list[Any]) -> None:
            way[:], self.before = (seed, actions.copy()), {}
            resumed(seed, actions)

        def watched_step(action: Any) -> Any:
            returned, (seed, actions) = step(action), way
            actions.append(action)
            values = self.follow(returned, cast(action) if "action" in self.wanted else action)
            for each in screened:
                if values and seed is not None and (breach := self.call(each, values, False)):
                    known = ways.get(key := f"{each.name} {breach.kind}")
                    if known is None or len(actions) < len(known[1]):
                        ways[key] = seed, actions.copy()
            return returned

        if screened:
            target.reset, target.step, target.resumed = watched_reset, watched_step, watched_resumed
        return ways

    def _loads(self, invariant: Invariant) -> bool:
        with contextlib.suppress(Exception):  # the judge may have what this process lacks
            self._functions[invariant.name] = invariant.load()
        return invariant.name in self._functions

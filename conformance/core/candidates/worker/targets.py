"""Import the class, factory or Gymnasium id that a user has named."""

import functools
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .messages import Message


def find_target(named: Message) -> Any:
    """Import the class, factory or Gymnasium id whose name the client has parsed."""
    target, where, name = named["text"], named["module"], named["attribute"]
    if not where and named["registered"]:
        return find_registered(name, "gymnasium")
    if not where or name == "py":
        raise ImportError(f"{target!r} names no class. Write pkg.Class or path/file.py:Class.")
    module = import_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    if factory := find_in_gymnax(name, where):
        return factory
    if named["registered"]:
        return find_registered(name, where)
    if not hasattr(module, name.partition(".")[0]):
        if name in getattr(sys.modules.get("gymnasium"), "registry", ()):  # an id with no version
            return find_registered(name, where)
        classes = [key for key, value in vars(module).items() if is_own_class(value)]
        raise ImportError(f"{where} has no {name!r}. Its classes: {', '.join(classes) or 'none'}.")
    found = functools.reduce(getattr, name.split("."), module)
    if not callable(found):
        raise ImportError(f"{target} is a {type(found).__name__}, not a class or a function.")
    return found


def is_own_class(value: Any) -> bool:
    return inspect.isclass(value) and value.__module__.split(".")[0] not in sys.stdlib_module_names


def find_registered(name: str, where: str) -> Any:
    """A factory for a registered id. If our own reference holds the id, that is refused."""
    gymnasium = importlib.import_module("gymnasium")
    spec = gymnasium.spec(name)
    if str(spec.entry_point).startswith("flightspec.") and where.split(".")[0] != "flightspec":
        raise ImportError(
            f"{name} leads to flightspec's own reference, and not to a class of {where}. "
            "Register yours even if the id is taken, or name the class."
        )
    if spec.entry_point is None:
        return functools.partial(gymnasium.make_vec, spec)
    return functools.partial(gymnasium.make, spec, disable_env_checker=True)


def find_in_gymnax(name: str, where: str) -> Any:
    """A factory for an id in gymnax's registry. Gymnasium's comes first, unless gymnax is named."""
    gymnax, is_named = sys.modules.get("gymnax"), where.partition(".")[0] == "gymnax"
    if gymnax is None or name.partition(".")[0].isidentifier():
        return None
    if name not in gymnax.registered_envs:
        if is_named:
            raise ImportError(f"gymnax has no {name}. It has {', '.join(gymnax.registered_envs)}.")
    elif is_named or name not in getattr(sys.modules.get("gymnasium"), "registry", ()):
        return functools.update_wrapper(functools.partial(gymnax.make, name), gymnax.make)
    return None


def import_file(file: str | Path) -> ModuleType:
    """Import a file as its author would: within its package, if it has one."""
    if not (path := Path(file)).is_file():
        raise ImportError(f"There is no file {path}.")
    root, parts = path.resolve().parent, [path.stem]
    sys.path.insert(0, str(root))
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    if len(parts) > 1:
        sys.path[0:1] = [str(root), sys.path[0]]
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    name = f"{path.stem}_candidate" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def declared_lacks(target: Any) -> list[str]:
    lacks = list(getattr(target, "flightspec_lacks", ()))
    if inspect.isfunction(target) and not inspect.signature(target).parameters:
        lacks.append("arguments")
    return lacks

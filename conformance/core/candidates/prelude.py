"""Runs in a confined worker before the candidate loads. It imports nothing from flightspec."""

import contextlib
import ctypes
import errno
import inspect
import os
import site
import socket
import struct
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import NoReturn

MAX_FILE_BYTES = 2**30
MAX_THREADS = 2048
# For each processor: its number in a filter, the calls `seccomp` and `socket`, and `shmget` and
# `mount`, which would give memory that nobody measures.
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 317, 41, (29, 165)),
    "aarch64": (0xC00000B7, 277, 198, (194, 40)),
}
IO_URING_SETUP, FSOPEN = 425, 430  # other ways to a socket and a mount, on both processors
FIRST_X32_CALL = 2**30
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
CALL, PROCESSOR, FIRST_ARGUMENT = 0, 4, 16  # offsets in `struct seccomp_data`
ALLOW, REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, ALL_THREADS = 38, 1, 1


class OnlyOwnCopy:
    """An import finder for which some modules exist only among the candidate's own files."""

    def __init__(self, home: str, hidden: Sequence[str]) -> None:
        self.home, self.hidden = home, hidden

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        hidden = _package_among(self.hidden, name)
        if hidden is None:
            return None
        own = [folder for folder in path or sys.path if Path(folder).is_relative_to(self.home)]
        if found := PathFinder.find_spec(name, own):
            return found
        raise ModuleNotFoundError(f"{hidden} is hidden from submissions")


class StandIn(ModuleType):
    """A module that is not installed, or anything taken from it.

    Code may name it, and outside functions may call and subclass it, as a notebook's set-up does.
    Any other use raises the error that the import would have.
    """

    def __init__(self, missing: str) -> None:
        super().__init__(missing)
        self.__missing, self.__path__, self.__all__ = missing, [], list[str]()

    def __getattr__(self, name: str) -> "StandIn":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: object, **kwargs: object) -> "StandIn":
        if sys._getframe(1).f_code.co_flags & inspect.CO_OPTIMIZED:  # in a function
            self.__refuse()
        return self

    __getitem__ = __setitem__ = __or__ = __ror__ = __call__

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (type("StandIn", (), {"__new__": self.__refuse}),)

    def __refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise ModuleNotFoundError(f"No module named {self.__missing!r}", name=self.__missing)

    __bool__ = __iter__ = __len__ = __index__ = __neg__ = __lt__ = __gt__ = __enter__ = __refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __exit__ = __refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __refuse


class StandIns(Loader):
    """An import finder that gives a `StandIn` for some modules, and for everything in them."""

    def __init__(self, missing: Sequence[str]) -> None:
        self.missing = missing

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        missing = _package_among(self.missing, name)
        return ModuleSpec(name, self, origin=missing) if missing else None

    def create_module(self, spec: ModuleSpec) -> StandIn:
        return StandIn(str(spec.origin))

    def exec_module(self, module: ModuleType) -> None:
        pass


def _package_among(names: Sequence[str], module: str) -> str | None:
    return next((name for name in names if f"{module}.".startswith(f"{name}.")), None)


def confine(
    home: str, memory: int, hidden: Sequence[str], sandboxed: bool, user: tuple[int, int] | None
) -> None:
    """Hide modules from this process, cap what it may take, and give up its rights."""
    for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        site.addsitedir(folder)  # the user's own packages may have .pth files
    sys.meta_path.insert(0, OnlyOwnCopy(home, hidden))
    if sys.platform != "win32":
        set_caps(memory)
        if user:
            os.setgroups([])
            os.setgid(user[1])
            os.setuid(user[0])
            os.chdir(Path.cwd())  # root entered it, perhaps by a link to where the user may not go
        if sys.platform == "linux" and (sandboxed or user):
            filter_system_calls(refuse_network=not sandboxed)


def set_caps(memory: int) -> None:
    """Stop a sudden, huge request. The judge measures what is really in use, so these are loose."""
    import resource

    caps = {resource.RLIMIT_DATA: 2 * memory + 2**31, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
    with contextlib.suppress(OSError):  # Linux counts the user's other threads against this one
        running = int(Path("/proc/loadavg").read_bytes().split()[3].partition(b"/")[2])
        caps[resource.RLIMIT_NPROC] = running + MAX_THREADS
    for kind, cap in caps.items():
        with contextlib.suppress(ValueError):  # the system's own cap is lower already
            resource.setrlimit(kind, (cap, cap))


def filter_system_calls(refuse_network: bool) -> None:
    """Install a seccomp filter, where the system has them. It needs no privilege."""
    if os.uname().machine not in SYSTEM_CALLS or sys.maxsize < 2**32:
        return
    processor, seccomp, open_socket, refused = SYSTEM_CALLS[os.uname().machine]
    # An instruction is an operation, how many to skip if true and if false, and a value.
    refuse = (RETURN, 0, 0, REFUSE)
    program = [(LOAD, 0, 0, PROCESSOR), (IF_EQUAL, 1, 0, processor), refuse]
    program += [(LOAD, 0, 0, CALL), (IF_AT_LEAST, 0, 1, FIRST_X32_CALL), refuse]
    for call in (*refused, IO_URING_SETUP, FSOPEN):
        program += [(IF_EQUAL, 0, 1, call), refuse]
    if refuse_network:
        program += [(IF_EQUAL, 0, 3, open_socket), (LOAD, 0, 0, FIRST_ARGUMENT)]
        program += [(IF_EQUAL, 1, 0, socket.AF_UNIX), refuse]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    libc.prctl(*map(ctypes.c_ulong, (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    libc.syscall(*map(ctypes.c_long, (seccomp, SET_MODE_FILTER, ALL_THREADS)), header)

"""Measure the memory, files and processes that confined code is using."""

import ctypes
import os
import re
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

BLOCK_BYTES = 512
FileSizes = dict[tuple[int, int], int]
"""The bytes that each file takes, by its device and inode."""


class SandboxUsage(NamedTuple):
    """What a sandbox holds in its own /tmp and /dev/shm, which are memory, and what runs in it."""

    file_bytes: int = 0
    files: int = 0
    processes: int = 0
    devices: frozenset[int] = frozenset()


def sandbox_usage(pid: int) -> SandboxUsage:
    """Measure the sandbox of the process `pid`. It is quick, however much the sandbox holds."""
    root = Path(f"/proc/{pid}/root")
    try:
        folders = [root / name for name in ("tmp", "dev")]
        systems = {folder.stat().st_dev: os.statvfs(folder) for folder in folders}
        processes = sum(entry.name.isdigit() for entry in (root / "proc").iterdir())
    except OSError:  # it has ended
        return SandboxUsage()
    return SandboxUsage(
        sum((system.f_blocks - system.f_bfree) * system.f_frsize for system in systems.values()),
        sum(system.f_files - system.f_ffree for system in systems.values()),
        processes,
        frozenset(systems),
    )


def files_under(folders: Iterable[Path], owner: int | None = None) -> FileSizes:
    """Measure the files and folders under `folders`, or only those that the user `owner` has.

    Raises `OSError` for a folder that cannot be listed, since it could hide any amount.
    """
    sizes, waiting = {}, list(map(str, folders))
    while waiting:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    facts = os.lstat(entry)
                    if owner in (None, facts.st_uid):
                        sizes[facts.st_dev, facts.st_ino] = _bytes_taken(facts)
                        if stat.S_ISDIR(facts.st_mode):
                            waiting.append(entry.path)
    return sizes


def nameless_files(family: Sequence[psutil.Process]) -> FileSizes:
    """Measure the files that processes hold open and no folder lists. Only Linux shows them."""
    sizes = {}
    for process in family:
        with suppress(OSError):
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    facts = link.stat()
                    if stat.S_ISREG(facts.st_mode) and facts.st_nlink == 0:
                        sizes[facts.st_dev, facts.st_ino] = _bytes_taken(facts)
    return sizes


def _bytes_taken(facts: os.stat_result) -> int:
    return facts.st_blocks * BLOCK_BYTES if hasattr(facts, "st_blocks") else facts.st_size


@cache
def memory_devices() -> frozenset[int]:
    """Find the devices whose files are held in memory, as /tmp's are on many systems."""
    devices = set()
    for mount in psutil.disk_partitions(all=True):
        if mount.fstype in ("tmpfs", "ramfs", "devtmpfs"):
            with suppress(OSError):
                devices.add(Path(mount.mountpoint).stat().st_dev)
    if sys.platform == "linux":  # by the C library, since conda's Python lacks `os.memfd_create`
        with suppress(AttributeError, OSError, ValueError):
            sample = ctypes.CDLL(None).memfd_create(b"sample", 0)
            with os.fdopen(sample):
                devices.add(os.fstat(sample).st_dev)
    return frozenset(devices)


def uses_more_memory(limit: int, family: Sequence[psutil.Process], file_bytes: int) -> bool:
    """Tell whether processes, with `file_bytes` of files in memory, take more than `limit` bytes.

    A page counts once, whether processes share it or one of them maps it from such a file.
    """
    # The sum of resident sizes is quick to take, and only ever too high.
    if sum(map(_resident_bytes, family)) + file_bytes <= limit:
        return False
    sizes = [_own_and_shared_bytes(process) for process in family]
    held = sum(own for own, _ in sizes) + max((shared for _, shared in sizes), default=0)
    return held + max(0, file_bytes - sum(map(_mapped_bytes, family))) > limit


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _own_and_shared_bytes(process: psutil.Process) -> tuple[int, int]:
    """Linux divides each shared page among its users, so there all of it is a process's own."""
    try:
        memory = process.memory_full_info()
    except psutil.Error:
        return _resident_bytes(process), 0
    share = getattr(memory, "pss", None)
    return (memory.uss, memory.rss - memory.uss) if share is None else (share, 0)


def _mapped_bytes(process: psutil.Process) -> int:
    """Measure a process's share of the files in memory that it has mapped."""
    with suppress(OSError):
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_bytes()
        if found := re.search(rb"Pss_Shmem: +(\d+) kB", rollup):
            return int(found[1]) * 2**10
    return 0

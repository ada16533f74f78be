"""The bubblewrap command line: no network, and no files but the system's, Python's and its own."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/sys/devices/system/cpu"),
)
ISOLATION = (
    *("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"),
    *("--die-with-parent", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)
# Root inside a user namespace has no other user to become.
TO_CHANGE_USER = ("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
APPARMOR_SIGNS = ("RTM_NEWADDR", "setting up uid map")
APPARMOR_REMEDY = (
    "AppArmor stops it, as on Ubuntu 24.04, until its profile is loaded: "
    "sudo apt install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


def bubblewrap() -> str | None:
    return shutil.which("bwrap")


def with_remedy(complaint: str) -> str:
    """What bubblewrap printed, followed by the remedy if there is a known one."""
    known = any(sign in complaint for sign in APPARMOR_SIGNS)
    return f"{complaint.rstrip('.')}. {APPARMOR_REMEDY}" if known else complaint


def sandbox_argv(
    writable: Path, shown: Iterable[Path], hidden: Iterable[Path], changes_user: bool
) -> list[str]:
    """What goes in front of a command. A hidden path stays so even inside a shown one."""
    visibility = dict.fromkeys((path.resolve() for path in hidden), False)
    visibility |= dict.fromkeys([*map(Path, SYSTEM), *_python_files(), *shown], True)
    return [
        bubblewrap() or "bwrap",
        *ISOLATION,
        *(TO_CHANGE_USER if changes_user else ["--unshare-user-try"]),
        *_mounts(visibility),
        *_bind("--bind", writable),
        *("--remount-ro", "/", "--"),
    ]


def library_folders() -> list[Path]:
    """Where this Python finds installed packages."""
    return [Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]


def _python_files() -> Iterator[Path]:
    """Only parts of each prefix, since a virtual environment may be a project's own folder."""
    link = Path(sys.executable)
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    for prefix in prefixes:
        yield from (prefix / part for part in ("bin", "lib", "lib64", "pyvenv.cfg"))
    while link.is_symlink():
        link = link.parent / link.readlink()
        if ".." not in link.parts:
            yield link
    yield from library_folders()


def _mounts(visibility: dict[Path, bool]) -> Iterator[str]:
    """Outermost first, and only where a path differs from the one around it."""
    for path in sorted(visibility):
        around = next((visibility[p] for p in path.parents if p in visibility), False)
        if visibility[path] == around or not path.exists():
            continue
        if visibility[path]:
            yield from _bind("--ro-bind", path)
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
        else:
            yield from ("--ro-bind", "/dev/null", str(path))


def _bind(how: str, path: Path) -> tuple[str, ...]:
    """Left to itself, bubblewrap makes the folders above for root alone."""
    return "--dir", str(path.parent), how, str(path), str(path)

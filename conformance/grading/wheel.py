"""This package as a wheel, made from the installed files, so that it needs no clone or network."""

import base64
import hashlib
import importlib.metadata

from flightspec.conformance.core.archives import zip_files
from flightspec.conformance.core.candidates.confined import OUR_FOLDERS

WHEEL = b"Wheel-Version: 1.0\nGenerator: flightspec\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel() -> tuple[str, bytes]:
    """Its file name and its bytes."""
    distribution = importlib.metadata.distribution("flightspec")
    files = {
        f"flightspec/{path.relative_to(folder.parent).as_posix()}": path.read_bytes()
        for folder in OUR_FOLDERS
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    metadata = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO")
    entry_points = distribution.read_text("entry_points.txt")
    return pack_wheel(distribution.version, files, metadata or "", entry_points or "")


def pack_wheel(
    version: str, files: dict[str, bytes], metadata: str, entry_points: str
) -> tuple[str, bytes]:
    """The file name and the bytes of a wheel of flightspec that holds these `files`."""
    name = f"flightspec-{version}"
    about = {"METADATA": metadata, "entry_points.txt": entry_points}
    files = files | {f"{name}.dist-info/{file}": text.encode() for file, text in about.items()}
    files[f"{name}.dist-info/WHEEL"] = WHEEL
    record = f"{name}.dist-info/RECORD"
    files[record] = "".join([*map(_record_line, files, files.values()), f"{record},,\n"]).encode()
    return f"{name}-py3-none-any.whl", zip_files(files)


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"

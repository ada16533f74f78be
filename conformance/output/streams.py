"""Keep a command going when its output cannot be written, so that its files still are."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class GuardedStream:
    """A text stream that keeps its first error, and from then on discards what it is given."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()  # Python gives None for one that was never open
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._guard():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._guard():
            self._stream.flush()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            # Otherwise Python's own last flush fails too, with a message and an exit code of 120.
            with suppress(OSError), io.FileIO(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_streams() -> Iterator[GuardedStream]:
    """Guard stdout and stderr, whoever writes to them. Yields stdout."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every name
        sys.stdout.reconfigure(errors="backslashreplace")
    out: Any = GuardedStream(sys.stdout)
    err: Any = GuardedStream(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield out

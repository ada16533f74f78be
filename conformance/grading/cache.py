"""Results saved as they arrive, so that the same command resumes."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from flightspec.conformance.grading.results import Result
from flightspec.conformance.grading.workspace import GradedSubmission
from flightspec.spec.support.files import write_file

VERSION = 1
OUR_FOLDERS = ("feedback", "records", "saved", "scripts", "upload")


class ResultCache:
    """One file a submission in `OUT/saved`, which lists the other files that belong to it."""

    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / "saved"

    def load(self, stem: str, key: str) -> Result | None:
        """The saved result, if it was reached on the same terms and is still whole."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            saved = json.loads((self.folder / f"{stem}.json").read_bytes())
            whole = all((self.out / name).is_file() for name in saved["files"])
            if (saved["version"], saved["key"]) == (VERSION, key) and whole:
                return Result.from_json(saved["result"])
        return None

    def save(self, stem: str, key: str | None, outcome: GradedSubmission) -> None:
        """Without a key, the result is never loaded again."""
        self.forget(stem)
        for name, data in outcome.files.items():
            write_file(self.out / name, data)
        saved = {"version": VERSION, "key": key, "files": list(outcome.files)}
        text = json.dumps(saved | {"result": asdict(outcome.result)})
        write_file(self.folder / f"{stem}.json", text)

    def forget(self, stem: str) -> None:
        """Remove all that we wrote for one submission."""
        path = self.folder / f"{stem}.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            names = json.loads(path.read_bytes())["files"]
            path.unlink()
            for name in (*names, f"feedback/{stem}.txt", f"feedback/{stem}.html"):
                if Path(name).parts[0] in OUR_FOLDERS and ".." not in Path(name).parts:
                    (self.out / name).unlink(missing_ok=True)

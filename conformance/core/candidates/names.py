"""The one parser of names of code, such as `pkg.Class`, `file.py:Class` or `module:GymId-v0`."""

import re
from typing import NamedTuple


class CodeName(NamedTuple):
    module: str
    """A dotted module or the path of a `.py` file. Empty if the name has no such part."""
    attribute: str

    @property
    def package(self) -> str:
        """The top-level package, or a file's path without its ending."""
        return self.module.partition(".")[0]

    @property
    def is_gymnasium_id(self) -> bool:
        return bool(re.search(r"-v\d+$", self.attribute))


def parse_code_name(text: str) -> CodeName:
    """Split a name at its last colon or, if it has none, at its last dot. An id may stand alone."""
    if ":" not in text and CodeName("", text).is_gymnasium_id:
        return CodeName("", text)
    module, _, attribute = text.rpartition(":" if ":" in text else ".")
    return CodeName(module, attribute)

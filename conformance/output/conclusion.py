"""The line with which a command ends: pass or fail, of what, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

from flightspec.conformance.output.terminal import escape_control_chars, say

WORDS = {True: "PASS", False: "FAIL", None: "DONE"}
STYLES = {True: "bold green", False: "bold red", None: "bold"}


@dataclass(frozen=True)
class Conclusion:
    """What a command found, in the words that the terminal, the page and pytest share."""

    passed: bool | None
    """None if the command measured something, and had no bar to hold it to."""
    finding: str
    """A sentence that says what was judged, and how it fared."""
    caveats: Sequence[str] = ()
    """Sentences that say what weakens a pass, or what else bears on the finding."""
    next_step: str = ""

    @property
    def word(self) -> str:
        return WORDS[self.passed]

    @property
    def sentences(self) -> list[str]:
        """All that follows the word. None has a line break, behind which a name could pose."""
        said = filter(None, [self.finding, *self.caveats, self.next_step])
        return [escape_control_chars(" ".join(each.splitlines())) for each in said]

    def __str__(self) -> str:
        return " ".join([f"{self.word}:", *self.sentences])


def conclude(conclusion: Conclusion) -> int:
    """Print a command's last line, apart from what came before, and return its exit code."""
    say(f"\n{conclusion}", STYLES[conclusion.passed])
    return int(conclusion.passed is False)

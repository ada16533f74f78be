"""What to play on one batch, and its form in a script."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import Get, Make, Script
from flightspec.spec import InputError, schema
from flightspec.spec.support.validation import schema_problem

PROBE = "vector_trial"


class TrialMove(NamedTuple):
    """A step with an action for each lane, or a reset with a flag for each."""

    kind: str
    values: list[Any]


@dataclass(frozen=True)
class Trial:
    """A batch, its first reset and the moves after it."""

    config: Config
    num_envs: int
    mode: str
    seed: int | list[int]
    idle: Any
    """The action that stands in where a check changes one, or a failure needs none."""
    moves: tuple[TrialMove, ...] = ()
    options: Config | None = None
    """For the first reset. They give every lane the same start, whatever its seed."""

    def seed_of(self, lane: int) -> int:
        return self.seed[lane] if isinstance(self.seed, list) else self.seed + lane

    def with_lanes(self, lanes: Sequence[int]) -> "Trial":
        """A smaller batch, with these lanes' moves and, as far as it can, their seeds."""
        seeds = [self.seed_of(lane) for lane in lanes]
        moves = (TrialMove(kind, [values[lane] for lane in lanes]) for kind, values in self.moves)
        return replace(
            self,
            num_envs=len(lanes),
            seed=seeds if isinstance(self.seed, list) else seeds[0],
            moves=tuple(moves),
        )

    def until(self, moves: int) -> "Trial":
        return replace(self, moves=self.moves[:moves])

    def to_script(self) -> Script:
        fields = {name: getattr(self, name) for name in ("num_envs", "mode", "seed", "idle")}
        fields |= {"options": self.options} if self.options else {}
        fields["moves"] = [{kind: values} for kind, values in self.moves]
        return [Make("envs", self.config), Get("envs", PROBE, [fields])]


def is_trial(script: Script) -> bool:
    return any(isinstance(call, Get) and call.probe == PROBE for call in script)


def read_trial(script: Script) -> Trial:
    """Raises `InputError` if the script is not as `Trial.to_script` writes one."""
    match script:
        case [Make(kwargs=config), Get(args=[fields])]:
            problem = schema_problem(fields, schema("vector-trial"))
        case _:
            raise InputError(f"A script of a batch has one `make`, and then one `{PROBE}`.")
    if problem:
        raise InputError(f"The script's `{PROBE}` has a mistake: {problem}.")
    moves = tuple(TrialMove(*entry) for move in fields["moves"] for entry in move.items())
    seed, count = fields["seed"], int(fields["num_envs"])
    seed = [int(one) for one in seed] if isinstance(seed, list) else int(seed)
    rows = [move.values for move in moves] + ([seed] if isinstance(seed, list) else [])
    if any(len(row) != count for row in rows):
        raise InputError(
            f"The script's seeds and moves must each have {count} entries, one a lane."
        )
    return Trial(config, count, fields["mode"], seed, fields["idle"], moves, fields.get("options"))

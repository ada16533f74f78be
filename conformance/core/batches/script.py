"""What to play on one batch, and its form in a saved script."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import Get, Make, Script
from flightspec.spec import InputError, schema
from flightspec.spec.support.validation import schema_problem

PROBE = "vector_trial"


class Move(NamedTuple):
    """A step with an action for each lane, or a reset with a flag for each."""

    kind: str
    values: list[Any]


@dataclass(frozen=True)
class BatchScript:
    """A batch, its first reset and the moves after it."""

    config: Config
    num_envs: int
    mode: str
    seed: int | list[int]
    idle: Any
    """The action that stands in where a check changes one, or a failure needs none."""
    moves: tuple[Move, ...] = ()
    options: Config | None = None
    """The options of the first reset. They give every lane the same start, whatever its seed."""

    def seed_of(self, lane: int) -> int:
        return self.seed[lane] if isinstance(self.seed, list) else self.seed + lane

    def with_lanes(self, lanes: Sequence[int]) -> "BatchScript":
        """A smaller batch, with these lanes' moves and, as far as it can, their seeds."""
        seeds = [self.seed_of(lane) for lane in lanes]
        moves = (Move(kind, [values[lane] for lane in lanes]) for kind, values in self.moves)
        return replace(
            self,
            num_envs=len(lanes),
            seed=seeds if isinstance(self.seed, list) else seeds[0],
            moves=tuple(moves),
        )

    def with_values(self, changes: dict[tuple[int, int], Any]) -> "BatchScript":
        """The same script with other actions or flags, each by its move's index and its lane."""
        moves = [Move(kind, list(values)) for kind, values in self.moves]
        for (index, lane), value in changes.items():
            moves[index].values[lane] = value
        return replace(self, moves=tuple(moves))

    def busy(self, lanes: Sequence[int]) -> list[tuple[tuple[int, int], Any]]:
        """Where these lanes act or are reset, each with the value that would leave it alone."""
        plain = {"step": self.idle, "reset": False}
        return [
            ((index, lane), plain[move.kind])
            for lane in lanes
            for index, move in enumerate(self.moves)
            if move.values[lane] != plain[move.kind]
        ]

    def until(self, moves: int) -> "BatchScript":
        return replace(self, moves=self.moves[:moves])

    def to_script(self) -> Script:
        fields = {name: getattr(self, name) for name in ("num_envs", "mode", "seed", "idle")}
        if self.options:
            fields["options"] = self.options
        fields["moves"] = [{kind: values} for kind, values in self.moves]
        return [Make("envs", self.config), Get("envs", PROBE, [fields])]

    @classmethod
    def of(cls, script: Script) -> "BatchScript":
        """Read a script that `to_script` wrote, or that `validate_batch_script` has passed."""
        make, get = script
        assert isinstance(make, Make)
        assert isinstance(get, Get)
        [fields] = get.args
        moves = tuple(Move(*entry) for move in fields["moves"] for entry in move.items())
        seed, count = fields["seed"], int(fields["num_envs"])
        seed = [int(one) for one in seed] if isinstance(seed, list) else int(seed)
        options = fields.get("options")
        return cls(make.kwargs, count, fields["mode"], seed, fields["idle"], moves, options)


def is_batch_script(script: Script) -> bool:
    return any(isinstance(call, Get) and call.probe == PROBE for call in script)


def validate_batch_script(script: Script) -> None:
    """Raise `InputError` unless the script is as `BatchScript.to_script` writes one."""
    match script:
        case [Make(), Get(args=[fields])]:
            if problem := schema_problem(fields, schema("vector-trial")):
                raise InputError(f"The script's `{PROBE}` has a mistake: {problem}.")
        case _:
            raise InputError(f"A script of a batch has one `make`, and then one `{PROBE}`.")
    batch = BatchScript.of(script)
    rows = [move.values for move in batch.moves]
    if isinstance(batch.seed, list):
        rows.append(batch.seed)
    if any(len(row) != batch.num_envs for row in rows):
        each = f"{batch.num_envs} entries, one a lane"
        raise InputError(f"The script's seeds and moves must each have {each}.")

"""The spec's numbers, tables and formulas, under the names that the engine uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from flightspec.spec import load
from flightspec.spec.formulas import compile_formulas

SPEC = load("flight4d")
FORMULA = {name: formula.on_numbers for name, formula in SPEC.formulas.items()}
DEFAULT = SPEC.defaults

DT: int = SPEC.constants["DT"]
DALT: int = SPEC.constants["DALT"]
N_ALTS: int = SPEC.constants["N_ALTS"]
ALT_MIN: int = SPEC.constants["ALT_MIN"]
ALT_MAX: int = FORMULA["top_level"]()
ALT_MIN_SEP: int = SPEC.constants["ALT_MIN_SEP"]
DVEL: int = SPEC.constants["DVEL"]
VEL_MIN: int = SPEC.constants["vel_min"]
VEL_MAX: int = SPEC.constants["vel_max"]
AIRSPACE: int = SPEC.constants["AIRSPACE"]
D_SEP: float = SPEC.constants["D_SEP"]
COLLISION_RADIUS: float = SPEC.constants["COLLISION_RADIUS"]
FULL_TURN: int = SPEC.constants["FULL_TURN"]

SCENARIO_SEEDS: int = SPEC.constants["SCENARIO_SEEDS"]
HOTSPOT_SHARE: float = SPEC.constants["HOTSPOT_SHARE"]
BACKGROUND_SHARE: float = SPEC.constants["BACKGROUND_SHARE"]
JITTER_SHARE: float = SPEC.constants["JITTER_SHARE"]
BACKGROUND_DELAYS: int = SPEC.constants["BACKGROUND_DELAYS"]
MAX_SHIFT: int = SPEC.constants["MAX_SHIFT"]

PARALLEL: float = SPEC.constants["PARALLEL"]
FORMATION: float = SPEC.constants["FORMATION"]
SLOT_SLACK: float = SPEC.constants["SLOT_SLACK"]

ALTITUDES = tuple(range(ALT_MIN, ALT_MAX + 1, DALT))
SPEEDS = tuple(range(VEL_MIN, VEL_MAX + 1, DVEL))


def formula_taking(name: str, constant: str) -> Callable[..., Any]:
    """A formula with one of its constants as a last argument, for an instance to give its own."""
    entry = SPEC.file("formulas.toml")[name]
    entry = entry | {"arguments": [*entry["arguments"], constant]}
    return compile_formulas({name: entry}, SPEC.constants)[name].on_numbers


@dataclass(frozen=True, slots=True)
class Clearance:
    """One row of the clearance table. `change` counts levels, or a pulse's speed increments."""

    name: str
    kind: Literal["level", "hold", "pulse", "resume"]
    change: int
    meaning: str


CLEARANCES = tuple(Clearance(**row) for row in SPEC.file("clearances.toml")["clearance"])
CLEARANCE_NAMES = tuple(clearance.name for clearance in CLEARANCES)
N_CLEARANCES = len(CLEARANCES)
FL_DEC = CLEARANCE_NAMES.index("FL_DEC")
FL_INC = CLEARANCE_NAMES.index("FL_INC")
FL_DEC2_T = CLEARANCE_NAMES.index("FL_DEC2_T")
FL_INC2_T = CLEARANCE_NAMES.index("FL_INC2_T")
SPD_DN_T = CLEARANCE_NAMES.index("SPD_DN_T")
SPD_UP_T = CLEARANCE_NAMES.index("SPD_UP_T")
RESUME = CLEARANCE_NAMES.index("RESUME")

OBSERVATION: dict[str, Any] = SPEC.file("spaces.toml")["observation"]
FEATURE_NAMES: tuple[str, ...] = tuple(OBSERVATION["features"])
GLOBAL_NAMES: tuple[str, ...] = tuple(OBSERVATION["globals"])
N_FEATS = len(FEATURE_NAMES)
N_GLOBALS = len(GLOBAL_NAMES)

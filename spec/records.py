"""What records and comparisons share, whatever the environment."""

import tomllib
from typing import Any

from flightspec.spec.loader import ROOT

_SETTINGS = tomllib.loads((ROOT / "common" / "records.toml").read_text(encoding="utf-8"))
LIMITS: dict[str, int] = _SETTINGS["limits"]
COMPARISON: dict[str, Any] = _SETTINGS["comparison"]
CANARY: dict[str, Any] = _SETTINGS["canary"]

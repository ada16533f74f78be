"""Each constant and formula is changed in a copy of the package, and the engine must follow."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from flightspec.spec import load
from tests.faults.edits import copy_package, read_source

SPEC = load("flight4d")
CONSTANTS, FORMULAS = "spec/flight4d/constants.toml", "spec/flight4d/formulas.toml"
GUARDS = {"PARALLEL": 0.1, "FORMATION": 1.0, "SLOT_SLACK": 0.5}


def changed_constant(name, value):
    new = GUARDS.get(name, value * 2 if isinstance(value, float) else value * 3 // 2)
    new = value // 2 if name in ("vel_min", "SCENARIO_SEEDS") else new
    pattern = rf"(?m)^({name} = {{ value = )[^,]+"
    return CONSTANTS, re.sub(pattern, rf"\g<1>{new}", read_source(CONSTANTS))


def changed_formula(name):
    pattern = rf'(\[{name}\]\n.*\nexpression = ")(.*)"'
    shift = {"top_level": "- 48", "pulse_counter": "+ 1", "hold_counter": "+ 1"}.get(name, "* 0.5")
    return FORMULAS, re.sub(pattern, rf'\1(\2) {shift}"', read_source(FORMULAS))


@pytest.mark.slow
def test_every_constant_and_formula_drives_the_engine(tmp_path):
    copy_package(tmp_path, {})
    changes = {name: changed_constant(name, value) for name, value in SPEC.constants.items()}
    changes |= {name: changed_formula(name) for name in SPEC.formulas}
    program = Path(__file__).with_name("fingerprint.py").read_text(encoding="utf-8")
    output = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", program],
        input=json.dumps(changes),
        cwd=tmp_path,
        text=True,
    )
    digests = json.loads(output)
    assert re.fullmatch("[0-9a-f]{64}", digests["unchanged"])
    assert [name for name in changes if digests[name] == digests["unchanged"]] == []

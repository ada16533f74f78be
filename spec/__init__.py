"""The specification as data, and a thin typed loader for it."""

from flightspec.spec.errors import InputError
from flightspec.spec.formulas import Formula
from flightspec.spec.loader import NAMES, ROOT, Spec, Tolerance, load, schema
from flightspec.spec.parameters import Parameter
from flightspec.spec.rules import ASPECTS, LEVELS, TOPICS, Rule

__all__ = [
    "ASPECTS",
    "LEVELS",
    "NAMES",
    "ROOT",
    "TOPICS",
    "Formula",
    "InputError",
    "Parameter",
    "Rule",
    "Spec",
    "Tolerance",
    "load",
    "schema",
]

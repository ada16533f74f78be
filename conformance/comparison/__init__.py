"""Policies on the same worlds: paired differences, and runs pinned against change."""

from flightspec.conformance.comparison.paired import Contrast, Pair
from flightspec.conformance.comparison.pins import Pin, Regression, load_pin, save_pin
from flightspec.conformance.comparison.runs import Comparison, Run, compare

__all__ = [
    "Comparison",
    "Contrast",
    "Pair",
    "Pin",
    "Regression",
    "Run",
    "compare",
    "load_pin",
    "save_pin",
]

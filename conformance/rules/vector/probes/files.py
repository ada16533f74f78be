"""The files of these probes, in the order in which the worker loads them."""

from pathlib import Path

VECTOR_PROBES = tuple(map(Path(__file__).with_name, ("lanes.py", "batch.py", "view.py")))

"""What the worker runs to drive a vector environment.

It loads these files into one namespace, which has no `__file__`. There they import nothing from
flightspec, and find each other's names all the same.
"""

from pathlib import Path

VECTOR_PROBES = tuple(map(Path(__file__).with_name, ("lanes.py", "batch.py", "view.py")))

"""Start the worker. Its folder is loaded under a private name, so it shadows no user's module."""

import importlib.util
import sys
from pathlib import Path

PACKAGE = "_flightspec_worker"

# Outside the guard, since a process that the candidate spawns may unpickle something of ours.
spec = importlib.util.spec_from_file_location(PACKAGE, Path(__file__).with_name("__init__.py"))
assert spec is not None
sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)

if __name__ == "__main__":
    importlib.import_module(f"{PACKAGE}.host").main()

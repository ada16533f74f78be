"""US on-time performance archives, turned into Parquet and then into routing networks."""

from importlib.util import find_spec

from flightspec.spec import InputError

if missing := [name for name in ("airportsdata", "filelock", "polars") if not find_spec(name)]:
    raise InputError(
        f"Flight history needs {', '.join(missing)}. "
        'In your clone of flightspec, run: pip install ".[history]"'
    )

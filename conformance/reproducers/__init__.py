"""Write a failure as a short Python file that needs only the user's code.

`files.py` says what each kind of failure asserts. `calls.py` writes a script as statements, and
`source.py` adds the imports, the data and those of `helpers.py` that the statements use.
"""

from flightspec.conformance.reproducers.files import Reproducer, of_check, of_diff

__all__ = ["Reproducer", "of_check", "of_diff"]

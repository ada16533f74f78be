"""Everything that judges an implementation, a record, a change or a class.

Nothing is imported here, since the pytest plugin loads this package in every pytest run.
The Python API is in `checks`, `records`, `comparison` and `grading`.
"""

"""Scripts, traces, findings and verdicts, and the worker that runs foreign code.

Nothing here knows any particular environment.
"""

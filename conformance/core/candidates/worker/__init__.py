"""The process in which a Python candidate runs. docs/protocol.md describes what it speaks.

It needs only NumPy, and reports facts, never verdicts. Its files import each other by relative
names, and nothing else of flightspec's, which the candidate's Python may lack.
"""

from pathlib import Path

MAIN = Path(__file__).with_name("__main__.py")

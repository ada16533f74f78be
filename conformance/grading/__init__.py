"""Grade a class: `grade(Agents(), "submissions", "grades")`, or the same with `Environments()`."""

from flightspec.conformance.core.candidates.confined import Confinement
from flightspec.conformance.grading.agents.assignment import Agents
from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.results import Grades, Result, load_grades
from flightspec.conformance.grading.run import Options, grade

__all__ = [
    "Agents",
    "Confinement",
    "Environments",
    "Grades",
    "Options",
    "Result",
    "grade",
    "load_grades",
]
